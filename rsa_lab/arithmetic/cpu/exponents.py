"""Exponents as the CPU kernels take them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.limbs import limb_count, pack_ints

MAX_WINDOW = 6


class Exponents(NamedTuple):
    rows: NDArray[np.uint64]
    bits: int
    """The length of the longest."""
    window: int
    """log2 of the table's size. Fixed windows have that many bits, and sliding ones one more."""

    @classmethod
    def of(cls, exponents: Sequence[int]) -> "Exponents":
        bits = max(exponents, default=0).bit_length()
        window = sliding_window(bits, max(map(int.bit_count, exponents), default=0))
        return cls(pack_ints(exponents, limb_count(bits)).view(np.uint64), bits, window)

    @classmethod
    def of_each_item(cls, exponents: Sequence[int]) -> "Exponents":
        """For fixed windows. Half of their table is squares, which cost less."""
        bits = max(exponents).bit_length()
        window = min(range(1, MAX_WINDOW + 1), key=lambda w: 0.9 * 2**w + bits / w)
        return cls(pack_ints(exponents, limb_count(bits)).view(np.uint64), bits, window)

    @classmethod
    def of_secrets(cls, exponents: Sequence[int]) -> "Exponents":
        """The window follows from the length alone. It is narrow, as its table is read whole."""
        bits = max(map(int.bit_length, exponents), default=0)
        window = 1 if bits < 32 else 4 if bits < 1800 else 5
        return cls(pack_ints(exponents, limb_count(bits)).view(np.uint64), bits, window)


@lru_cache
def sliding_window(bits: int, ones: int) -> int:
    """log2 of the table that needs the fewest products, for an exponent with that many 1 bits."""
    return min(range(MAX_WINDOW + 1), key=lambda w: (1 << w) + min(ones, bits / (w + 1.5)))
