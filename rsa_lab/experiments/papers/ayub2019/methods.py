"""The paper's methods, as its notebook calls them. The modules behind them are not public."""

from rsa_lab.arithmetic.textbook.split import pipelined, shares, split_binary, split_linear
from rsa_lab.schemes.variants.signed_messages import decrypt_and_verify, sign_and_encrypt

__all__ = [
    "decrypt_and_verify",
    "pipelined",
    "shares",
    "sign_and_encrypt",
    "split_binary",
    "split_linear",
]
