"""The parameters that an RSA-PSS key states in its file (RFC 4055), which `cryptography` drops."""

from typing import NamedTuple

_SHA2 = ("sha256", "sha384", "sha512", "sha224", "sha512_224", "sha512_256")
HASH_IDS = {
    "sha1": bytes.fromhex("2b0e03021a"),
    **{name: bytes.fromhex(f"6086480165030402{arc:02x}") for arc, name in enumerate(_SHA2, 1)},
}
"""The object identifier of each hash, as DER holds it."""


class PssParameters(NamedTuple):
    hash: str
    mgf_hash: str
    salt_length: int
