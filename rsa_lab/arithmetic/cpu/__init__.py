"""The `cpu` back end: our tuned SIMD kernels. Numba is loaded on first use."""
