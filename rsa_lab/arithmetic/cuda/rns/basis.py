"""The primes and matrices of one modulus n, in the notation of rsa_kernels.cuda.rns.product.

A matrix has a row for each byte of its input. The row holds what one unit of that byte is worth.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import invert, mpz
from numpy.typing import NDArray

from rsa_kernels.cuda.rns.plan import GROUP, PRIME_RANGE, WARP, Plan
from rsa_lab.arithmetic.limbs import limb_count, pack_ints

Entries = NDArray[np.uint32]

_WORD = mpz(1) << 32
_BYTE_WEIGHTS = (1, 1 << 8, 1 << 16, 1 << 24)


def primes_coprime_to(n: int) -> Iterator[int]:
    """From the top of their range down. It holds thousands, of which n rules out a few at most."""
    return (p for p in reversed(PRIME_RANGE) if gmpy2.is_prime(p) and n % p)


class Basis:
    def __init__(self, plan: Plan, n: int, limbs: int) -> None:
        self.n, self.limbs, self.plan = mpz(n), limbs, plan
        primes = primes_coprime_to(n)
        self.first, self.second = (
            list(islice(primes, plan.primes)),
            list(islice(primes, plan.primes - 1)),
        )
        self.M, self.K = mpz(math.prod(self.first)), mpz(math.prod(self.second))
        # A number x is held as x times these, modulo each prime.
        self._first_scale, self._second_scale = _WORD, _WORD * invert(self.M, self.K)
        self._shares = _shares(self.second, self._second_scale)
        self._shares_and_alpha = self._shares + [-self.K * weight for weight in _BYTE_WEIGHTS]

    def up(self) -> Entries:
        """From x · y in the first base to Q · n / M in the second, where Q ≡ -x · y / n (mod M)."""
        parts_of_q = _shares(self.first, -self.n * self._first_scale)
        return self._in_second(parts_of_q, self.n * invert(self.M, self.K))

    def fraction(self) -> Entries:
        """From the second base to α. Only a group's last thread has a word free for it."""
        matrix = np.zeros((4 * self.plan.primes, GROUP), np.uint32)
        matrix[: len(self._shares), -1] = [int(share * _WORD // self.K) for share in self._shares]
        return matrix

    def down(self) -> Entries:
        """From the second base and α to the first."""
        return self._in_first([share % self.M for share in self._shares_and_alpha])

    def enter(self) -> Entries:
        """From the limbs of x to both bases, for a number congruent to x · M (mod n)."""
        worths = [(self.M << 8 * byte) % self.n for byte in range(4 * self.limbs)]
        matrix = np.hstack([self._in_first(worths), self._in_second(worths, 1)])
        return np.pad(matrix, [(0, 4 * self.plan.primes - len(matrix)), (0, 0)])

    def leave(self) -> Entries:
        """From x in the second base, and α, to the limbs of some v ≡ x / M (mod n), and v / n."""
        inverse = invert(self.M, self.n)
        worths = (share * inverse % self.n for share in self._shares_and_alpha)
        rows = [int(worth + (worth * _WORD // self.n << 32 * self.limbs)) for worth in worths]
        return pack_ints(rows, self.limbs + GROUP)

    def words(self) -> Entries:
        """All the constants, as the kernel reads them. What it keeps in shared memory is first."""
        primes = [(p, -pow(p, -1, 1 << 32) % (1 << 32)) for p in self.first + self.second]
        matrices = self.down(), self.up(), self.fraction(), self.enter(), self.leave()
        pairs = np.array([*primes, (0, 0)], np.uint32)
        return np.concatenate([pairs.ravel(), in_fragments(np.hstack(matrices))])

    def _in_first(self, values: Sequence[Any]) -> Entries:
        return _residues(values, self._first_scale, self.first)

    def _in_second(self, values: Sequence[Any], factor: Any) -> Entries:
        matrix = _residues(values, factor * self._second_scale, self.second)
        return np.pad(matrix, [(0, 0), (0, 1)])


def _shares(primes: Sequence[int], scale: Any) -> list[Any]:
    """The Chinese remainder theorem for bytes, given residues of x · scale.

    The bytes times these add up to x, modulo the product of the primes. Each is below that product.
    """
    product = mpz(math.prod(primes))
    units = [(p, product // p, invert(product // p * scale, p)) for p in primes]
    return [unit * weight % p * others for p, others, unit in units for weight in _BYTE_WEIGHTS]


def _residues(values: Sequence[Any], factor: Any, primes: Sequence[int]) -> Entries:
    """Each value times `factor`, modulo each prime, and times the 2³² that `redc` takes away."""
    digits = pack_ints(list(map(int, values)), limb_count(max(values).bit_length()) + 1).view(
        np.uint16
    )
    moduli, weights = np.array(primes), [np.array([int(factor * _WORD % p) for p in primes])]
    while len(weights) < digits.shape[1]:
        weights.append((weights[-1] << 16) % moduli)
    return (digits @ np.array(weights) % moduli).astype(np.uint32)  # type: ignore[no-any-return]


def in_fragments(matrix: Entries) -> Entries:
    """A matrix in the order in which lanes load it: by strip, by two slots of input, by lane.

    Lane 4g + t holds the rows for thread t's words, in byte column g: the low or high byte of one
    half of the entry for thread g / 2. An odd slot at the end leaves half of each load unused.
    """
    # Rows go by slot, thread and rank; columns by Strip and Thread; entries by half and byte.
    octets = matrix.view(np.uint8).reshape(len(matrix) // 16, GROUP, 4, -1, GROUP, 2, 2)
    steps = np.zeros((octets.shape[3], -(-len(octets) // 2), WARP, 16), np.uint8)
    for step in range(steps.shape[1]):
        loads = np.einsum("strSThb->STbthsr", octets[2 * step :][:2]).reshape(len(steps), WARP, -1)
        steps[:, step, :, : loads.shape[2]] = loads
    return steps.view(np.uint32).ravel()
