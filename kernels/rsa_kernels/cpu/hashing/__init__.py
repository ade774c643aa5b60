"""Hashing for the paddings, which take about ten short hashes for each block of RSA."""
