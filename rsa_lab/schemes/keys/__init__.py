"""RSA keys: finding their primes, and their files."""
