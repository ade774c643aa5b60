"""From a key file in any common form to a key. The content tells the form; the name does not."""

import base64
import os
import re
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric import rsa

from rsa_lab.atomic import AnyPath
from rsa_lab.schemes.fhe.formats import MAGIC as FHE_MAGIC
from rsa_lab.schemes.key_forms import password_bytes
from rsa_lab.schemes.keys import decoding, embedded
from rsa_lab.schemes.keys.decoding import Block, KeyFileError, PasswordNeeded
from rsa_lab.schemes.keys.foreign import refuse_foreign_form
from rsa_lab.schemes.pss_parameters import PssParameters, stated_in
from rsa_lab.schemes.rsa import PrivateKey, PublicKey
from rsa_lab.text import as_text

MAX_FILE_BYTES = 1 << 20

_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 #]+)-----((?:(?!-----).)*)(-----END \1-----)?", re.S)
_PEM_HEADER = re.compile(r"(Proc-Type|DEK-Info):\s*(\S+)")
_CERTIFYING = ("CERTIFICATE", "X509 CERTIFICATE", "PKCS7", "CMS", "PKCS12")
_SSH_PUBLIC_KEY = re.compile(r"\b((?:ssh|ecdsa|sk)-\S{1,60})\s+(AAAA[A-Za-z0-9+/=]+)")
_KEY_TEXT = re.compile(r'-----BEGIN |ssh-rsa AAAA|"kty"|\b(?:MI[GI]|LS0t)[A-Za-z0-9+/]{60}')
"""An error about a missing file would show its name, and so put a secret in a log."""
_COMMENT = re.compile(r"\s*(?:#|;|//\s*(?:ssh-|-----)|@revoked\b)")  # Base64 may start with //.


def load_key(
    path: AnyPath | bytes | bytearray | memoryview, password: str | bytes | None = None
) -> PublicKey | PrivateKey:
    """The RSA key in a file, or in the bytes of one: PKCS #1, #8 or #12, SPKI, X.509, SSH or JWK.

    A file with both a private key and certificates gives the private key, and a chain of
    certificates gives the key of the first. A password that is not needed is ignored.
    """
    if isinstance(path, bytes | bytearray | memoryview):
        return parse_key(_small(bytes(path), "the bytes given"), password, "the bytes given")
    if isinstance(path, str) and _KEY_TEXT.search(path) and not os.path.lexists(path):
        raise ValueError("a str is a file's name; pass a key's own text as bytes, with .encode()")
    return parse_key(read_small_file(path), password, os.fspath(path))


def parse_key(content: bytes, password: str | bytes | None, name: str) -> PublicKey | PrivateKey:
    """The key in what `read_small_file` gave. Errors begin with `name`."""
    secret = None if password is None else password_bytes(password) or None
    try:
        return _find_key(content, secret)
    except ValueError as error:
        kind = PasswordNeeded if isinstance(error, PasswordNeeded) else KeyFileError
        raise kind(f"{name}: {error}") from None


def read_small_file(path: AnyPath) -> bytes:
    """The bytes of a key or password file."""
    with Path(path).open("rb") as file:
        return _small(file.read(MAX_FILE_BYTES + 1), os.fspath(path))


def _small(content: bytes, name: str) -> bytes:
    if content.startswith(FHE_MAGIC):
        raise KeyFileError(f"{name}: not an RSA key, but made by rsa_lab.fhe; see fhe.load_key")
    if len(content) > MAX_FILE_BYTES:
        raise KeyFileError(f"{name}: a key or password file may have at most 1 MB")
    return content


