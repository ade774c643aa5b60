"""Sums of chosen terms, with a thread for each column of each sum.

`terms` begins with count + 1 offsets into itself; sum k has the words between offsets k and k + 1.
Neighbouring blocks take the same columns of different sums, so they find their terms in the cache.
"""

from numba import cuda
from numba.cuda.types import int64, uint64

from rsa_kernels.cuda.intrinsics import LongPointer, WordPointer, device
from rsa_kernels.cuda.ntt.field import plus, times
from rsa_kernels.cuda.ntt.plan import BLOCK
from rsa_kernels.cuda.rows import Rows, quotient


@device
def _my_sum_and_column(count: int) -> tuple[int, int]:
    stretch = quotient(cuda.blockIdx.x, count)
    return cuda.blockIdx.x - stretch * count, stretch * BLOCK + cuda.threadIdx.x


def of_products(
    out: LongPointer,
    count: int,
    terms: WordPointer,
    left: LongPointer,
    right: LongPointer,
    levels: int,
) -> None:
    """Σ left[a] · right[b] modulo P, point by point.

    The terms come in groups that share one product: a, the number of b, and then each b.
    """
    k, point = _my_sum_and_column(count)
    total, at, end = uint64(0), int64(terms[k]), int64(terms[k + 1])
    while at < end:
        a, stop, inner = int64(terms[at]), at + 2 + int64(terms[at + 1]), uint64(0)
        for term in range(at + 2, stop):
            inner = plus(inner, right[(int64(terms[term]) << levels) + point])
        total, at = plus(total, times(left[(a << levels) + point], inner)), stop
    out[(k << levels) + point] = total


def of_rows(out: LongPointer, count: int, terms: WordPointer, rows: Rows) -> None:
    """Σ rows[term], limb by limb and with no carries, for fewer than 2^32 terms."""
    k, limb = _my_sum_and_column(count)
    if limb < rows.stride:
        total = uint64(0)
        for term in range(int64(terms[k]), int64(terms[k + 1])):
            total += uint64(rows.data[int64(terms[term]) * rows.stride + limb])
        out[k * rows.stride + limb] = total
