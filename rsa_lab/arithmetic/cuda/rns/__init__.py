"""Exponentiation in a residue number system, on tensor cores. See docs/rns.md."""
