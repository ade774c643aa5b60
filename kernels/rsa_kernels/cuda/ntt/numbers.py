"""Reading the limbs and digits of numbers that are part of longer rows."""

from typing import NamedTuple

from numba.cuda.types import uint64

from rsa_kernels.cuda.intrinsics import Word, WordPointer, device
from rsa_kernels.cuda.ntt.field import HALF
from rsa_kernels.cuda.rows import quotient


class Numbers(NamedTuple):
    """`count` runs of `limbs` limbs, `stride` apart, moved up by `place` limbs. They repeat."""

    data: WordPointer
    count: int  # type: ignore[assignment]
    stride: int
    limbs: int
    place: int


@device
def remainder(a: int, b: int) -> Word:
    """a % b for numbers below 2³²."""
    return a - quotient(a, b) * b


@device
def number_start(numbers: Numbers, item: int) -> Word:
    return remainder(item, numbers.count) * numbers.stride


@device
def limb_at(numbers: Numbers, start: int, limb: int) -> Word:
    """A limb of the number at `start`, as a uint64; zero outside its run."""
    at = limb - numbers.place
    return uint64(numbers.data[start + at]) if uint64(at) < uint64(numbers.limbs) else uint64(0)


@device
def digit_at(numbers: Numbers, start: int, digit: int, width: int) -> Word:
    """A digit of that number in base 2^width, for a width of up to 32."""
    bit = digit * width
    pair = limb_at(numbers, start, (bit >> 5) + 1) << HALF | limb_at(numbers, start, bit >> 5)
    return pair >> uint64(bit & 31) & uint64((1 << width) - 1)
