"""Cryptosystems, each written once against the ring interface."""
