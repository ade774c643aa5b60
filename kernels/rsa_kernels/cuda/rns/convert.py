"""From limbs to residues and back. Both are sums of bytes times constants, like the product.

Their matrices, ENTER and then LEAVE, are used once for each tile, and so stay in global memory.
"""

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.intrinsics import LongPointer, Word, WordPointer, device
from rsa_kernels.cuda.rns.intrinsics import dot, each
from rsa_kernels.cuda.rns.plan import GROUP
from rsa_kernels.cuda.rns.product import Basis, Number, Slot, extend, strip, whole_part, with_alpha
from rsa_kernels.cuda.rns.table import PowerTable, store_slot
from rsa_kernels.cuda.rows import Rows, row_start


@device
def _my_limb(slot: int) -> Word:
    return GROUP * slot + cuda.threadIdx.x % GROUP


@device
def _row_start(item: int, numbers: Rows) -> Word:
    return row_start(numbers, item)


@device
def _load_limb(start: int, limb: int, numbers: Rows) -> Word:
    return numbers.data[start + limb] if limb < numbers.stride else uint32(0)


@device
def _load_limbs(slot: int, starts: Slot, numbers: Rows) -> Slot:
    return each(_load_limb, (starts,), _my_limb(slot), numbers)


@device
def enter(
    table: PowerTable, entry: int, numbers: Rows, items: Slot, matrices: WordPointer, basis: Basis
) -> None:
    """Make an entry of the table congruent to numbers[item] · M mod n, for each item."""
    limbs = each(_load_limbs, (basis.slots,), each(_row_start, (items,), numbers), numbers)
    for slot in range(2 * len(basis.slots)):
        store_slot(slot, extend(slot, limbs, matrices, basis), entry, table)


@device
def _store_sum(item: int, value: Word, sums: LongPointer, limb: int, width: int, stop: int) -> None:
    if item < stop:
        sums[item * width + limb] = value


@device
def leave(
    sums: LongPointer,
    limbs: int,
    items: Slot,
    stop: int,
    x: Number,
    matrices: WordPointer,
    basis: Basis,
) -> None:
    """For each item below `stop`, a row of limbs + 4 sums, as `finish` takes them."""
    words = with_alpha(x.second, basis)
    for slot in range(limbs // GROUP + 1):
        values = dot(words, strip(basis, matrices, 2 * len(basis.slots) + slot))
        each(_store_sum, (items, values), sums, _my_limb(slot), limbs + GROUP, stop)


def finish(out: Rows, sums: LongPointer, moduli: Rows) -> None:
    """out = v mod n, where v is the sum of sums[i] · 2^(32 · i) over the limbs. A thread an item.

    The sum after those is v / n as a 32-bit fraction. Its `whole_part` is the quotient or one more,
    so subtracting that many n leaves the remainder, or the remainder less n.
    """
    item = cuda.grid(1)
    if item < out.count:
        mine, start, n = item * (out.stride + GROUP), item * out.stride, row_start(moduli, item)
        multiple, carry = uint64(whole_part(sums[mine + out.stride])), 0
        for limb in range(out.stride):
            carry += int64(sums[mine + limb] - multiple * moduli.data[n + limb])
            out.data[start + limb] = carry
            carry >>= 32
        if carry < 0:
            carry = 0
            for limb in range(out.stride):
                carry += int64(out.data[start + limb]) + int64(moduli.data[n + limb])
                out.data[start + limb] = carry
                carry >>= 32
