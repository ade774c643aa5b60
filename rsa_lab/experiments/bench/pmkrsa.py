"""PMKRSA on a file of random bytes, as a benchmark."""

import random
from functools import partial

import gmpy2

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments.measure.timing import Trial
from rsa_lab.experiments.papers.liu2021.ciphertexts import halves
from rsa_lab.experiments.papers.liu2021.workloads import random_bytes, row_keys
from rsa_lab.schemes.pmkrsa import scheme as pmkrsa
from rsa_lab.schemes.pmkrsa.layout import Layout
from rsa_lab.schemes.rsa import PublicKey

SAMPLED_CHUNKS = 256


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
