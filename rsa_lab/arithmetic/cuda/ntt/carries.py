"""Sums and differences of huge numbers on the card, and the two forms that their operands take."""

from typing import NamedTuple, Self

from rsa_kernels.cuda.build import Kernel
from rsa_kernels.cuda.ntt.plan import BLOCK, SPAN
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.device import Buffer
from rsa_lab.arithmetic.cuda.shapes import WARP

ADD = Kernel("ntt.carries", "add")
RIPPLE = Kernel("ntt.carries", "ripple")

_NO_NUMBERS = 0, 1, 0, 0, 0
_NO_COEFFICIENTS = 0, 0, 0, 0


class Numbers(NamedTuple):
    """`limbs` limbs of each row from `start` on, moved up by `place` limbs. Nothing is copied."""

    rows: DeviceRows
    start: int
    limbs: int
    place: int = 0

    @classmethod
    def of(cls, rows: DeviceRows, part: slice = slice(None), place: int = 0) -> Self:
        limbs = range(rows.limbs)[part]
        return cls(rows, limbs.start if limbs else 0, len(limbs), place)

    @property
    def arguments(self) -> tuple[int, ...]:
        address, count, stride = self.rows.arguments
        return address + 4 * self.start, count, stride, self.limbs, self.place


class Coefficients(NamedTuple):
    """For each item, `length` words of 64 bits: the number Σ word[i] · 2^(width·i)."""

    buffer: Buffer
    items: int
    length: int
    width: int

    @property
    def arguments(self) -> tuple[int, ...]:
        return self.buffer.address, self.length, self.width, -(-(2**36) // self.width)


def carried(coefficients: Coefficients, limbs: int) -> DeviceRows:
    """The low `limbs` limbs of each number."""
    return _combine(None, coefficients, limbs)


def add(a: Numbers, b: Numbers, limbs: int) -> DeviceRows:
    """The low `limbs` limbs of a + b. The shorter batch repeats."""
    return _combine(a, b, limbs)


def subtract(a: Numbers, b: Numbers | Coefficients, limbs: int) -> DeviceRows:
    """The low `limbs` limbs of a - b, in two's complement. The shorter batch repeats."""
    return _combine(a, b, limbs, negate=True)


def subtract_if_possible(a: Numbers, b: Numbers, limbs: int) -> DeviceRows:
    """The low `limbs` limbs of a - b where that is not negative, and elsewhere of a."""
    return _combine(a, b, limbs, negate=True, or_keep=True)


def _combine(
    a: Numbers | None,
    b: Numbers | Coefficients,
    limbs: int,
    *,
    negate: bool = False,
    or_keep: bool = False,
) -> DeviceRows:
    if isinstance(b, Numbers):
        device, count = b.rows.buffer.device, len(b.rows)
        others = *b.arguments, *_NO_COEFFICIENTS
    else:
        device, count = b.buffer.device, b.items
        others = *_NO_NUMBERS, *b.arguments
    count, base = (max(count, len(a.rows)), a.arguments) if a else (count, _NO_NUMBERS)
    # A borrow shows in the reports only if the spans reach past both operands.
    reach = max(a.limbs, b.limbs) + 1 if a and or_keep and isinstance(b, Numbers) else 0
    spans = -(-max(limbs, reach) // SPAN)
    out = DeviceRows(device.allocate(4 * count * (limbs + spans)), count, limbs)
    reports = out.buffer.address + 4 * count * limbs
    result, threads = (*out.arguments, reports, spans, negate * (2**32 - 1)), count * spans * WARP
    device.launch(ADD, threads, BLOCK, out.buffer, *result, *base, *others)
    device.launch(RIPPLE, threads, BLOCK, out.buffer, *result, *(base if or_keep else _NO_NUMBERS))
    return out
