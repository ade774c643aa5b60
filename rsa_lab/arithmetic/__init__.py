"""Modular arithmetic in batches: the ring interface, its back ends, and the functions on top."""
