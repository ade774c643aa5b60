"""Batches in device memory, and the kernels that only move their limbs. One thread writes one."""

from typing import NamedTuple

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.intrinsics import BytePointer, Word, WordPointer, device


class Rows(NamedTuple):
    """`count` numbers, `stride` limbs apart. Fewer rows than items repeat."""

    data: WordPointer
    count: int  # type: ignore[assignment]
    stride: int


@device
def quotient(a: int, b: int) -> Word:
    """a // b for numbers below 2³², which is several times cheaper than for 64 bits."""
    return int64(uint32(a) // uint32(b))


@device
def row_start(rows: Rows, item: int) -> Word:
    return (item - quotient(item, rows.count) * rows.count) * rows.stride


@device
def _my_place(width: int) -> tuple[int, int]:
    """This thread's row and column in a table of that width."""
    row = quotient(cuda.grid(1), width)
    return row, cuda.grid(1) - row * width


def gather(out: Rows, source: Rows, indices: WordPointer, indexed: int) -> None:
    """out[i] = source[indices[i]], or source[i] if not `indexed`; rows are cut or zero-padded."""
    item, limb = _my_place(out.stride)
    if item < out.count:
        start = row_start(source, int64(indices[item]) if indexed else item)
        out.data[cuda.grid(1)] = source.data[start + limb] if limb < source.stride else uint32(0)


def shift_right(out: Rows, source: Rows, shifts: Rows) -> None:
    """out[i] = source[i] >> shifts[i]."""
    item, limb = _my_place(out.stride)
    if item < out.count:
        shift = shifts.data[row_start(shifts, item)]
        start, at = row_start(source, item), limb + (shift >> 5)
        low = source.data[start + at] if at < source.stride else uint32(0)
        high = source.data[start + at + 1] if at + 1 < source.stride else uint32(0)
        out.data[cuda.grid(1)] = (uint64(high) << uint64(32) | uint64(low)) >> uint64(shift & 31)


def mark_nonzero(marks: BytePointer, source: Rows) -> None:
    """marks[i] = 1 where source[i] has a limb that is not zero. The others are left alone."""
    item, _ = _my_place(source.stride)
    if item < source.count and source.data[cuda.grid(1)]:
        marks[item] = 1


def from_bytes(out: Rows, data: BytePointer, width: int) -> None:
    """Big-endian numbers of `width` bytes as rows."""
    item, limb = _my_place(out.stride)
    if item < out.count:
        word = 0
        for byte in range(4 * limb, min(4 * limb + 4, width)):
            word |= int64(data[(item + 1) * width - 1 - byte]) << 8 * (byte & 3)
        out.data[cuda.grid(1)] = word


def to_bytes(out: BytePointer, width: int, source: Rows) -> None:
    """The low `width` bytes of each row, big-endian."""
    item, column = _my_place(width)
    if item < source.count:
        byte = width - 1 - column
        inside = byte < 4 * source.stride
        word = source.data[item * source.stride + (byte >> 2)] if inside else uint32(0)
        out[cuda.grid(1)] = word >> 8 * (byte & 3)
