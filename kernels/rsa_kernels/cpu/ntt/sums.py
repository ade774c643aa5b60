"""Sums of products of transformed numbers, point by point.

Many numbers are stored together as [tile][number][TILE vectors], within REDUCED. All that one tile
needs then lies side by side in the first-level cache, and memory is read once, in order.
"""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.machine.mode import float_kernel
from rsa_kernels.cpu.ntt.field import reduced, times
from rsa_kernels.cpu.ntt.plan import Vectors
from rsa_kernels.cpu.ntt.vector import doubles, run_of

TILE = 4
LONGEST_RUN = 22
"""Adding this many reduced values gives at most 11.1p, which is exact."""


@float_kernel
def store_tiles(tiles: Vectors, index: int, values: Vectors) -> None:
    """Make `values` the number at `index`."""
    target, source, count = run_of(tiles), run_of(values), tiles.shape[1]
    for tile in range(len(tiles)):
        for i in range(TILE):
            target[(tile * count + index) * TILE + i] = reduced(source[tile * TILE + i])


@float_kernel
def add_products(
    sums: Vectors,
    left: Vectors,
    right: Vectors,
    runs: NDArray[np.intp],
    terms: NDArray[np.intp],
    first: int,
    last: int,
) -> None:
    """Compute tiles `first` to `last - 1` of each sum, within REDUCED.

    A run (k, a, start, stop) adds left[a] · Σ right[b], for b in terms[start:stop], to sums[k].
    """
    out, lefts, rights, length = run_of(sums), run_of(left), run_of(right), sums.shape[1]
    for tile in range(first, last):
        for k in range(len(sums)):
            for i in range(TILE):
                out[k * length + tile * TILE + i] = doubles(0.0)
        for run in range(len(runs)):
            s0 = s1 = s2 = s3 = doubles(0.0)
            for b in terms[runs[run, 2] : runs[run, 3]]:
                at = (tile * right.shape[1] + b) * TILE
                s0, s1 = s0 + rights[at], s1 + rights[at + 1]
                s2, s3 = s2 + rights[at + 2], s3 + rights[at + 3]
            at = (tile * left.shape[1] + runs[run, 1]) * TILE
            to = runs[run, 0] * length + tile * TILE
            out[to] = reduced(out[to] + times(s0, lefts[at]))
            out[to + 1] = reduced(out[to + 1] + times(s1, lefts[at + 1]))
            out[to + 2] = reduced(out[to + 2] + times(s2, lefts[at + 2]))
            out[to + 3] = reduced(out[to + 3] + times(s3, lefts[at + 3]))
