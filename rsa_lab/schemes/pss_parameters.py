"""The parameters that an RSA-PSS key states in its file (RFC 4055), which `cryptography` drops.

A key in DER follows the name of its algorithm, and they are part of that name. Under a password
both are encrypted, so PKCS #8's usual cipher (PBKDF2 and AES-CBC) is applied here once more.
"""

import hashlib
import re
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from rsa_lab.schemes import der
from rsa_lab.schemes.der import SEQUENCE, body_at, element

_SHA2 = ("sha256", "sha384", "sha512", "sha224", "sha512_224", "sha512_256")
HASH_IDS = {
    "sha1": bytes.fromhex("2b0e03021a"),
    **{name: bytes.fromhex(f"6086480165030402{arc:02x}") for arc, name in enumerate(_SHA2, 1)},
}
"""The object identifier of each hash, as DER holds it."""
_HASH_NAMES = {b"": "sha1"} | {oid: name for name, oid in HASH_IDS.items()}
_RSA, _MGF1, _PSS = (bytes.fromhex(f"06092a864886f70d0101{arc:02x}") for arc in (1, 8, 10))
_PBKDF2 = bytes.fromhex("2a864886f70d01050c")
_HMACS = {b"": "sha1"} | {
    bytes.fromhex(f"2a864886f70d02{arc:02x}"): name
    for arc, name in enumerate(("sha1", "sha224", "sha256", "sha384", "sha512"), 7)
}
_AES_KEY_BYTES = {bytes.fromhex(f"6086480165030401{2 + 20 * i:02x}"): 16 + 8 * i for i in range(3)}


class PssParameters(NamedTuple):
    hash: str
    mgf_hash: str
    salt_length: int


def stated_in(data: bytes, n: int, password: bytes) -> PssParameters | None:
    """What a key or certificate in DER states for the modulus n, if anything."""
    if cipher := _cipher_of(data, password):
        data = cipher.decryptor().update(body_at(data, 0, 1))
    for found in re.finditer(re.escape(_PSS + bytes([SEQUENCE])), data):
        rest = data[found.end() - 1 :]
        if n.to_bytes(-(-n.bit_length() // 8)) in body_at(rest, 1):  # Else it names a signature.
            fields = dict(der.elements(body_at(rest, 0)))
            ids = body_at(fields.get(0xA0, b""), 0, 0), body_at(fields.get(0xA1, b""), 0, 1, 0)
            hash, mgf_hash = (_HASH_NAMES.get(oid, f"with the DER name {oid.hex()}") for oid in ids)
            salt_length = int.from_bytes(body_at(fields[0xA2], 0)) if 0xA2 in fields else 20
            return PssParameters(hash, mgf_hash, salt_length)
    return None


def stating(pss: PssParameters, data: bytes, password: bytes = b"") -> bytes:
    """A SubjectPublicKeyInfo or a PKCS #8 key in DER, made to state `pss`."""
    if cipher := _cipher_of(data, password):
        plain = stating(pss, cipher.decryptor().update(body_at(data, 0, 1)))
        filler = 16 - len(plain) % 16
        sealed = cipher.encryptor().update(plain + bytes([filler] * filler))
        method = element(SEQUENCE, body_at(data, 0, 0))
        return element(SEQUENCE, method, element(der.OCTET_STRING, sealed))
    if not {pss.hash, pss.mgf_hash} <= HASH_IDS.keys():
        return data
    salt = pss.salt_length.to_bytes(pss.salt_length.bit_length() // 8 + 1)
    fields = [  # DER leaves out a field that has its default.
        element(0xA0, _named(pss.hash)) * (pss.hash != "sha1"),
        element(0xA1, element(SEQUENCE, _MGF1, _named(pss.mgf_hash))) * (pss.mgf_hash != "sha1"),
        element(0xA2, element(der.INTEGER, salt)) * (pss.salt_length != 20),
    ]
    plain_rsa = element(SEQUENCE, _RSA, element(der.NULL))
    with_pss = element(SEQUENCE, _PSS, element(SEQUENCE, *fields))
    return element(SEQUENCE, body_at(data, 0).replace(plain_rsa, with_pss, 1))


def _named(hash: str) -> bytes:
    return element(SEQUENCE, element(der.OBJECT_ID, HASH_IDS[hash]), element(der.NULL))


def _cipher_of(data: bytes, password: bytes) -> Cipher[modes.CBC] | None:
    """The cipher of a PKCS #8 key that `cryptography` has read or written, if it is the usual."""
    derivation, encryption = (body_at(data, 0, 0, 1, place) for place in (0, 1))
    settings, size = body_at(derivation, 1), _AES_KEY_BYTES.get(body_at(encryption, 0))
    hash = _HMACS.get(body_at(dict(der.elements(settings)).get(SEQUENCE, b""), 0))
    if body_at(derivation, 0) != _PBKDF2 or not size or not hash:
        return None
    salt, rounds = body_at(settings, 0), int.from_bytes(body_at(settings, 1))
    key = hashlib.pbkdf2_hmac(hash, password, salt, rounds, size)
    return Cipher(algorithms.AES(key), modes.CBC(body_at(encryption, 1)))
