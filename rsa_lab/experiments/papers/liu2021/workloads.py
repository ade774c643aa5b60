"""What Liu et al. time: PMKRSA, standard RSA and AES on random bytes; and RSA's variants."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

import gmpy2
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments import Trial, seeded_key
from rsa_lab.experiments.papers.liu2021.ciphertexts import halves
from rsa_lab.schemes.pmkrsa import scheme as pmkrsa
from rsa_lab.schemes.pmkrsa.layout import Layout
from rsa_lab.schemes.pmkrsa.matrix import encrypt_matrix
from rsa_lab.schemes.rsa import PrivateKey, PublicKey, decryption, encryption
from rsa_lab.schemes.variants.dual_rsa import generate_dual_keys
from rsa_lab.schemes.variants.multi_power import MultiPowerKey, generate_multi_power_key

MB = 1 << 20
SAMPLED_CHUNKS = 256


@lru_cache(maxsize=1)
def random_bytes(file_mb: float, seed: int) -> bytes:
    return random.Random(seed).randbytes(max(1, round(file_mb * MB)))


def row_keys(count: int, bits: int, seed: int) -> list[PrivateKey]:
    return [seeded_key(bits, seed + row) for row in range(count)]


def multi_key_rsa(
    backend: Backend, *, direction: str, key_bits: int, file_mb: float, keys: int, seed: int
) -> Trial:
    """`direction` is "encrypt", checked on a sample against gmpy2, or "decrypt", a round trip."""
    private, data = row_keys(keys, key_bits, seed), random_bytes(file_mb, seed)
    public = [key.public_key for key in private]
    encrypt = partial(pmkrsa.encrypt, public_keys=public, backend=backend)
    decrypt = partial(pmkrsa.decrypt, keys=private, backend=backend)
    if direction == "encrypt":
        check = partial(_blinds_the_chunks, data=data, keys=public)
        return Trial(lambda: encrypt(data), check, warm_up=lambda: encrypt(b"0"))
    ciphertext = encrypt(data)
    return Trial(lambda: decrypt(ciphertext), data.__eq__, warm_up=lambda: decrypt(encrypt(b"0")))


def _blinds_the_chunks(ciphertext: bytes, data: bytes, keys: list[PublicKey]) -> bool:
    """Whether C* = m^e · C_R, with a C_R that is neither 0 nor 1."""
    layout = Layout.plan(len(data), keys)

    def holds(index: int, m: int) -> bool:
        key, (star, blind) = keys[index % len(keys)], halves(ciphertext, index)
        return blind > 1 and bool(star == gmpy2.powmod(m, key.e, key.n) * blind % key.n)

    sample = _sampled_chunks(data, layout.chunk_bytes)
    return Layout.read(ciphertext) == layout and all(map(holds, sample, sample.values()))


def _sampled_chunks(data: bytes, width: int) -> dict[int, int]:
    count = -(-len(data) // width)
    indices = random.Random(count).sample(range(count), min(count, SAMPLED_CHUNKS))
    return {
        i: int.from_bytes(data[i * width : (i + 1) * width].ljust(width, b"\0")) for i in indices
    }


def standard_rsa(
    backend: Backend, *, direction: str, key_bits: int, file_mb: float, seed: int, crt: bool = True
) -> Trial:
    """PMKRSA's half-width chunks under one key, with no blinding."""
    key, data = seeded_key(key_bits, seed), random_bytes(file_mb, seed)
    chunk, width = key_bits // 16, encryption(key).width
    data += bytes(-len(data) % chunk)
    encrypt = partial(encryption(key).of_bytes, width=chunk, out_width=width)
    ciphertext = encrypt(data, backend=GmpBackend())
    if direction == "encrypt":
        return Trial(lambda: encrypt(data, backend=backend), ciphertext.__eq__)
    decrypt = partial(
        decryption(key, crt=crt).of_bytes, width=width, out_width=chunk, backend=backend
    )
    return Trial(lambda: decrypt(ciphertext), data.__eq__, lambda: decrypt(ciphertext[:width]))


def aes_256_cbc(*, direction: str, file_mb: float, seed: int) -> Trial:
    """OpenSSL on one thread, from memory to memory like the others."""
    data, secrets = random_bytes(file_mb, seed), random.Random(seed + 1)
    data += bytes(-len(data) % 16)
    cipher = Cipher(algorithms.AES256(secrets.randbytes(32)), modes.CBC(secrets.randbytes(16)))

    def through(context: CipherContext, text: bytes) -> bytes:
        return context.update(text) + context.finalize()

    if direction == "encrypt":
        return Trial(
            lambda: through(cipher.encryptor(), data),
            lambda result: through(cipher.decryptor(), result) == data,
        )
    ciphertext = through(cipher.encryptor(), data)
    return Trial(lambda: through(cipher.decryptor(), ciphertext), data.__eq__)


def expansion(keys: list[PrivateKey], chunk_bytes: int, data: bytes) -> float:
    """The ciphertext's length over the data's with chunks of that size; NaN if it is lost."""
    public = [key.public_key for key in keys]
    layout = replace(Layout.plan(len(data), public), chunk_bytes=chunk_bytes)
    ciphertext = encrypt_matrix(data, public, layout, GmpBackend())
    return len(ciphertext) / len(data) if pmkrsa.decrypt(ciphertext, keys) == data else float("nan")


def variant_decryption(
    backend: Backend, *, variant: str, key_bits: int, messages: int, seed: int
) -> Trial:
    key, source = variant_key(variant, key_bits, seed), random.Random(seed)
    plain = [source.randrange(key.n) for _ in range(messages)]
    cipher = [int(c) for c in gmpy2.powmod_base_list(plain, key.e, key.n)]
    options = {"crt": False} if variant == "no CRT" else {}
    method: Callable[..., list[int]] = key.decrypt_raw
    decrypt = partial(method, backend=backend, **options)
    return Trial(lambda: decrypt(cipher), plain.__eq__, warm_up=lambda: decrypt(cipher[:1]))


@cache
def variant_key(variant: str, bits: int, seed: int) -> PrivateKey | MultiPowerKey:
    """A seeded key with `n`, `e` and `decrypt_raw`.

    `variant` is "no CRT", "CRT", "Dual RSA", or "multi-prime" or "multi-power" and then b.
    """
    match variant.split():
        case ["multi-power", b]:
            return generate_multi_power_key(bits, int(b), seed=seed)
        case ["multi-prime", b]:
            return seeded_key(bits, seed, prime_count=int(b))
        case ["Dual", "RSA"]:
            return generate_dual_keys(bits, seed=seed)[1]
        case ["CRT"] | ["no", "CRT"]:
            return seeded_key(bits, seed)
    raise ValueError(f"unknown variant {variant!r}")


def key_generation(backend: Backend, *, keys: int, key_bits: int, seed: int) -> Trial:
    """A seed fixes the candidates, so every back end searches as far as any other."""

    def are_valid(found: list[PrivateKey]) -> bool:
        primes = {p for key in found if key.n.bit_length() == key_bits for p in key.primes}
        return len(primes) == 2 * keys and all(map(gmpy2.is_prime, primes))

    generate = partial(pmkrsa.generate_keys, seed=seed, backend=backend)
    return Trial(lambda: generate(keys, key_bits), are_valid, warm_up=lambda: generate(1, 256))
