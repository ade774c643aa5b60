"""Tuned CPU kernels. Read lanes/ first, then spread/ and ntt/. All three build on machine/."""
