"""The sizes of a transform, and the bound that makes it exact. This loads no compiler."""

from typing import NamedTuple

PRIME = 2**64 - 2**32 + 1
GENERATOR = 7**5
"""A primitive root whose eighth root of unity is 2^24, so that small twiddles are shifts."""

TILE_LEVELS = 11
TILE = 1 << TILE_LEVELS
"""The points that a block holds in shared memory: 16 KB, so several blocks fit a multiprocessor."""
BLOCK = TILE // 8
PASS_LEVELS = 9
"""The other two bits of a tile select neighbours in memory, so every 32-byte sector is used."""
SPAN = 128
"""The limbs through which one warp carries."""

_NARROWEST_DIGIT = 16
_WIDEST_DIGIT = 32
_MOST_LEVELS = 28


class Plan(NamedTuple):
    """A cyclic convolution of 2^levels digits of `width` bits each."""

    levels: int
    width: int

    @property
    def points(self) -> int:
        return 1 << self.levels

    @property
    def passes(self) -> list[tuple[int, int]]:
        """For each pass, the bits [low, high) of a point's index that it transforms."""
        lows = range(0, self.levels, PASS_LEVELS)
        return [(low, min(low + PASS_LEVELS, self.levels)) for low in lows]

    def most_terms(self, a_bits: int, b_bits: int) -> int:
        """How many products of factors that long add up exactly; 0 if even one may not.

        A coefficient of one product has a term for each digit of the shorter factor, so the sum is
        exact if terms · digits · (2^width - 1)² < P and no coefficient wraps round.
        """
        shorter, longer = sorted(-(-bits // self.width) for bits in (a_bits, b_bits))
        if shorter + longer - 1 > self.points:
            return 0
        return (PRIME - 1) // (shorter * ((1 << self.width) - 1) ** 2)


def shortest_plan(a_bits: int, b_bits: int, terms: int = 1) -> Plan:
    """The shortest exact transform, with the narrowest digits that fit: they allow most terms."""
    for levels in range(TILE_LEVELS, _MOST_LEVELS + 1):
        for width in range(_NARROWEST_DIGIT, _WIDEST_DIGIT):
            if (plan := Plan(levels, width)).most_terms(a_bits, b_bits) >= terms:
                return plan
    raise ValueError(f"no transform adds {terms:,} products of {a_bits:,} by {b_bits:,} bits")
