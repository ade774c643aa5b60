"""Kernels that read and make the interpreter's own objects."""
