"""Gentry-Halevi fully homomorphic encryption of bits, with bootstrapping.

    public, secret = rsa_lab.fhe.generate_keys(dimension=512)
    a, b = public.encrypt([1, 0])
    assert secret.decrypt((a & b) ^ ~a) == 0

This is a laboratory: the scheme is broken at every dimension offered. Protect nothing with it.
"""

from rsa_lab.schemes.fhe.ciphertexts import Ciphertext
from rsa_lab.schemes.fhe.keygen import generate_keys
from rsa_lab.schemes.fhe.keys import PublicKey, SecretKey, load_key

__all__ = ["Ciphertext", "PublicKey", "SecretKey", "generate_keys", "load_key"]
