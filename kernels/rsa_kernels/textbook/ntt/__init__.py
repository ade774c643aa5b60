"""Strassen's multiplication as Wang et al. run it: 16-bit digits, modulo 2^64 - 2^32 + 1.

Start with product, which calls on the rest. The tuned CPU transform uses `carries` too.
"""
