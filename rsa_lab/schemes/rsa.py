"""RSA keys, and what they do to batches: raw RSA, OAEP and signatures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import SupportsIndex

from rsa_lab.arithmetic.operands import as_integer, as_ints
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.atomic import AnyPath
from rsa_lab.schemes import key_forms, oaep
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.key_checks import check_private, check_protects
from rsa_lab.schemes.octets import as_byte_strings
from rsa_lab.schemes.openssl import Options, Twin
from rsa_lab.schemes.protected import ProtectedPower
from rsa_lab.schemes.pss_parameters import PssParameters
from rsa_lab.schemes.signatures import encoding, sign, verify
from rsa_lab.truths import Truths


@dataclass(frozen=True, repr=False)
class PublicKey:
    """An RSA public key: the modulus n and the exponent e.

    Raw RSA takes any. Padding refuses one that cannot work or that protects nothing.
    """

    n: int
    e: int
    pss: PssParameters | None = field(default=None, compare=False, kw_only=True)
    """What the key's file states about its signatures, if anything."""

    def __post_init__(self) -> None:
        for name in ("n", "e"):
            object.__setattr__(self, name, as_integer(getattr(self, name), name))
        if self.n < 2:
            raise ValueError("n must be at least 2")
        if self.e < 1:
            raise ValueError("e must be positive")

    def __repr__(self) -> str:
        return f"<PublicKey of {self.n.bit_length()} bits>"

    @property
    def public_key(self) -> "PublicKey":
        """Itself, so that whatever `load_key` returns has one."""
        return self

    def encrypt_raw(
        self,
        messages: Iterable[SupportsIndex],
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """m^e mod n for each message in [0, n); a single integer gives a single integer.

        Raw RSA has no padding and is insecure: it is here to be measured and studied.
        """
        return encryption(self).of_ints(messages, "messages", backend, threads)

    def encrypt_oaep(
        self,
        messages: Iterable[bytes],
        *,
        hash: str = "sha256",
        mgf_hash: str | None = None,
        label: bytes = b"",
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[bytes]:
        """The RSA-OAEP ciphertext of each message; a single byte string gives a single one.

        The hashes are "sha1" and the SHA-2 family. `mgf_hash` defaults to `hash`.
        """
        check_protects(self.n, self.e)
        power = encryption(self)
        padding = oaep.Padding(power.width, hash, mgf_hash, label)
        items, single = as_byte_strings(messages, "messages")
        results = oaep.encrypt(items, padding, power, Options(backend, threads, self._twin))
        return results[0] if single else results  # type: ignore[return-value]

    def verify(
        self,
        messages: Iterable[bytes],
        signatures: Iterable[bytes],
        padding: str = "pss",
        hash: str | None = None,
        salt_length: int | None = None,
        *,
        mgf_hash: str | None = None,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> Truths:
        """Whether each signature is that of its message; two byte strings give a single bool.

        The options are those of `sign`, except that by default a salt of any length is taken.
        """
        check_protects(self.n, self.e)
        code = encoding(padding, self.n.bit_length(), hash, mgf_hash, salt_length, self.pss)
        items, single = as_byte_strings(messages, "messages")
        claimed, single_signature = as_byte_strings(signatures, "signatures")
        if len(items) != len(claimed):
            raise ValueError(f"there are {len(items)} messages and {len(claimed)} signatures")
        results = verify(items, claimed, code, self._power, Options(backend, threads, self._twin))
        return results[0] if single and single_signature else Truths(results)  # type: ignore[return-value]

    def save(self, path: AnyPath, *, form: str = "spki", overwrite: bool = False) -> None:
        """Write the key as "spki" or "pkcs1" in PEM, "spki-der", "pkcs1-der" or "openssh"."""
        content = key_forms.public_bytes(self.n, self.e, form, self.pss)
        key_forms.write_key(path, content, overwrite=overwrite, private=False)

    @cached_property
    def _power(self) -> BlockPower:
        return BlockPower(self.n, (self.e,))

    @cached_property
    def _twin(self) -> Twin:
        return Twin(self.n, self.e)


@dataclass(frozen=True, repr=False)
class PrivateKey:
    """An RSA private key. With the distinct primes of n it can decrypt by CRT.

    Numbers that would not decrypt are refused. A weak key decrypts, but does not sign.
    """

    n: int
    e: int
    d: int
    primes: tuple[int, ...] = ()
    pss: PssParameters | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("n", "e", "d"):
            object.__setattr__(self, name, as_integer(getattr(self, name), name))
        object.__setattr__(self, "primes", tuple(as_ints(self.primes, "primes")[0]))
        PublicKey(self.n, self.e)  # Checks n and e.
        check_private(self.n, self.e, self.d, self.primes)

    def __repr__(self) -> str:
        return f"<PrivateKey of {self.n.bit_length()} bits>"

    @cached_property
    def public_key(self) -> PublicKey:
        return PublicKey(self.n, self.e, pss=self.pss)

    def decrypt_raw(
        self,
        ciphertexts: Iterable[SupportsIndex],
        *,
        crt: bool = True,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """c^d mod n for each ciphertext in [0, n); a single integer gives a single integer.

        CRT is used if `crt` is true and the key knows its primes. Raw RSA is insecure, and this
        call's time depends on the key: it is here to be measured and studied.
        """
        return decryption(self, crt=crt).of_ints(ciphertexts, "ciphertexts", backend, threads)

    def decrypt_oaep(
        self,
        ciphertexts: Iterable[bytes],
        *,
        hash: str = "sha256",
        mgf_hash: str | None = None,
        label: bytes = b"",
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[bytes]:
        """The message of each RSA-OAEP ciphertext; a single byte string gives a single one.

        The options must be those of `encrypt_oaep`. Every invalid ciphertext gives the same
        ValueError, which names its index. The work is blinded, and its time does not follow the key
        or the blocks; docs/timing.md gives the limits of that.
        """
        root = self._protected
        padding = oaep.Padding(root.power.width, hash, mgf_hash, label)
        items, single = as_byte_strings(ciphertexts, "ciphertexts")
        results = oaep.decrypt(items, padding, root, Options(backend, threads, self._twin))
        return results[0] if single else results  # type: ignore[return-value]

    def sign(
        self,
        messages: Iterable[bytes],
        padding: str = "pss",
        hash: str | None = None,
        salt_length: int | None = None,
        *,
        mgf_hash: str | None = None,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[bytes]:
        """The signature of each message; a single byte string gives a single one.

        `padding` is "pss" or "pkcs1v15". By default `hash` is "sha256", `mgf_hash` is `hash` and a
        PSS salt is as long as the hash, unless the key's file states its own PSS parameters.
        The key is guarded as in `decrypt_oaep`.
        """
        check_protects(self.n, self.e)
        code = encoding(padding, self.n.bit_length(), hash, mgf_hash, salt_length, self.pss)
        items, single = as_byte_strings(messages, "messages")
        options = Options(backend, threads, self._twin)
        results = sign(items, code, self._protected, encryption(self), options)
        return results[0] if single else results  # type: ignore[return-value]

    def save(
        self,
        path: AnyPath,
        *,
        form: str = "pkcs8",
        password: str | bytes | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the key as "pkcs8" or "pkcs1" in PEM, "pkcs8-der", "pkcs1-der" or "openssh".

        The file gets mode 0600.
        """
        numbers = self.n, self.e, self.d, self.primes
        content = key_forms.private_bytes(*numbers, form, password, self.pss)
        key_forms.write_key(path, content, overwrite=overwrite, private=True)

    @cached_property
    def _power(self) -> BlockPower:
        return BlockPower(self.n, (self.d,))

    @cached_property
    def _by_crt(self) -> BlockPower:
        return BlockPower.by_crt(self.n, self.d, self.primes)

    @cached_property
    def _protected(self) -> ProtectedPower:
        return ProtectedPower(decryption(self), self.e)

    @cached_property
    def _twin(self) -> Twin:
        return Twin(self.n, self.e, self.d, self.primes)


def key_of_primes(e: int, d: int, primes: Iterable[int]) -> PrivateKey:
    """The key of primes that a search has just tested, which are not tested again."""
    key, factors = object.__new__(PrivateKey), tuple(primes)
    vars(key).update(n=math.prod(factors), e=e, d=d, primes=factors)
    return key


def encryption(key: PublicKey | PrivateKey) -> BlockPower:
    """m → m^e mod n."""
    return key.public_key._power


def decryption(key: PrivateKey, *, crt: bool = True) -> BlockPower:
    """c → c^d mod n, by CRT if `crt` is true and the key knows its primes."""
    return key._by_crt if crt and key.primes else key._power


def protected(key: PrivateKey) -> ProtectedPower:
    """c → c^d mod n, as signing and OAEP compute it."""
    return key._protected
