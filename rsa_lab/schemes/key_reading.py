"""From a key file in any common form to a key. The content tells the form; the name does not."""

import base64
import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rsa_lab.atomic import AnyPath
from rsa_lab.schemes.key_writing import password_bytes
from rsa_lab.schemes.rsa import PrivateKey, PublicKey

MAX_FILE_BYTES = 1 << 20

_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----((?:(?!-----).)*)(-----END \1-----)?", re.S)
_PEM_HEADER = re.compile(r"(Proc-Type|DEK-Info):\s*(\S+)")
_SSH_PUBLIC_KEY = re.compile(r"\b((?:ssh|ecdsa|sk)-\S{1,60})\s+(AAAA[A-Za-z0-9+/=]+)")
# PKCS #1 gives a key of more than two primes the version 1. PKCS #8 wraps it after the RSA OID.
_DER_LENGTH = rb"(?:[\x00-\x7f]|\x81.|\x82..)"
_MULTI_PRIME = re.compile(
    rb"(?:^|\xf7\x0d\x01\x01\x01\x05\x00\x04%s)\x30%s\x02\x01\x01\x02" % (_DER_LENGTH, _DER_LENGTH),
    re.S,
)


class KeyFileError(ValueError):
    """A file does not give the key that is needed. The message names the file and the cause."""


class PasswordNeeded(KeyFileError):
    """The key is protected, and no password was given."""


def load_key(path: AnyPath, password: str | bytes | None = None) -> PublicKey | PrivateKey:
    """The RSA key in a file: PKCS #1, PKCS #8, SPKI or X.509, as PEM or DER, or OpenSSH.

    A file with both a private key and certificates gives the private key, and a chain of
    certificates gives the key of the first. A password that is not needed is ignored.
    """
    content = read_small_file(path)
    secret = None if password is None else password_bytes(password) or None
    try:
        return _our_key(_parse(content, secret))
    except ValueError as error:
        kind = PasswordNeeded if isinstance(error, PasswordNeeded) else KeyFileError
        raise kind(f"{path}: {error}") from None


def read_small_file(path: AnyPath) -> bytes:
    """A key or password file, as UTF-8 with no byte-order mark if it is text."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise KeyFileError(f"{path}: a key or password file may have at most 1 MB")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)


def _parse(content: bytes, password: bytes | None) -> Any:
    # Text from a web page has no-break spaces; text from JSON has its line ends escaped.
    text = re.sub(r"\\[rn]|[\ufeff\u200b]", " ", content.decode(errors="replace"))
    blocks = _PEM_BLOCK.findall(text)
    for suffix in ("PRIVATE KEY", "PUBLIC KEY"):
        if found := [block for block in blocks if block[0].endswith(suffix)]:
            return _parse_pem(_only([_tidy_pem(*block) for block in found]), password)
    if found := [block for block in blocks if block[0].endswith("CERTIFICATE")]:
        return _parse_pem(_tidy_pem(*found[0]), password)
    if blocks:
        raise ValueError(f"holds a PEM block of {blocks[0][0]}, which is not a key")
    if lines := _SSH_PUBLIC_KEY.findall(text):
        return _parse_ssh_public(" ".join(_only(lines)))
    if not text.strip():
        raise ValueError("the file is empty")
    return _parse_der(content, password, "not a key in PEM, DER or OpenSSH form, or damaged")


def _only(keys: list[Any]) -> Any:
    if len(set(keys)) > 1:
        raise ValueError(f"holds {len(set(keys))} keys; put the one to use in a file of its own")
    return keys[0]


def _tidy_pem(label: str, body: str, end: str) -> tuple[str, str, bytes]:
    """The label, headers and bytes of a block, whatever its layout."""
    if not end:
        raise ValueError(f"truncated or damaged: the line -----END {label}----- is missing")
    headers = "".join(f"{name}: {value}\n" for name, value in _PEM_HEADER.findall(body))
    try:
        data = base64.b64decode("".join(_PEM_HEADER.sub("", body).split()), validate=True)
    except ValueError:
        raise ValueError(f"the {label} block is damaged: it is not valid Base64") from None
    return label, headers, data


def _parse_pem(block: tuple[str, str, bytes], password: bytes | None) -> Any:
    label, headers, data = block
    damaged = f"the {label} block is damaged"
    if label == "OPENSSH PRIVATE KEY":
        load: Callable[..., Any] = serialization.load_ssh_private_key
        protected = not data.startswith(b"openssh-key-v1\0\0\0\0\4none")
    elif headers:
        load, protected = serialization.load_pem_private_key, True
    else:
        return _parse_der(data, password, damaged)
    body = (f"{headers}\n" if headers else "") + base64.encodebytes(data).decode()
    pem = f"-----BEGIN {label}-----\n{body}-----END {label}-----\n".encode()
    if protected:
        return _unlock(load, pem, password)
    return _first_to_load([lambda: load(pem, None)], damaged)


def _parse_der(data: bytes, password: bytes | None, otherwise: str) -> Any:
    if _MULTI_PRIME.search(data):
        raise ValueError("a multi-prime RSA key; only keys of two primes can be read")

    def private() -> Any:
        try:
            # OpenSSL's own check takes up to a minute on a long key; PrivateKey has its own.
            return serialization.load_der_private_key(
                data, None, unsafe_skip_rsa_key_validation=True
            )
        except TypeError:
            return None

    def certificate() -> Any:
        from cryptography import x509  # Slow to import, and seldom needed.

        return x509.load_der_x509_certificate(data).public_key()

    loaders = [private, lambda: serialization.load_der_public_key(data), certificate]
    key = _first_to_load(loaders, otherwise)
    return key or _unlock(serialization.load_der_private_key, data, password)


def _parse_ssh_public(line: str) -> Any:
    if not line.startswith("ssh-rsa"):
        raise ValueError(f"not an RSA key but {line.split()[0]}")
    loaders = [lambda: serialization.load_ssh_public_key(line.encode())]
    return _first_to_load(loaders, "the OpenSSH public key is damaged")


def _first_to_load(loaders: list[Callable[[], Any]], otherwise: str) -> Any:
    for load in loaders:
        try:
            with suppress(ValueError):
                return load()
        except UnsupportedAlgorithm as error:
            raise ValueError(f"not an RSA key that can be read: {error}") from None
    raise ValueError(otherwise)


def _unlock(load: Callable[..., Any], data: bytes, password: bytes | None) -> Any:
    if password is None:
        raise PasswordNeeded("the key is protected by a password, and none was given")
    try:
        return load(data, password)
    except UnsupportedAlgorithm as error:
        raise ValueError(f"the key cannot be unlocked: {error}") from None
    except ValueError as error:
        if str(error).startswith("Invalid"):  # It was decrypted, and then refused.
            raise ValueError(
                "a multi-prime or damaged RSA key; only keys of two primes can be read"
            ) from None
        raise ValueError("wrong password (or the file is damaged)") from None


def _our_key(key: Any) -> PublicKey | PrivateKey:
    if isinstance(key, rsa.RSAPublicKey):
        public = key.public_numbers()
        return PublicKey(public.n, public.e)
    if not isinstance(key, rsa.RSAPrivateKey):
        kind = re.sub("(Private|Public)Key", "", type(key).__name__)
        raise ValueError(f"not an RSA key but {kind}")
    numbers = key.private_numbers()
    public = numbers.public_numbers
    try:
        return PrivateKey(public.n, public.e, numbers.d, (numbers.p, numbers.q))
    except ValueError as error:
        raise ValueError(f"the key is damaged: {error}") from None
