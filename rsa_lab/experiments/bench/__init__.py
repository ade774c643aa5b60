"""Our back ends beside gmpy2 and OpenSSL: the source of `rsa-lab bench` and of its notebook."""
