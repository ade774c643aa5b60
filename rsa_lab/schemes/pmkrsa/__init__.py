"""Liu, Tsang and Deng's parallelized multi-key RSA. See `rsa_lab.pmkrsa`."""
