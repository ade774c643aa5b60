"""Strassen's multiplication as Wang et al. run it: 16-bit digits, modulo 2^64 - 2^32 + 1.

Read in this order: field, transform, carries. The tuned CPU transform uses `carries` too.
"""
