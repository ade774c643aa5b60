"""Between rows of words, one number each, and vectors of digits, one number in each lane."""

from typing import NamedTuple

import numpy as np

from rsa_kernels.cpu.lanes.modulus import LaneModulus, PackedModuli, Words, room_for
from rsa_kernels.cpu.lanes.pairs import pair_up
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.simd import Lanes, digit_bits, digit_of, lane_count, value_of


class Items(NamedTuple):
    """The items of a batch that fill one vector: `first`, `first + step`, ..., below `stop`."""

    first: int
    step: int
    stop: int
    doubled: int
    """1 if each item has two neighbouring lanes, of which the upper is stored; otherwise 0."""


@compact_inlined
def items_of(vector: int, lanes: int, period: int, count: int) -> Items:
    """Deal `count` items out to vectors, where items `period` apart share modulus and exponent.

    Such items go together for as long as they fill whole vectors, and the rest go in order.
    """
    round_ = vector // period
    if (round_ + 1) * period * lanes <= count:
        return Items(round_ * period * lanes + vector % period, period, count, 0)
    return Items(vector * lanes, 1, count, 0)


@compact_inlined
def item_in(items: Items, lane: int) -> int:
    """The item in a lane. Spare lanes at a batch's end load its last item, and are not stored."""
    return min(items.first + (lane >> items.doubled) * items.step, items.stop - 1)


@compact_inlined
def row_of(item: int, rows: int) -> int:
    """item mod rows. Operands mostly have one row or all, and then no division is needed."""
    return item if item < rows else 0 if rows == 1 else item % rows


@compact_inlined
def pick_rows(picks: Lanes, items: Items, rows: int) -> None:
    """picks[0] = each lane's row in an operand of `rows` rows, which repeat."""
    for lane in range(lane_count(picks)):
        picks[0, lane] = row_of(item_in(items, lane), rows)


@compact_subroutine
def load_digits(
    out: Lanes, rows: Words, picks: Lanes, start: int, count: int, words: Lanes
) -> None:
    """out = `count` digits, from digit `start` up, of the rows that picks[0] names.

    `words` is scratch for count + 3 vectors.
    """
    width = digit_bits(out)
    first_word = start * width // 64
    needed = (start + count) * width // 64 + 2 - first_word
    present = max(0, min(needed, rows.shape[1] - first_word))
    for lane in range(lane_count(out)):
        row = picks[0, lane]
        for i in range(present):
            words[i, lane] = rows[row, first_word + i]
    for i in range(present, needed):
        words[i] = 0
    for i in range(count):
        bit = (start + i) * width - 64 * first_word
        word, offset = bit >> 6, bit & 63
        out[i] = digit_of(words[word] >> offset | words[word + 1] << 1 << (63 - offset))


@compact_subroutine
def store_digits(out: Words, items: Items, a: Lanes, moduli: PackedModuli, words: Lanes) -> None:
    """The items' rows of `out` = a / 2^s. `words` is scratch for 2L + 4 vectors."""
    for i in range(moduli.digits + out.shape[1] + 1):
        words[i] = 0
    for i in range(moduli.digits):
        bit = i * digit_bits(a)
        word, offset = bit >> 6, bit & 63
        words[word] |= value_of(a[i]) << offset
        words[word + 1] |= value_of(a[i]) >> 1 >> (63 - offset)
    for place in range(lane_count(a) >> items.doubled):
        item, lane = items.first + place * items.step, (place << items.doubled) + items.doubled
        if item >= items.stop:
            return
        shift = moduli.shifts[row_of(item, len(moduli.shifts))]
        word, offset = shift >> 6, shift & 63
        for i in range(out.shape[1]):
            low, high = np.uint64(words[word + i, lane]), np.uint64(words[word + i + 1, lane])
            out[item, i] = low >> np.uint64(offset) | high << np.uint64(1) << np.uint64(63 - offset)


@compact_subroutine
def load_modulus(modulus: LaneModulus, moduli: PackedModuli, items: Items) -> None:
    """Fill in the constants of the items' moduli. The workspace began as zeros."""
    picks, digits, size = modulus.columns, modulus.digits + 1, room_for(modulus.digits)
    constants = len(moduli.constants) // len(moduli.shifts)
    pick_rows(picks, items, len(moduli.shifts))
    for lane in range(lane_count(picks)):
        picks[0, lane] *= constants
    for constant in range(constants):
        load_digits(
            modulus.n[constant * size :], moduli.constants, picks, 0, digits, modulus.scratch
        )
        picks[0] += 1
    modulus.uses[0] = 0
    for constant in range(3):
        pair_up(modulus.n_pairs[2 * constant * size :], modulus.n[constant * size :], digits)
