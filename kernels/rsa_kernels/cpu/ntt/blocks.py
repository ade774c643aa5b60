"""The order of the butterflies: depth first, so that a block is finished while it is in cache."""

from rsa_kernels.cpu.machine.mode import float_kernel
from rsa_kernels.cpu.ntt.butterflies import (
    merge_2,
    merge_3,
    merge_4,
    split_in_2,
    split_in_3,
    split_in_4,
)
from rsa_kernels.cpu.ntt.field import times
from rsa_kernels.cpu.ntt.plan import Vectors
from rsa_kernels.cpu.ntt.vector import Run, run_of
from rsa_kernels.jit import subroutine

LEAF_VECTORS = 384
"""A block of at most this many fits the first-level cache, and is done level by level."""


@float_kernel
def sweep(
    values: Vectors, roots: Vectors, level: int, first: int, last: int, backwards: bool
) -> None:
    """Butterflies `first` to `last - 1` of the step from `level` to `level + 2`, or back."""
    x, factors, gap = run_of(values), run_of(roots), len(values) >> level + 2
    block = first // gap
    while first < last:
        stop, skipped = min(last, (block + 1) * gap), 3 * block * gap
        if backwards:
            merge_4(x, skipped + first, skipped + stop, gap, factors, (1 << level) + block)
        else:
            split_in_4(x, skipped + first, skipped + stop, gap, factors, (1 << level) + block)
        first, block = stop, block + 1


@subroutine
def _sweep_in_2(x: Run, roots: Run, block: int, odd: int, span: range, backwards: bool) -> None:
    """The last level in z, where their number is odd."""
    for start in range(span.start, span.stop, 2 * odd):
        if backwards:
            merge_2(x, start, odd, roots, block)
        else:
            split_in_2(x, start, odd, roots, block)
        block += 1


@subroutine
def _sweeps_in_3(x: Run, roots: Run, odd: int, span: range, backwards: bool) -> None:
    """The whole transform in u, of each run of `odd` vectors."""
    gap = 1 if backwards else odd // 3
    while 0 < gap < odd:
        block, blocks = 0, odd // (3 * gap)
        for start in range(span.start, span.stop, 3 * gap):
            if backwards:
                merge_3(x, start, gap, roots, block)
            else:
                split_in_3(x, start, gap, roots, block)
            block = 0 if block + 1 == blocks else block + 1
        gap = 3 * gap if backwards else gap // 3


@float_kernel
def convolve(
    values: Vectors,
    factor: Vectors,
    tables: tuple[Vectors, Vectors],
    there: bool,
    back: bool,
    top: int,
    first: int,
    last: int,
) -> None:
    """Work on blocks `first` to `last - 1` of the even level `top`.

    If `there`, finish their transform. Multiply them by `factor`, unless that is empty. If `back`,
    return them to level `top`. `tables` holds the twiddle factors in z and in u.
    """
    (roots, thirds), x, y = tables, run_of(values), run_of(factor)
    odd, levels = len(values) // len(roots), 0
    while 1 << levels < len(roots):
        levels += 1
    leaf_level = top
    while len(values) >> leaf_level > LEAF_VECTORS:
        leaf_level += 2
    size = len(values) >> leaf_level
    for leaf in range(first << leaf_level - top, last << leaf_level - top):
        start, stop = leaf * size, (leaf + 1) * size
        pair = (len(roots) + (leaf << levels - leaf_level)) // 2
        # A block larger than a leaf is split before its first leaf, and merged after its last.
        if there:
            for level in range(top, levels - 1, 2):
                leaves = 1 << max(0, leaf_level - level)
                if leaf & leaves - 1 == 0:
                    sweep(values, roots, level, start // 4, (start + leaves * size) // 4, not there)
            if levels % 2:
                _sweep_in_2(x, run_of(roots), pair, odd, range(start, stop), not there)
            _sweeps_in_3(x, run_of(thirds), odd, range(start, stop), not there)
        if len(factor):
            for i in range(start, stop):
                x[i] = times(x[i], y[i])  # 2.25p times 2.25p gives 1.85p.
        if back:
            _sweeps_in_3(x, run_of(thirds), odd, range(start, stop), back)
            if levels % 2:
                _sweep_in_2(x, run_of(roots), pair, odd, range(start, stop), back)
            for level in range(levels // 2 * 2 - 2, top - 1, -2):
                leaves = 1 << max(0, leaf_level - level)
                if leaf + 1 & leaves - 1 == 0:
                    sweep(values, roots, level, (stop - leaves * size) // 4, stop // 4, back)
