"""KeyGen: a lattice, then its secret squashed into shares that Recrypt can add up."""

import random
from dataclasses import dataclass

import gmpy2
import numpy as np

from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.schemes.fhe.encryption import Encryptor, NoiseSource, sparse_noise
from rsa_lab.schemes.fhe.keys import PublicKey, SecretKey
from rsa_lab.schemes.fhe.lattice import Lattice, draw_lattice
from rsa_lab.schemes.fhe.parameters import (
    BLOCKS,
    DIMENSIONS,
    POSITIONS,
    SELECTORS,
    ratio_bits,
)
from rsa_lab.schemes.fhe.placement import with_room_for_a_public_key
from rsa_lab.schemes.fhe.recryption import PAIRS, Recryptor


def generate_keys(
    dimension: int = 2048,
    *,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> tuple[PublicKey, SecretKey]:
    """A public and a secret key, which compute with this `backend` and these `threads`.

    `dimension` is a power of two from 64 to 2048. A `seed` is for experiments: it fixes the keys,
    on every back end, and the noise of later encryptions by this very object.
    """
    dimension = as_integer(dimension, "dimension")
    if dimension not in DIMENSIONS:
        raise ValueError(
            f"dimension must be a power of two from {DIMENSIONS[0]} to {DIMENSIONS[-1]}, "
            f"not {dimension}"
        )
    seed = None if seed is None else as_integer(seed, "seed")

    def work(chosen: Backend) -> tuple[PublicKey, SecretKey]:
        source = random.SystemRandom() if seed is None else random.Random(seed)
        return draw_material(dimension, source, chosen).keys(chosen, source)

    return with_room_for_a_public_key(dimension, backend, threads, work)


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

    def recryptor(self, ring: Ring) -> Recryptor:
        bases, selectors = residues(ring, self.block_bases), residues(ring, self.selectors)
        return Recryptor(ratio_bits(self.dimension), bases, selectors)

    def keys(self, backend: Backend, source: random.Random) -> tuple[PublicKey, SecretKey]:
        ring = backend.ring([self.lattice.determinant])
        public = PublicKey(ring, [self.lattice.root, *self.block_bases, *self.selectors], source)
        public._recryptor  # noqa: B018 (Made now, while `auto` can still turn to another back end.)
        return public, SecretKey(residues(ring, [self.lattice.secret]), self.lattice.root)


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
        selectors += encryptor.batched(row, noise(SELECTORS, dimension, source)).tolist()
    return KeyMaterial(lattice, _block_bases(ring, lattice, positions, source), selectors)


def _block_bases(
    ring: Ring, lattice: Lattice, positions: list[int], source: random.Random
) -> list[int]:
    """Random x_k with Σ x_k·R^(i_k) = w: the last is solved for."""
    d = lattice.determinant
    *powers, last = (1 << ratio_bits(len(lattice.generator)) * i for i in positions)
    bases = [source.randrange(d) for _ in powers]
    shares = residues(ring, bases) * residues(ring, powers)
    rest = residues(ring, [lattice.secret - sum(shares.tolist())])
    return bases + (rest * int(gmpy2.invert(last, d))).tolist()


def encryptor_for(ring: Ring, lattice: Lattice) -> Encryptor:
    return Encryptor.smallest(ring, lattice.root, len(lattice.generator))
