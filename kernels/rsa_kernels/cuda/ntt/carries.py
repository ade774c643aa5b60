"""Sums and differences of huge numbers, which also turn a product's coefficients into limbs.

In `add`, each warp resolves the carries within its span of limbs, and reports what the span does
to a carry. In `ripple`, each warp reads the reports below its own, and adds the carry that reaches
it. No block waits for another, so neither depends on the order in which a card runs them.

With ~ for flipping every bit, x - y = ~(~x + y), and the sum's carry is the difference's borrow.
So a `flip` of all ones turns both kernels into a subtraction.
"""

from typing import NamedTuple

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.groups.group import WHOLE_WARP, shuffle
from rsa_kernels.cuda.intrinsics import WARP, LongPointer, Word, WordPointer, device
from rsa_kernels.cuda.ntt.field import HALF, LOW
from rsa_kernels.cuda.ntt.numbers import Numbers, limb_at, number_start
from rsa_kernels.cuda.ntt.plan import SPAN
from rsa_kernels.cuda.rows import Rows, quotient

_STOPS, _GENERATES, _PASSES = range(3)


class Coefficients(NamedTuple):
    """For each item, `length` words of 64 bits: the number Σ word[i] · 2^(width·i), width ≥ 16."""

    data: LongPointer
    length: int
    width: int
    inverse: int
    """2^36 / width, rounded up. With it, a product divides any number below 2^30 exactly."""


class SpanSums(NamedTuple):
    """The low limbs of each result, and a report for each of the `spans` that it is computed in."""

    out: Rows
    reports: WordPointer
    spans: int
    flip: int


@device
def _ballot(condition: bool) -> Word:
    return int64(uint32(cuda.ballot_sync(WHOLE_WARP, condition)))


@device
def _my_place(spans: int) -> tuple[int, int, int]:
    """This thread's item, span and lane."""
    warp = cuda.blockIdx.x * (cuda.blockDim.x >> 5) + (cuda.threadIdx.x >> 5)
    item = quotient(warp, spans)
    return item, warp - item * spans, cuda.threadIdx.x & WARP - 1


@device
def _carried(word: Word, carry: int, lane: int) -> tuple[Word, int]:
    """This lane's limb and the warp's carry out, from words below 2^33 - 1 and a carry in.

    A word generates a carry, or is all ones and passes one on, or neither. Single bits do the same
    in a sum, so one addition of two ballots ripples through the warp.
    """
    generates, passes = _ballot(word > LOW), _ballot(word == LOW)
    carries = (2 * generates + carry + passes) ^ passes
    return word + uint64(carries >> lane & 1) & LOW, carries >> WARP


@device
def _slices(coefficients: Coefficients, item: int, limb: int) -> Word:
    """The sum of the 32-bit slices that coefficients have in a limb. There are at most six."""
    total, width = uint64(0), coefficients.width
    index = min((32 * limb + 31) * coefficients.inverse >> 36, coefficients.length - 1)
    below = 32 * limb - width * index
    while index >= 0 and below < 64:
        word = coefficients.data[item * coefficients.length + index]
        total += (word >> uint64(below) if below >= 0 else word << uint64(-below)) & LOW
        index, below = index - 1, below + width
    return total


def add(result: SpanSums, base: Numbers, addend: Numbers, coefficients: Coefficients) -> None:
    """base ± (addend + coefficients), as if no carry came into any span."""
    item, span, lane = _my_place(result.spans)
    out, flip = result.out, uint64(result.flip)
    if item >= out.count:
        return
    base_start, addend_start = number_start(base, item), number_start(addend, item)
    spill, carry, all_ones = uint32(0), 0, True
    # A column's excess over 32 bits spills into the next. The first step only finds the spill.
    for step in range(-1 if span else 0, SPAN // WARP):
        limb = span * SPAN + step * WARP + lane
        column = (limb_at(base, base_start, limb) ^ flip) + limb_at(addend, addend_start, limb)
        column += _slices(coefficients, item, limb)
        from_below = shuffle(column >> HALF, lane - 1 & WARP - 1)
        word = (column & LOW) + uint64(from_below if lane else spill)
        spill = from_below  # Lane 0 has that of lane 31.
        if step >= 0:
            word, carry = _carried(word, carry, lane)
            all_ones &= _ballot(word != LOW) == 0
            if limb < out.stride:
                out.data[item * out.stride + limb] = word ^ flip
    if lane == 0:
        report = _GENERATES if carry else _PASSES if all_ones else _STOPS
        result.reports[item * result.spans + span] = report


@device
def _carry_into(result: SpanSums, item: int, span: int, lane: int) -> Word:
    """1 if the nearest span below that does not pass a carry on generates one. 32 at a time."""
    while True:
        at = span - 1 - lane
        report = int64(result.reports[item * result.spans + at]) if at >= 0 else _STOPS
        deciding = _ballot(report != _PASSES)
        if deciding:
            return int64(_ballot(report == _GENERATES) & deciding & -deciding != 0)
        span -= WARP


def ripple(result: SpanSums, fallback: Numbers) -> None:
    """Finish what `add` began. If there is a `fallback`, it replaces a negative difference."""
    item, span, lane = _my_place(result.spans)
    out, flip = result.out, uint64(result.flip)
    if item >= out.count:
        return
    negative = fallback.limbs > 0 and _carry_into(result, item, result.spans, lane) == 1
    carry, start = _carry_into(result, item, span, lane), number_start(fallback, item)
    limb = span * SPAN + lane
    while (negative or carry) and limb < (span + 1) * SPAN:
        at, inside = item * out.stride + limb, limb < out.stride
        word, carry = _carried(uint64(out.data[at]) ^ flip if inside else LOW, carry, lane)
        if inside:
            out.data[at] = limb_at(fallback, start, limb) if negative else word ^ flip
        limb += WARP
