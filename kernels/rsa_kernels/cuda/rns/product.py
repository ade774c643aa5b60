"""Montgomery's product in a residue number system, for a tile of messages at once.

The first base has primes p with product M, and the second has primes q with product K. The product
is r = (x · y + Q · n) / M, for a Q that makes the division exact. Each p yields a part of Q, and
the division is possible only modulo each q, so Q must be carried up into the second base and r
back down. Both moves are sums of bytes times constants, which is what tensor cores compute.

Every constant factor is folded into the matrices; rsa_lab/arithmetic/cuda/rns/basis.py makes them.
"""

from typing import Any, NamedTuple, TypeAlias

from numba import cuda
from numba.cuda.types import uint32, uint64

from rsa_kernels.cuda.intrinsics import Word, WordPointer, device
from rsa_kernels.cuda.rns.intrinsics import advance, dot, each, load_pair, with_last
from rsa_kernels.cuda.rns.plan import GROUP, ROUNDING, STEP_WORDS

Slot: TypeAlias = Any
"""A tuple with a word for each row."""
Slots: TypeAlias = Any
"""A tuple of those: this thread's residues in one base. Each is below twice its prime."""


class Number(NamedTuple):
    first: Slots
    """x · 2³² mod each p."""
    second: Slots
    """x · 2³² / M mod each q."""


class Basis(NamedTuple):
    """This thread's view of the constants of one modulus."""

    slots: tuple[int, ...]
    """0, 1, 2, ... for one base. The second base's primes follow the first's."""
    primes: WordPointer
    matrices: WordPointer
    """The strips of DOWN, which yield the first base; of UP, which yield the second; FRACTION."""


@device
def strip(basis: Basis, matrices: WordPointer, index: int) -> WordPointer:
    return advance(matrices, index * ((len(basis.slots) + 1) // 2) * STEP_WORDS)


@device
def prime_of(basis: Basis, slot: int) -> tuple[Word, Word]:
    """This thread's prime in a slot, and -1 / prime mod 2³²."""
    return load_pair(advance(basis.primes, 2 * GROUP * slot))  # type: ignore[no-any-return]


@device
def redc(t: Word, prime: tuple[Word, Word]) -> Word:
    """t / 2³² mod the prime, below twice the prime. Needs t < prime · 2³²."""
    multiple = uint32(uint32(t) * prime[1])
    return uint32(t + uint64(multiple) * uint64(prime[0]) >> uint64(32))


@device
def whole_part(fractions: Word) -> Word:
    """A sum of truncated 32-bit fractions, plus a quarter, rounded down."""
    return uint32(fractions + uint64(ROUNDING) >> uint64(32))


@device
def _multiply(x: Word, y: Word, prime: tuple[Word, Word]) -> Word:
    return redc(uint64(x) * uint64(y), prime)


@device
def _multiply_add(x: Word, y: Word, addend: Word, prime: tuple[Word, Word]) -> Word:
    return redc(uint64(x) * uint64(y) + addend, prime)


@device
def _multiply_slot(slot: int, x: Slot, y: Slot, basis: Basis) -> Slot:
    return each(_multiply, (x, y), prime_of(basis, slot))


@device
def _extend_up(slot: int, x: Slot, y: Slot, u: Slots, basis: Basis) -> Slot:
    """(x · y + Q · n) / M in one slot of the second base. The bytes of u determine Q."""
    slot += len(basis.slots)
    multiple_of_n = dot(u, strip(basis, basis.matrices, slot))
    return each(_multiply_add, (x, y, multiple_of_n), prime_of(basis, slot))


@device
def with_alpha(z: Slots, basis: Basis) -> Slots:
    """The second base's residues of some r < K / 4, with α in their free word.

    By the Chinese remainder theorem the bytes of z, each times a constant below K, add up to
    r + α · K. Dividing each constant by K makes that α + r / K, whose whole part is α.
    """
    alpha = each(whole_part, (dot(z, strip(basis, basis.matrices, 2 * len(basis.slots))),))
    return with_last(z, alpha if cuda.threadIdx.x % GROUP == GROUP - 1 else z[len(z) - 1])


@device
def extend(slot: int, words: Slots, matrices: WordPointer, basis: Basis) -> Slot:
    """The residues in one slot of the number that `words` and a matrix stand for."""
    return each(redc, (dot(words, strip(basis, matrices, slot)),), prime_of(basis, slot))


@device
def product(x: Number, y: Number, basis: Basis) -> Number:
    """A number congruent to x · y / M mod n. All three are below `Plan.growth` times n."""
    u = each(_multiply_slot, (basis.slots, x.first, y.first), basis)
    z = each(_extend_up, (basis.slots, x.second, y.second), u, basis)
    return Number(each(extend, (basis.slots,), with_alpha(z, basis), basis.matrices, basis), z)
