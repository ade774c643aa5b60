"""Three levels of the transform, on eight points in one thread's registers.

A block of points is a polynomial modulo x^M - c. A level splits it into its residues modulo
x^(M/2) - √c and x^(M/2) + √c. Numbered from 0 at each level, block b has c = w(b), the root of
unity whose angle is b with its bits reversed: w(1) = -1, w(2) = 2^48, w(4) = 2^24, w(6) = 2^72.

Multiplying the k-th eighth of block b by w(8b)^k makes it a copy of block 0. Its next three levels
then need only those powers of two.
"""

from typing import TypeAlias

import numpy as np

from rsa_kernels.cuda.intrinsics import WARP, LongPointer, Word, device
from rsa_kernels.cuda.ntt.field import minus, plus, shifted, times
from rsa_kernels.cuda.ntt.plan import PRIME

Eight: TypeAlias = tuple[Word, Word, Word, Word, Word, Word, Word, Word]

_W6: Word = np.uint64(2**72 % PRIME)


@device
def twiddle_place(block: int, k: int) -> int:
    """Where the table has w(8·block)^k. The 32 blocks of a warp lie side by side."""
    return 8 * (block & -WARP) + (block & WARP - 1) + WARP * k


@device
def twisted(x: Eight, twiddles: LongPointer, block: int) -> Eight:
    """Each x[k] times w(8·block)^k."""
    if block == 0:
        return x
    start = twiddle_place(block, 0)
    return (
        x[0],
        times(x[1], twiddles[start + WARP]),
        times(x[2], twiddles[start + 2 * WARP]),
        times(x[3], twiddles[start + 3 * WARP]),
        times(x[4], twiddles[start + 4 * WARP]),
        times(x[5], twiddles[start + 5 * WARP]),
        times(x[6], twiddles[start + 6 * WARP]),
        times(x[7], twiddles[start + 7 * WARP]),
    )


@device
def _butterfly(a: Word, b: Word) -> tuple[Word, Word]:
    return plus(a, b), minus(a, b)


@device
def split(x: Eight, levels: int) -> Eight:
    """The first one, two or three levels of block 0."""
    a, b, c, d, e, f, g, h = x
    (a, e), (b, f) = _butterfly(a, e), _butterfly(b, f)
    (c, g), (d, h) = _butterfly(c, g), _butterfly(d, h)
    if levels > 1:
        (a, c), (b, d) = _butterfly(a, c), _butterfly(b, d)
        (e, g), (f, h) = _butterfly(e, shifted(g, 48)), _butterfly(f, shifted(h, 48))
    if levels > 2:
        (a, b), (c, d) = _butterfly(a, b), _butterfly(c, shifted(d, 48))
        (e, f), (g, h) = _butterfly(e, shifted(f, 24)), _butterfly(g, times(h, _W6))
    return a, b, c, d, e, f, g, h


@device
def merge(x: Eight, levels: int) -> Eight:
    """The transpose of `split`: the same steps from last to first, each twiddle after its sum."""
    a, b, c, d, e, f, g, h = x
    if levels > 2:
        (a, b), (c, d) = _butterfly(a, b), _butterfly(c, d)
        (e, f), (g, h) = _butterfly(e, f), _butterfly(g, h)
        d, f, h = shifted(d, 48), shifted(f, 24), times(h, _W6)
    if levels > 1:
        (a, c), (b, d) = _butterfly(a, c), _butterfly(b, d)
        (e, g), (f, h) = _butterfly(e, g), _butterfly(f, h)
        g, h = shifted(g, 48), shifted(h, 48)
    (a, e), (b, f) = _butterfly(a, e), _butterfly(b, f)
    (c, g), (d, h) = _butterfly(c, g), _butterfly(d, h)
    return a, b, c, d, e, f, g, h
