"""Modular arithmetic with one number in the registers of a group of threads."""
