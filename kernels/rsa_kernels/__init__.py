"""Numba kernels: limb arrays in, limb arrays out. Not a public interface; use `rsa_lab`."""
