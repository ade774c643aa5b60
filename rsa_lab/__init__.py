"""Big-integer batch arithmetic on CPU and GPU, and the cryptosystems of five papers on top of it.

This is a laboratory: nothing here promises constant time.
"""

from rsa_lab import fhe, pmkrsa
from rsa_lab.arithmetic.modular import mulmod, powmod
from rsa_lab.arithmetic.products import multiply
from rsa_lab.errors import BackendUnavailable
from rsa_lab.schemes.key_reading import load_key
from rsa_lab.schemes.keygen import generate_key
from rsa_lab.schemes.rsa import PrivateKey, PublicKey

__all__ = [
    "BackendUnavailable",
    "PrivateKey",
    "PublicKey",
    "fhe",
    "generate_key",
    "load_key",
    "mulmod",
    "multiply",
    "pmkrsa",
    "powmod",
]
