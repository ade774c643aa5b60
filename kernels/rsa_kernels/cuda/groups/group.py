"""A group of threads that holds one number, and addition across it.

Below, B is 2 to the power of the group's width in bits. All 32 threads of a warp must call these
functions together: a kernel pads its batch to whole warps and never returns early.
"""

from typing import NamedTuple

from numba import cuda
from numba.cuda.types import int32, uint32, uint64

from rsa_kernels.cuda.intrinsics import (
    WARP,
    Columns,
    Limbs,
    Word,
    add_limbs,
    add_word,
    all_ones,
    choose,
    complement,
    device,
    load_limbs,
    store_limbs,
    total,
    with_lowest,
)
from rsa_kernels.cuda.rows import Rows, row_start

WHOLE_WARP = 0xFFFFFFFF


class Group(NamedTuple):
    """One thread's view of its group. The size is a power of two, known only at run time."""

    size: int
    rank: int
    """The thread of rank 0 holds the lowest limbs."""
    first_lane: int
    next_lane: int
    """The lane of the next rank up; for the top rank, that of rank 0."""
    zero: Limbs


@device
def join_group(size: int, zero: Limbs) -> Group:
    lane, last = cuda.threadIdx.x & (WARP - 1), size - 1
    first = lane & ~last
    return Group(
        int32(size), int32(lane & last), int32(first), int32(first + (lane + 1 & last)), zero
    )


@device
def load(group: Group, rows: Rows, item: int, offset: int) -> Limbs:
    """This thread's share of the number that starts `offset` limbs into an item's row."""
    start = row_start(rows, item) + offset + group.rank * len(group.zero)
    return load_limbs(rows.data, start, 4, group.zero)


@device
def store(group: Group, rows: Rows, item: int, a: Limbs) -> None:
    """Write a number, unless the item is only there to fill a warp."""
    if item < rows.count:
        store_limbs(rows.data, item * rows.stride + group.rank * len(a), 4, a)


@device
def shuffle(word: int, lane: int) -> Word:
    """The value that `word` has in another lane of the warp."""
    return uint32(cuda.shfl_sync(WHOLE_WARP, int32(word), int32(lane)))


@device
def votes(group: Group, condition: bool) -> Word:
    """A word whose bit r is the condition in the thread of rank r."""
    ballot = uint64(uint32(cuda.ballot_sync(WHOLE_WARP, condition)))
    return ballot >> uint64(group.first_lane) & uint64((1 << group.size) - 1)


@device
def add(group: Group, a: Limbs, b: Limbs, carry_in: int) -> tuple[Limbs, bool]:
    """a + b + carry_in mod B, and the carry out.

    Each thread adds its own limbs. It then generates a carry, or is all ones and would pass one
    on, or neither. That is how single bits behave in a sum, so one addition of two ballots ripples
    the carries through the whole group.
    """
    partial, carry = add_limbs(a, b)
    generates, passes = votes(group, carry != 0), votes(group, all_ones(partial))
    carries = (generates + generates + passes + uint64(carry_in)) ^ passes
    mine = carries >> uint64(group.rank) & uint64(1)
    return add_word(partial, mine), carries >> uint64(group.size) != 0


@device
def subtract(group: Group, a: Limbs, b: Limbs) -> tuple[Limbs, bool]:
    """a - b mod B, and whether a < b."""
    difference, carry = add(group, a, complement(b), 1)
    return difference, not carry


@device
def add_if(group: Group, condition: bool, a: Limbs, b: Limbs) -> Limbs:
    """a + b mod B if the condition holds, else a."""
    return add(group, a, choose(condition, b, group.zero), 0)[0]


@device
def reduce_once(group: Group, a: Limbs, overflow: bool, n: Limbs) -> Limbs:
    """(a + overflow · B) mod n, for a value below 2n."""
    difference, below = subtract(group, a, n)
    return choose(below & (not overflow), a, difference)


@device
def settle(group: Group, columns: Columns) -> tuple[Limbs, bool]:
    """The group's running sums as one number mod B, and whether it reached B. It is below 2B."""
    limbs, excess = total(columns)
    from_below = shuffle(excess, group.first_lane + group.rank - 1 & WARP - 1)
    from_top = shuffle(excess, group.first_lane + group.size - 1)
    incoming = with_lowest(group.zero, from_below if group.rank else uint32(0))
    number, carry = add(group, limbs, incoming, 0)
    return number, carry | (from_top != 0)