def _find_key(content: bytes, password: bytes | None) -> PublicKey | PrivateKey:
    written = re.sub("[\0\ufeff\u200b]", "", as_text(content))  # A web page hides these in text.
    whole = embedded.unescaped(written)
    text = "\n".join(line for line in whole.splitlines() if not _COMMENT.match(line))
    blocks = _PEM_BLOCK.findall(text)
    for suffix in ("PRIVATE KEY", "PUBLIC KEY"):
        if found := [block for block in blocks if block[0].endswith(suffix)]:
            return _from_pem(_only([_tidy_pem(*block) for block in found]), password)
    if found := [b for b in blocks if b[0] in _CERTIFYING or b[0].endswith("CERTIFICATE REQUEST")]:
        return _from_pem(_tidy_pem(*found[0]), password)
    if numbers := embedded.web_keys(written):
        return _key_of(_only(numbers))
    refuse_foreign_form(content + written.encode())  # Some forms are binary, and some are text.
    if blocks:
        raise ValueError(f"holds a PEM block of {blocks[0][0]}, which is not a key")
    if lines := _SSH_PUBLIC_KEY.findall(text):
        return _our_key(decoding.from_ssh_line(" ".join(_only(lines))))
    if _PEM_BLOCK.search(whole) or _SSH_PUBLIC_KEY.search(whole):
        raise ValueError("its only key is commented out or revoked")
    if not whole.strip():
        raise ValueError("the file is empty")
    try:  # A block without its first and last lines.
        content = _from_base64(text)
    except ValueError:
        if not re.match(rb"\x30[\x80-\x83]", content):  # DER is what it is, whatever it quotes.
            content = _only(embedded.structures(text) or [content])
    if content.startswith(b"\0\0\0\7ssh-rsa"):
        return _our_key(decoding.from_ssh_line(f"ssh-rsa {base64.b64encode(content).decode()}"))
    unknown = "not a key in PEM, DER or OpenSSH form, or damaged"
    return _our_key(decoding.from_der(content, password, unknown), content, password)


def _from_pem(block: Block, password: bytes | None) -> PublicKey | PrivateKey:
    return _our_key(decoding.from_pem(block, password), block.data, password)


def _only(keys: list[Any]) -> Any:
    if len(set(keys)) > 1:
        raise ValueError(f"holds {len(set(keys))} keys; put the one to use in a file of its own")
    return keys[0]


def _tidy_pem(label: str, body: str, end: str) -> Block:
    """A block, whatever its layout."""
    if not end:
        raise ValueError(f"truncated or damaged: the line -----END {label}----- is missing")
    body = embedded.unquoted(body)
    headers = "".join(f"{name}: {value}\n" for name, value in _PEM_HEADER.findall(body))
    try:
        return Block(label, headers, _from_base64(_PEM_HEADER.sub("", body)))
    except ValueError:
        raise ValueError(f"the {label} block is damaged: it is not valid Base64") from None


def _from_base64(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)


def _our_key(key: Any, data: bytes = b"", password: bytes | None = None) -> PublicKey | PrivateKey:
    """From a key of `cryptography`'s, which it has read from `data`."""
    if isinstance(key, rsa.RSAPublicKey):
        public, secrets = key.public_numbers(), []
    elif isinstance(key, rsa.RSAPrivateKey):
        private = key.private_numbers()
        public, secrets = private.public_numbers, [private.d, private.p, private.q]
    else:
        kind = re.sub("(Private|Public)Key", "", type(key).__name__)
        raise ValueError(f"not an RSA key but {kind}")
    pss = stated_in(decoding.describing(data, password), public.n, password or b"")
    return _key_of((public.n, public.e, *secrets), pss)


def _key_of(numbers: tuple[int, ...], pss: PssParameters | None = None) -> PublicKey | PrivateKey:
    """From n and e, then any d, then any primes."""
    if (bits := max(numbers).bit_length()) > decoding.MAX_KEY_BITS:
        raise ValueError(f"{decoding.TOO_LONG}, not {bits:,}")
    n, e, *secrets = numbers
    try:
        if secrets:
            return PrivateKey(n, e, secrets[0], tuple(secrets[1:]), pss=pss)
        return PublicKey(n, e, pss=pss)
    except ValueError as error:
        raise ValueError(f"the key is damaged: {error}") from None
