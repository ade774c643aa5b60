"""Gentry and Halevi's fully homomorphic encryption, as Wang et al. run it. See `rsa_lab.fhe`."""
