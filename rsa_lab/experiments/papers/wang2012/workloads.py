"""The timed calls. Keys are loaded beforehand, as in the paper, and plain gmpy2 checks results."""

import random
import time
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from gmpy2 import mpz

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.elements import Elements, residues
from rsa_lab.arithmetic.ring import Backend, Choices, Ring
from rsa_lab.experiments import EmptyCell, Timed, Trial
from rsa_lab.experiments.papers.wang2012.algorithms import FactorRecryptor, encrypt_by_halves
from rsa_lab.resources import usable_cpus
from rsa_lab.schemes.fhe.ciphertexts import Ciphertext
from rsa_lab.schemes.fhe.encryption import Encryptor, NoiseSource, printed_noise, sparse_noise
from rsa_lab.schemes.fhe.keygen import KeyMaterial, draw_material
from rsa_lab.schemes.fhe.keys import PublicKey, SecretKey
from rsa_lab.schemes.fhe.lattice import centred
from rsa_lab.schemes.fhe.parameters import ratio_bits

_LEAST_HEADROOM = 100
"""A wrong residue has about one bit of headroom, so this proves a result right."""


@lru_cache(maxsize=2)
def key_material(dimension: int, seed: int, noise: NoiseSource) -> KeyMaterial:
    """The one key pair that every back end loads."""
    return draw_material(dimension, random.Random(seed), CpuBackend(usable_cpus()), noise)


class Scheme:
    """The seeded keys on one back end, with the paper's algorithms as methods.

    `public` and `secret` are the same keys as `rsa_lab.fhe` has them, and `one` encrypts 1.
    What a call needs is loaded when it is first made, so in a trial's warm-up.
    """

    def __init__(self, backend: Backend, dimension: int, seed: int) -> None:
        self._material = key_material(dimension, seed, sparse_noise)
        self._ring = backend.ring([self._material.lattice.determinant])
        self._source = random.Random(seed)
        self._root = residues(self._ring, [self._material.lattice.root])
        self._windows: dict[int, Encryptor] = {}
        lattice = self._material.lattice
        self.secret = SecretKey(residues(self._ring, [lattice.secret]), lattice.root)
        self.one = Ciphertext(residues(self._ring, [1 + 2 * lattice.root]))

    @cached_property
    def public(self) -> PublicKey:
        return self._material.keys(self._ring.backend, self._source)[0]

    def encrypt_by_halves(self, bit: int) -> Ciphertext:
        """Gentry and Halevi's Encrypt, with noise of the printed density."""
        noise = printed_noise(1, self._material.dimension, self._source)
        return Ciphertext(encrypt_by_halves(bit, noise, self._root))

    def encrypt_by_windows(self, bit: int, window_size: int) -> Ciphertext:
        """The paper's Encrypt, with the same noise."""
        root, dimension = self._material.lattice.root, self._material.dimension
        if window_size > dimension:
            raise EmptyCell(f"the window is longer than the dimension, {dimension}")
        if window_size not in self._windows:
            self._windows[window_size] = Encryptor(self._ring, root, dimension, window_size)
        noise = printed_noise(1, dimension, self._source)
        return Ciphertext(self._windows[window_size].by_windows(bit, noise))

    def decrypt(self, ciphertext: Ciphertext) -> int:
        """The paper's Decrypt, which does not look for garbling."""
        return self.secret._decryptor.bit(ciphertext._residue)

    def recrypt_by_factors(self, ciphertext: Ciphertext) -> Timed:
        """The paper's Recrypt, with the times of its "factors", "selection" and "addition".

        The first is the host's factor loop. The second is the rest of the blocks' time, so it
        leaves out whatever a card did during that loop.
        """
        steps, factors = self._recryptor, 0.0

        def clocked(rows: Iterator[Choices]) -> Iterator[Choices]:
            nonlocal factors
            resumed = time.perf_counter()
            for row in rows:
                factors += time.perf_counter() - resumed
                yield row
                resumed = time.perf_counter()

        start = time.perf_counter()
        firsts = enumerate(steps.first_factors(ciphertext._residue))
        picks = [steps.select(block, clocked(steps.rows(first))) for block, first in firsts]
        self._ring.wait()
        selected = time.perf_counter()
        result = _waiting(self._ring, lambda: steps.add_up(picks))()
        blocks, addition = selected - start, time.perf_counter() - selected
        parts = {"factors": factors, "selection": blocks - factors, "addition": addition}
        return Timed(Ciphertext(result), parts=parts)

    def trial(self, call: Callable[[], Any], *, slow: bool = False) -> Trial:
        """Time a call that gives an encryption of 1, or 1 itself, until a card has finished it.

        GMP has no kernels to load, so there a `slow` call is spared its warm-up.
        """
        holds_one = _holds_one(self._material)

        def check(result: Ciphertext | int) -> bool:
            if isinstance(result, Ciphertext):
                return holds_one(result._residue)
            # A wrong product would still give the right bit half of the time.
            return result == 1 and self.secret.headroom(self.one) > _LEAST_HEADROOM

        spared = slow and self._ring.backend.name == "gmp"
        return Trial(
            _waiting(self._ring, call), check, (lambda: self._recryptor) if spared else None
        )

    @cached_property
    def _recryptor(self) -> FactorRecryptor:
        material = self._material
        parts = (residues(self._ring, part) for part in (material.block_bases, material.selectors))
        return FactorRecryptor(ratio_bits(material.dimension), *parts)


def _waiting(ring: Ring, compute: Callable[[], Any]) -> Callable[[], Any]:
    def call() -> Any:
        result = compute()
        ring.wait()
        return result

    return call


def _holds_one(material: KeyMaterial) -> Callable[[Any], bool]:
    d, w = mpz(material.lattice.determinant), material.lattice.secret

    def check(bit: Elements) -> bool:
        noise = centred(mpz(bit.tolist()[0]) * w % d, d)
        return bool(noise % 2 == 1 and abs(noise) << _LEAST_HEADROOM < d)

    return check
