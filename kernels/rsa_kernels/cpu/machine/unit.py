"""The SIMD unit that the kernels are compiled for, and the bounds that fix its digit width."""

import platform
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Workspace = NDArray[np.void]

GUARD_BITS = 4
"""L digits hold 16 times the modulus, so results may stay below 4n rather than below n."""
MOST_SHORT_DIGITS = 10
"""Up to this length a Montgomery product is straight-line code (lanes.short)."""
LEAST_KARATSUBA, LEAST_LONG_FOLD = 64, 40
"""The digits from which Karatsuba repays itself: in any product, and with a constant factor."""
MOST_LONG_FOLDS = 3
LEAST_TABLE_DIGITS, MOST_TABLE_DIGITS = 14, 28
"""Where lanes.table is the faster. A longer table, in vectors of four lanes, overflows 32 KB."""
LEAST_TABLE_USES = 32
"""A table costs about two products, and saves a sixteenth of each later one."""
USUAL_PRIME_BITS = 1024
"""Those of RSA-2048. A product by table is compiled for that length, to lighten its loops."""
STRAIGHT_SPREAD_BITS = (512, 1024, 1536, 2048)
"""The primes of the usual RSA keys, for which a spread square is straight-line code."""


@dataclass(frozen=True)
class Unit:
    """`lanes` multipliers side by side: 52-bit integer ones (AVX-512 IFMA), or double-precision."""

    lanes: int
    ifma: bool = False

    @property
    def digit_bits(self) -> int:
        return 52 if self.ifma else 49

    @property
    def height(self) -> int:
        """How many digits of one operand stay in registers while the other streams past."""
        return 5 if self.ifma else 4

    def fold_block(self, digits: int) -> int:
        """h, the digits that a Montgomery reduction folds at a time."""
        return min(self.height, (digits + 1) // 2) if digits <= MOST_SHORT_DIGITS else self.height

    @property
    def least_paired_square(self) -> int:
        """The digits from which a square repays finding its pairs (lanes.pairs). Never, on IFMA."""
        return sys.maxsize if self.ifma else 48

    @property
    def least_karatsuba(self) -> int:
        """The digits from which a product is split. Never, on IFMA: its columns have no room."""
        return sys.maxsize if self.ifma else LEAST_KARATSUBA

    @property
    def column_lift(self) -> int:
        """A multiple of β that makes any column positive. With IFMA none is negative."""
        return 0 if self.ifma else (1 << 63) - (1 << self.digit_bits)

    def digits(self, modulus_bits: int) -> int:
        """L, the digits of a residue."""
        return max(self.height, -(-(modulus_bits + GUARD_BITS) // self.digit_bits))

    def reduces_by_table(self, digits: int) -> bool:
        return not self.ifma and LEAST_TABLE_DIGITS <= digits <= MOST_TABLE_DIGITS

    def long_folds(self, digits: int) -> list[int]:
        """The length of each block that montgomery.fold_long_blocks takes."""
        blocks = ((digits - 1) >> fold + 1 for fold in range(MOST_LONG_FOLDS))
        return [block for block in blocks if block + 1 >= LEAST_LONG_FOLD and not self.ifma]

    def spread_digits(self, modulus_bits: int) -> int:
        """K, the digits of a residue in spread/, whose reduction adds up K + 1 <= 2^9 table rows.

        The sum is below β^(K-1) + 2^9·β·n, and so below β^K.
        """
        return 1 + -(-(modulus_bits + 10) // self.digit_bits)

    def squares_straight(self, modulus_bits: int) -> bool:
        """Whether spread.straight has a square for this length."""
        lengths = map(self.spread_digits, STRAIGHT_SPREAD_BITS)
        return self.ifma and self.spread_digits(modulus_bits) in lengths

    def strip_is_exact(self) -> bool:
        """Whether doubles hold a strip's running sums without rounding; see multipliers.py.

        High halves add up to less than 2^51·β, and low halves to at most 2^51 in magnitude.
        """
        base = 1 << self.digit_bits
        high, low = (base - 1) ** 2 + base // 2, base // 2
        return self.ifma or (self.height * high < base << 51 and self.height * low <= 1 << 51)

    def columns_fit(self, digits: int) -> bool:
        """Whether a column stays within a signed 64-bit integer, with 2β to spare for the lift.

        In one meet a product, two pieces of each long fold, the rest of a reduction and a carry.
        A reduction by table adds less than 3L, and any other less than 2L.
        """
        folds = (_largest_column(block + 1, LEAST_LONG_FOLD) for block in self.long_folds(digits))
        total = _largest_column(digits, self.least_karatsuba) + 2 * sum(folds) + 3 * digits + 5
        return total << self.digit_bits < 1 << 63

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """One vector. The field's name and length tell the compiler which unit is meant."""
        return np.dtype([("ifma" if self.ifma else "fma", np.int64, (self.lanes,))])

    def workspace(self, vectors: int) -> Workspace:
        """That many vectors of zeros, and one more that is lost to alignment."""
        return np.zeros(vectors + 1, self.dtype)


@cache
def _largest_column(digits: int, least: int) -> int:
    """Of a product, in units of β. From `least` digits, four columns of half-length products.

    Schoolbook has L + 1 low halves and as many high halves, each at most β. Pairs make three low
    halves of two, but in doubles those are at most β/2.
    """
    if digits < least:
        return 2 * (digits + 1)
    return 4 * max(_largest_column(half, least) for half in (digits // 2, (digits + 1) // 2))


@cache
def cpu_features() -> frozenset[str]:
    """The features that Numba compiles for: this CPU's, unless NUMBA_CPU_FEATURES overrides."""
    from numba.core.registry import cpu_target

    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return frozenset(name[1:] for name in features.split(",") if name.startswith("+"))


def has_fused_multiply_add() -> bool:
    """Without it the kernels are still right, but each product becomes a slow library call."""
    machine = platform.machine().lower()
    return machine in ("arm64", "aarch64") or (
        machine in ("x86_64", "amd64") and "fma" in cpu_features()
    )


@cache
def best_unit() -> Unit:
    """The widest unit of this CPU. Two lanes suit NEON and SSE2."""
    if "avx512f" in cpu_features():
        return Unit(8, ifma="avx512ifma" in cpu_features())
    return Unit(4 if "avx" in cpu_features() else 2)
