"""The sizes of the RNS kernels, their bounds, and their layout. This module loads no compiler.

Four neighbouring threads share a message. Thread t holds its residues for primes t, t + 4, t + 8
and so on; the four primes 4s to 4s + 3 are *slot* s. A warp's eight such groups each hold several
messages, their *rows*, and all the messages of a warp are a *tile*.

A matrix is stored in *strips*. One strip has the columns that yield one slot.
"""

from typing import NamedTuple

WARP = 32
GROUP = 4
"""The threads that share a message."""
GROUPS = WARP // GROUP
STEP_WORDS = 4 * WARP
"""A strip's words for two slots of input: four for each lane."""

PRIME_RANGE = range(2**30 - 2**18, 2**30 - 2**17)
"""Every prime lies here."""
ROUNDING = 1 << 30
"""A quarter, as a 32-bit fraction. It makes up for what the terms of a sum lost when truncated."""


class Plan(NamedTuple):
    bits: int
    """The longest modulus."""
    primes: int
    """In the first base. The second has one fewer, which leaves a word free for α."""
    rows: int
    """Messages in each group. More of them share each load of a matrix, but need registers."""

    @property
    def slots(self) -> int:
        return self.primes // GROUP

    @property
    def tile(self) -> int:
        return GROUPS * self.rows

    @property
    def strip_words(self) -> int:
        return -(-self.slots // 2) * STEP_WORDS

    @property
    def prime_words(self) -> int:
        """Two for each prime of each base."""
        return 4 * self.primes

    @property
    def shared_words(self) -> int:
        """The primes, and the matrices of the product: UP, DOWN and one strip of FRACTION."""
        return self.prime_words + (2 * self.slots + 1) * self.strip_words

    @property
    def number_words(self) -> int:
        """A tile's residues in both bases."""
        return 2 * self.primes * self.tile

    @property
    def growth(self) -> int:
        """Every number stays below this multiple of the modulus."""
        return 4 * 255 * self.primes + 1

    def broken_bounds(self) -> list[str]:
        """What could go wrong for some modulus and some operands. Nothing, for those in PLANS."""
        least, most = PRIME_RANGE[0], PRIME_RANGE[-1]
        largest = self.growth << self.bits
        # The greatest sum of a message's bytes: as residues, which are below 2³¹, or as limbs.
        byte_sum = max((3 * 255 + 127) * self.primes, 255 * self.bits // 8)
        unreduced = (2 * most) ** 2 + (byte_sum << 32)
        bounds = {
            "the limbs fit the slots": self.bits <= 32 * self.primes,
            "x · y / M is at most n": self.growth * largest <= least**self.primes,
            "a number is under a quarter of K": 4 * largest <= least ** (self.primes - 1),
            "truncated fractions lose under a quarter": byte_sum <= ROUNDING,
            "half a column's sum fits a word": byte_sum * 0xFFFF < 1 << 32,
            "redc stays below twice its prime": unreduced < most << 32,
        }
        return [name for name, holds in bounds.items() if not holds]


PLANS = (Plan(512, 20, 4), Plan(1024, 36, 4), Plan(1536, 56, 2), Plan(2048, 72, 2))
