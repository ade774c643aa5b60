"""Small untimed experiments behind Table 2 and the claims."""

import itertools
import random
from typing import Any

import numpy as np
from gmpy2 import mpz

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.ring import GmpRing
from rsa_lab.experiments.papers.wang2012.workloads import key_material
from rsa_lab.resources import usable_cpus
from rsa_lab.schemes.fhe.decryption import Decryptor
from rsa_lab.schemes.fhe.encryption import Encryptor, NoiseSource, printed_noise, sparse_noise
from rsa_lab.schemes.fhe.keygen import encryptor_for
from rsa_lab.schemes.fhe.lattice import Lattice, centred, draw_lattice

__all__ = [
    "ands_after_recrypt",
    "centred",
    "printed_noise",
    "products_in_encrypt",
    "seeded_lattice",
    "sparse_noise",
    "stored_bytes",
    "value_at_root",
]


class _CountingRing(GmpRing):
    products = 0

    def multiply(self, a: list[Any], b: list[Any]) -> Any:
        self.products += len(a)
        return super().multiply(a, b)


def products_in_encrypt(dimension: int, window: int) -> int:
    """How many products one Encrypt by windows makes. A toy modulus makes just as many."""
    ring = _CountingRing(GmpBackend(), [65_537], "auto")
    encryptor = Encryptor(ring.opaque(), 3, dimension, window)
    ring.products = 0
    encryptor.by_windows(1, printed_noise(1, dimension, random.Random(0)))
    return ring.products


def stored_bytes(dimension: int, seed: int, window: int) -> int:
    """The memory in which the `cpu` back end holds the powers for that window."""
    lattice = key_material(dimension, seed, sparse_noise).lattice
    ring = CpuBackend(usable_cpus()).ring([lattice.determinant])
    encryptor = Encryptor(ring, lattice.root, dimension, window)
    return sum(np.asarray(powers.batch).nbytes for powers in (encryptor.steps, encryptor.stride))


def seeded_lattice(dimension: int, seed: int) -> Lattice:
    return draw_lattice(dimension, random.Random(seed), GmpBackend())


def value_at_root(lattice: Lattice, coefficients: list[int]) -> int:
    """The polynomial at r, modulo d, by Horner's rule and nothing cleverer."""
    total, root, d = mpz(0), mpz(lattice.root), mpz(lattice.determinant)
    for coefficient in reversed(coefficients):
        total = (total * root + coefficient) % d
    return int(total)


def ands_after_recrypt(dimension: int, seed: int, noise: NoiseSource, count: int) -> dict[str, int]:
    """Recrypt `count` bits under selectors with this noise, then AND every two of the results.

    These are the paper's bare steps on residues, so a garbled AND decrypts to a chance bit.
    """
    source, material = random.Random(seed), key_material(dimension, seed, noise)
    lattice = material.lattice
    ring = CpuBackend(usable_cpus()).ring([lattice.determinant])
    secret = Decryptor(residues(ring, [lattice.secret]), lattice.root)
    recryptor, bits = material.recryptor(ring), [source.getrandbits(1) for _ in range(count)]
    encrypted = encryptor_for(ring, lattice).batched(bits, sparse_noise(count, dimension, source))
    fresh = [recryptor.recrypt(encrypted[[i]]) for i in range(count)]
    pairs = list(itertools.combinations(range(count), 2))
    ands = [fresh[i] * fresh[j] for i, j in pairs]
    expected = [bits[i] & bits[j] for i, j in pairs]
    return {
        "recrypts": count,
        "recrypts_right": sum(map(int.__eq__, map(secret.bit, fresh), bits)),
        "headroom_after_recrypt": round(min(secret.examine(c)[1] for c in fresh)),
        "ands": len(ands),
        "ands_right": sum(map(int.__eq__, map(secret.bit, ands), expected)),
        "headroom_after_and": round(min(secret.examine(c)[1] for c in ands)),
    }
