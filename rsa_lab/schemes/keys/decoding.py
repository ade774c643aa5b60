"""From one PEM block, DER structure or OpenSSH line to a key of `cryptography`'s."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from rsa_kernels import loading
from rsa_lab.schemes.key_forms import pem_lines
from rsa_lab.schemes.keys.foreign import foreign_cipher

MAX_KEY_BITS = 32_768
"""One power of this length takes seconds, during which Ctrl-C is not heard."""
TOO_LONG = f"a key's modulus and exponents may have at most {MAX_KEY_BITS:,} bits"
_MAX_CHECKED_BYTES = 32_000
"""OpenSSL tests the primes of an OpenSSH or PKCS #12 key, which at absurd lengths takes days."""

# PKCS #1 gives a key of more than two primes the version 1. PKCS #8 wraps it after the RSA OID.
_LENGTH = rb"(?:[\x00-\x80]|\x81.|\x82..|\x83...)"
_MULTI_PRIME = re.compile(
    rb"(?:^|\xf7\x0d\x01\x01\x01\x05\x00\x04%s)\x30%s\x02\x01\x01\x02" % (_LENGTH, _LENGTH), re.S
)
_PKCS12 = re.compile(rb"\x30%s\x02\x01\x03\x30" % _LENGTH, re.S)

# OpenSSL's own check takes up to a minute on a long key; PrivateKey has its own.
_load_der = partial(serialization.load_der_private_key, unsafe_skip_rsa_key_validation=True)
_load_pem = partial(serialization.load_pem_private_key, unsafe_skip_rsa_key_validation=True)


class KeyFileError(ValueError):
    """A file does not give the key that is needed. The message names the file and the cause."""


class PasswordNeeded(KeyFileError):
    """The key is protected, and no password was given."""


class Block(NamedTuple):
    label: str
    headers: str
    data: bytes

    def pem(self) -> bytes:
        body = (f"{self.headers}\n" if self.headers else "") + pem_lines(self.data)
        return f"-----BEGIN {self.label}-----\n{body}-----END {self.label}-----\n".encode()


def from_pem(block: Block, password: bytes | None) -> Any:
    damaged = f"the {block.label} block is damaged"
    if block.label != "OPENSSH PRIVATE KEY":
        if block.headers:
            return _unlock(_load_pem, block.pem(), password)
        return from_der(block.data, password, damaged)
    _check_size(block.data)
    load = serialization.load_ssh_private_key
    if block.data.startswith(b"openssh-key-v1\0\0\0\0\4none"):
        return _first_to_load([lambda: load(block.pem(), None)], damaged)
    return _unlock(load, block.pem(), password)


def from_der(data: bytes, password: bytes | None, otherwise: str) -> Any:
    if _MULTI_PRIME.search(data):
        raise ValueError("a multi-prime RSA key; only keys of two primes can be read")
    if _PKCS12.match(data):
        _check_size(data)
        return _unlock(_load_pkcs12, data, password, empty=b"")

    def private() -> Any:
        try:
            return _load_der(data, None)
        except TypeError:
            return None

    loaders = [private, partial(serialization.load_der_public_key, data), partial(_certified, data)]
    # The key derivation of PKCS #8 pads a password with zeros, so b"\0" stands for an empty one.
    return _first_to_load(loaders, otherwise) or _unlock(_load_der, data, password, empty=b"\0")


def describing(data: bytes, password: bytes | None) -> bytes:
    """The DER that names the algorithm of a key that has loaded: in PKCS #12, its certificate."""
    if not _PKCS12.match(data):
        return data
    pkcs12 = loading.load("cryptography.hazmat.primitives.serialization.pkcs12")
    _, first, others = _unlock(pkcs12.load_key_and_certificates, data, password, empty=b"")
    return b"".join(
        each.public_bytes(serialization.Encoding.DER) for each in [first, *others] if each
    )


def from_ssh_line(line: str) -> Any:
    if not line.startswith("ssh-rsa"):
        raise ValueError(f"not an RSA key but {line.split()[0]}")
    loaders = [partial(serialization.load_ssh_public_identity, line.encode())]
    found = _first_to_load(loaders, "the OpenSSH public key is damaged")
    return found.public_key() if isinstance(found, serialization.SSHCertificate) else found


def _certified(data: bytes) -> Any:
    """The key of a certificate, of a request for one, or of a PKCS #7 bundle."""
    x509 = loading.load("cryptography.x509")  # Slow to import, and seldom needed.
    pkcs7 = loading.load("cryptography.hazmat.primitives.serialization.pkcs7")
    for load in (x509.load_der_x509_certificate, x509.load_der_x509_csr):
        with suppress(ValueError, x509.InvalidVersion):
            return load(data).public_key()
    return _leaf(pkcs7.load_der_pkcs7_certificates(data)).public_key()


def _load_pkcs12(data: bytes, password: bytes | None) -> Any:
    pkcs12 = loading.load("cryptography.hazmat.primitives.serialization.pkcs12")
    if password:
        password.decode()  # PKCS #12 takes text; other bytes are a wrong password.
    key, certificate, others = pkcs12.load_key_and_certificates(data, password or None)
    return key or (certificate or _leaf(others)).public_key()


def _leaf(chain: list[Any]) -> Any:
    """The certificate that has issued no other. A bundle keeps no order."""
    issuers = {each.issuer for each in chain}
    return min(chain, key=lambda each: each.subject in issuers)


def _check_size(data: bytes) -> None:
    if len(data) > _MAX_CHECKED_BYTES:
        raise ValueError(f"a key in this form may have at most 32 KB, and {TOO_LONG}")


def _first_to_load(loaders: list[Any], otherwise: str) -> Any:
    for load in loaders:
        try:
            return load()
        except ValueError as error:
            if str(error).startswith("e must be"):
                raise ValueError(f"an RSA key with an unusable exponent: {error}") from None
        except UnsupportedAlgorithm as error:
            raise ValueError(f"not an RSA key that can be read: {error}") from None
    raise ValueError(otherwise)


def _unlock(
    load: Callable[..., Any], data: bytes, password: bytes | None, empty: bytes | None = None
) -> Any:
    """Try the password, and then `empty`, which is how this form is opened without one."""
    for attempt in (each for each in (password, empty) if each is not None):
        try:
            return load(data, attempt)
        except (ValueError, UnsupportedAlgorithm, InvalidTag) as error:
            if refusal := foreign_cipher(error, data):
                raise refusal from None
            if isinstance(error, UnsupportedAlgorithm):
                raise ValueError(f"the key cannot be unlocked: {error}") from None
            if str(error).startswith("Could not deserialize PKCS12"):
                raise ValueError("the PKCS #12 file is truncated or damaged") from None
            if re.match("Invalid (private )?key", str(error)):  # Decrypted, and then refused.
                raise ValueError(
                    "a multi-prime or damaged RSA key; only keys of two primes can be read"
                ) from None
    if password is None:
        raise PasswordNeeded("the key is protected by a password, and none was given")
    raise ValueError("wrong password (or the file is damaged)")
