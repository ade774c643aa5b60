"""The `textbook` back end: the papers' algorithms. Numba is loaded on first use."""
