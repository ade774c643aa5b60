"""From a key's numbers to a file in a standard form, through `cryptography`."""

import base64
import textwrap
from collections.abc import Mapping, Sequence
from typing import TypeVar

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from rsa_lab.atomic import AnyPath, draft_of
from rsa_lab.schemes.pss_parameters import PssParameters, stating

T = TypeVar("T")

PUBLIC_FORMS = {
    "spki": (Encoding.PEM, PublicFormat.SubjectPublicKeyInfo),
    "spki-der": (Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
    "pkcs1": (Encoding.PEM, PublicFormat.PKCS1),
    "pkcs1-der": (Encoding.DER, PublicFormat.PKCS1),
    "openssh": (Encoding.OpenSSH, PublicFormat.OpenSSH),
}
PRIVATE_FORMS = {
    "pkcs8": (Encoding.PEM, PrivateFormat.PKCS8),
    "pkcs8-der": (Encoding.DER, PrivateFormat.PKCS8),
    "pkcs1": (Encoding.PEM, PrivateFormat.TraditionalOpenSSL),
    "pkcs1-der": (Encoding.DER, PrivateFormat.TraditionalOpenSSL),
    "openssh": (Encoding.PEM, PrivateFormat.OpenSSH),
}


def public_bytes(n: int, e: int, form: str, pss: PssParameters | None = None) -> bytes:
    content = rsa.RSAPublicNumbers(e, n).public_key().public_bytes(*_look_up(form, PUBLIC_FORMS))
    return _with_pss(content, form, pss, b"")


def private_bytes(
    n: int,
    e: int,
    d: int,
    primes: Sequence[int],
    form: str,
    password: str | bytes | None,
    pss: PssParameters | None = None,
) -> bytes:
    """Every form holds the two primes, so they are recovered from d where they are missing."""
    encoding, layout = _look_up(form, PRIVATE_FORMS)
    if len(primes) not in (0, 2):
        raise ValueError(f"only a key of two primes can be saved, and this has {len(primes)}")
    protection: serialization.KeySerializationEncryption = serialization.NoEncryption()
    if password is not None:
        if not password:
            raise ValueError("the password is empty")
        if form == "pkcs1-der":
            raise ValueError("the form 'pkcs1-der' cannot hold a password; use 'pkcs8-der'")
        protection = serialization.BestAvailableEncryption(password_bytes(password))
    p, q = sorted(primes or rsa.rsa_recover_prime_factors(n, e, d), reverse=True)
    numbers = rsa.RSAPrivateNumbers(
        p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), rsa.RSAPublicNumbers(e, n)
    )
    # OpenSSL's own check takes up to a minute on a long key, and PrivateKey has checked its primes.
    key = numbers.private_key(unsafe_skip_rsa_key_validation=bool(primes))
    content = key.private_bytes(encoding, layout, protection)
    return _with_pss(content, form, pss, password_bytes(password or b""))


def pem_lines(data: bytes) -> str:
    """Base64 in lines of 64 letters. OpenSSL reads an encrypted block at no other length."""
    return textwrap.fill(base64.b64encode(data).decode(), 64) + "\n"


def _with_pss(content: bytes, form: str, pss: PssParameters | None, password: bytes) -> bytes:
    """PKCS #1 and OpenSSH have no room for the parameters."""
    if not pss or not form.startswith(("spki", "pkcs8")):
        return content
    if form.endswith("-der"):
        return stating(pss, content, password)
    begin, *lines, end = content.decode().splitlines(keepends=True)
    body = pem_lines(stating(pss, base64.b64decode("".join(lines)), password))
    return (begin + body + end).encode()


def write_key(path: AnyPath, content: bytes, *, overwrite: bool, private: bool) -> None:
    with draft_of(path, overwrite=overwrite, private=private) as draft:
        draft.write_bytes(content)


def password_bytes(password: str | bytes) -> bytes:
    if not isinstance(password, str | bytes):
        raise TypeError(f"password must be str or bytes, not {type(password).__name__}")
    return password.encode() if isinstance(password, str) else password


def _look_up(form: str, forms: Mapping[str, T]) -> T:
    if form not in forms:
        raise ValueError(f"unknown form {form!r} for this key: choose from {', '.join(forms)}")
    return forms[form]
