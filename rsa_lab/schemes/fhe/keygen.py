"""KeyGen: a lattice, then its secret squashed into shares that Recrypt can add up."""

import random
from dataclasses import dataclass

import gmpy2
import numpy as np

from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend, Batch, Ring
from rsa_lab.schemes.fhe.encryption import Encryptor, NoiseSource, sparse_noise
from rsa_lab.schemes.fhe.keys import PublicKey, SecretKey
from rsa_lab.schemes.fhe.lattice import Lattice, draw_lattice
from rsa_lab.schemes.fhe.parameters import (
    BLOCKS,
    DIMENSIONS,
    POSITIONS,
    SELECTORS,
    determinant_bits,
    ratio_bits,
)
from rsa_lab.schemes.fhe.recryption import PAIRS, Recryptor

_EXPECTED_PRODUCTS = 20_000
"""For `auto`: the products that GMP would need for the keys and for ten calls of Recrypt."""


def generate_keys(
    dimension: int = 2048,
    *,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> tuple[PublicKey, SecretKey]:
    """A public and a secret key, which compute with this `backend` and these `threads`.

    `dimension` is a power of two from 64 to 2048. A `seed` is for experiments: it fixes the keys,
    on every back end, and the noise of each later encryption.
    """
    dimension = as_integer(dimension, "dimension")
    if dimension not in DIMENSIONS:
        raise ValueError(
            f"dimension must be a power of two from {DIMENSIONS[0]} to {DIMENSIONS[-1]}, "
            f"not {dimension}"
        )
    source = random.SystemRandom() if seed is None else random.Random(as_integer(seed, "seed"))
    chosen = choose_backend(backend, threads, Job(determinant_bits(dimension), _EXPECTED_PRODUCTS))
    _check_memory(dimension, chosen)
    material = draw_material(dimension, source, chosen)
    return material.keys(chosen, source)


@dataclass(frozen=True, repr=False)
class KeyMaterial:
    """A key pair as plain integers, which any back end can load."""

    lattice: Lattice
    block_bases: list[int]
    """The x_k."""
    selectors: list[int]

    @property
    def dimension(self) -> int:
        return len(self.lattice.generator)

    def recryptor(self, ring: Ring[Batch]) -> Recryptor[Batch]:
        bases, selectors = ring.from_ints(self.block_bases), ring.from_ints(self.selectors)
        return Recryptor(ring, ratio_bits(self.dimension), bases, selectors)

    def keys(self, backend: Backend, source: random.Random) -> tuple[PublicKey, SecretKey]:
        ring = backend.ring([self.lattice.determinant])
        public = PublicKey(encryptor_for(ring, self.lattice), self.recryptor(ring), source)
        return public, SecretKey(ring, self.lattice.secret)


def draw_material(
    dimension: int,
    source: random.Random,
    backend: Backend,
    noise: NoiseSource = sparse_noise,
) -> KeyMaterial:
    """Draw a lattice and squash its secret. `noise` is that of the selectors."""
    lattice = draw_lattice(dimension, source, backend)
    ring = backend.ring([lattice.determinant])
    positions = [source.randrange(POSITIONS) for _ in range(BLOCKS)]
    bits = np.zeros((BLOCKS, SELECTORS), int)
    for side in PAIRS:
        bits[np.arange(BLOCKS), side[positions]] = 1
    encryptor, selectors = encryptor_for(ring, lattice), []
    for row in bits.tolist():
        selectors += ring.to_ints(encryptor.batched(row, noise(SELECTORS, dimension, source)))
    return KeyMaterial(lattice, _block_bases(ring, lattice, positions, source), selectors)


def _block_bases(
    ring: Ring[Batch], lattice: Lattice, positions: list[int], source: random.Random
) -> list[int]:
    """Random x_k with Σ x_k·R^(i_k) = w: the last is solved for."""
    d = lattice.determinant
    *powers, last = (1 << ratio_bits(len(lattice.generator)) * i for i in positions)
    bases = [source.randrange(d) for _ in powers]
    shares = ring.to_ints(ring.multiply(ring.from_ints(bases), ring.from_ints(powers)))
    rest = ring.from_ints([lattice.secret - sum(shares)])
    return bases + ring.to_ints(ring.multiply(rest, ring.from_ints([int(gmpy2.invert(last, d))])))


def encryptor_for(ring: Ring[Batch], lattice: Lattice) -> Encryptor[Batch]:
    """A window near the square root of n stores the fewest powers."""
    dimension = len(lattice.generator)
    return Encryptor(ring, lattice.root, dimension, window=1 << (dimension.bit_length() - 1) // 2)


def _check_memory(dimension: int, backend: Backend) -> None:
    residues = BLOCKS * SELECTORS + 200  # The stored powers of r, and room to work.
    needed = residues * determinant_bits(dimension) / 8 * (2 + backend.prepared_growth)
    if needed > (free := backend.free_bytes()):
        raise MemoryError(
            f"keys of dimension {dimension} need about {needed / 1e6:,.0f} MB on the "
            f"{backend.name} back end, and {free / 1e6:,.0f} MB are free; try a smaller dimension"
        )
