"""Liu et al.'s multi-key blinded RSA. It is insecure: it is here to be measured and studied."""

from rsa_lab.schemes.pmkrsa.scheme import decrypt, encrypt, generate_keys

__all__ = ["decrypt", "encrypt", "generate_keys"]
