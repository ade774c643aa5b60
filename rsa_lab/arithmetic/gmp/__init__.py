"""The `gmp` back end: gmpy2, as the oracle and as a fair baseline."""
