"""The tuned transform's tables and memory, and how its kernels are spread over threads."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.ntt import plan
from rsa_kernels.cpu.ntt.blocks import convolve, sweep
from rsa_kernels.cpu.ntt.digits import place_digits
from rsa_kernels.cpu.ntt.field import scale
from rsa_kernels.cpu.ntt.plan import Vectors, as_lanes, empty_vectors, roots_of_unity
from rsa_kernels.cpu.ntt.recombine import Carry, recombine
from rsa_kernels.cpu.ntt.sums import LONGEST_RUN, TILE, add_products, store_tiles
from rsa_kernels.textbook.ntt.carries import add_around
from rsa_lab.arithmetic.host.transform import Limbs, Transform, shared
from rsa_lab.arithmetic.limbs import Rows, load_converters
from rsa_lab.arithmetic.ring import Choices
from rsa_lab.arithmetic.threads import in_pieces

T = TypeVar("T")

_Carries = tuple[tuple[int, Carry], ...]
_NO_FACTOR = empty_vectors(0)
_VECTORS_PER_THREAD = 1 << 16
"""With less to do, starting a thread for each stage of one product costs more than it gains."""


class CpuTransform(Transform[Vectors, Vectors]):
    seconds_per_bit = 2e-10
    wraps = True

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        load_converters()
        self._shape = plan.shape_for(bits)
        self._most_threads = max(1, self._shape.vectors // _VECTORS_PER_THREAD)
        self._tables = _twiddles_in_z(self._shape.levels), _twiddles_in_u()
        digits = 2 * self._shape.vectors
        self._weights = as_lanes([pow(digits * plan.PRODUCT // p, -1, p) for p in plan.PRIMES])

    @staticmethod
    def rounded_up(bits: int) -> int:
        return 2 * plan.DIGIT_BITS * plan.shape_for(bits).vectors

    most_terms = staticmethod(plan.most_terms)

    def keep(self, number: Limbs, threads: int) -> Vectors:
        values = empty_vectors(self._shape.vectors)
        self._convolve(values, number, _NO_FACTOR, threads, back=False)
        return values

    def times_kept(self, number: Limbs, kept: Vectors, threads: int) -> Limbs:
        values = empty_vectors(self._shape.vectors)
        self._convolve(values, number, kept, threads, back=True)
        return self._number(values, threads)

    def multiply(self, a: Limbs, b: Limbs, threads: int) -> Limbs:
        # In one block, the memory is large enough that malloc keeps it for the next product.
        room = empty_vectors(2, self._shape.vectors)
        x, y = room
        if a is b:
            self._convolve(x, a, x, threads, back=True)
        elif min(threads, self._most_threads) == 1:
            self._convolve(y, b, _NO_FACTOR, 1, back=False)
            self._convolve(x, a, y, 1, back=True)
        else:  # Threads that take a factor each have to meet less often.

            def forward(i: int, threads: int) -> None:
                self._convolve(room[i], (a, b)[i], _NO_FACTOR, threads, back=False)

            self.each(forward, 2, self.bits // 3, threads)
            self._convolve(x, None, y, threads, back=True)
        return self._number(x, threads)

    def prepare(self, rows: Rows, threads: int) -> Vectors:
        tiles = empty_vectors(self._shape.vectors // TILE, len(rows), TILE)

        def store(index: int, threads: int) -> None:
            values = empty_vectors(self._shape.vectors)
            self._convolve(values, rows[index], _NO_FACTOR, threads, back=False)
            store_tiles(tiles, index, values)

        self.each(store, len(rows), self.bits // 3, threads)
        return tiles

    def sums_of_products(
        self, left: Vectors, right: Vectors, chosen: Choices, threads: int
    ) -> list[Limbs]:
        runs, terms = _runs(chosen)
        sums = empty_vectors(len(chosen), self._shape.vectors)
        work = partial(add_products, sums, left, right, runs, terms)
        shared(work, len(left), threads, seconds=1e-9 * len(left) * (len(terms) + 8 * len(runs)))

        def finish(k: int, threads: int) -> Limbs:
            self._convolve(sums[k], None, _NO_FACTOR, threads, back=True)
            return self._number(sums[k], threads)

        return self.each(finish, len(sums), self.bits // 2, threads)

    def _convolve(
        self, values: Vectors, number: Limbs | None, factor: Vectors, threads: int, *, back: bool
    ) -> None:
        """Transform `number` into `values`, multiply by `factor`, go back: each step if asked for.

        Threads share the butterflies of the top levels, and below them take whole blocks.
        """
        levels, odd = self._shape
        there, threads = number is not None, min(threads, self._most_threads)
        top = 0 if threads == 1 else 2 if threads in (2, 4) else 4 if threads <= 8 else 6

        def top_level(level: int, backwards: bool) -> None:
            def work(first: int, last: int) -> None:
                sweep(values, self._tables[0], level, first, last, backwards)

            self._share(work, len(values) // 4, threads)

        if number is not None:
            octets = number.view(np.uint8)
            octets.flags.writeable = False  # Or Numba would compile once for each kind.
            self._share(partial(place_digits, values, octets, levels, odd), 1 << levels, threads)
            for level in range(0, top, 2):
                top_level(level, backwards=False)
        self._share(
            partial(convolve, values, factor, self._tables, there, back, top), 1 << top, threads
        )
        if back:
            for level in reversed(range(0, top, 2)):
                top_level(level, backwards=True)

    def _number(self, values: Vectors, threads: int) -> Limbs:
        octets, levels = np.empty(self.bits // 8, np.uint8), self._shape.levels

        def work(first: int, last: int) -> _Carries:
            near, far = recombine(octets, values, self._weights, levels, 8 * first, 8 * last)
            return (8 * last, near), (8 * last + len(values), far)

        for piece in self._share(work, len(values) // 8, threads):
            for digit, (low, middle, high) in piece:
                if low or middle or high:
                    at = digit * plan.DIGIT_BYTES
                    add_around(octets, at, low)
                    add_around(octets, at + 5, middle << 4)  # 2^44 = 256^5·16
                    add_around(octets, at + plan.DIGIT_BYTES, high)
        return octets.view(np.uint32)

    def _share(self, work: Callable[[int, int], T], count: int, threads: int) -> list[T]:
        """One stage of one product, in `count` equal parts."""
        if threads == 1 or self._most_threads == 1:
            return [work(0, count)]
        threads, seconds = min(threads, self._most_threads), self.bits * self.seconds_per_bit / 3
        return in_pieces(work, count, threads=threads, seconds_each=seconds / count)


def _twiddles_in_z(levels: int) -> Vectors:
    """Block j of a level has ζ^(j with its bits reversed), times in the high lanes a root of -1."""
    table = empty_vectors(1 << levels)
    steps = [as_lanes(roots_of_unity(4 << bit)) for bit in range(levels)]
    for level in range(levels):
        row = table[1 << level : 2 << level]
        row[0] = (1.0,) * 4 + steps[level][4:]
        for bit in range(level):
            scale(row[1 << bit : 2 << bit], row[: 1 << bit], steps[bit])
    return table


def _twiddles_in_u() -> Vectors:
    """w and w² for each of up to nine blocks: w = ζ^(j with its two ternary digits reversed)."""
    table = empty_vectors(18)
    exponents = [power * (j % 3 * 3 + j // 3) for j in range(9) for power in (1, 2)]
    table[:] = [as_lanes(roots_of_unity(27, exponent)) for exponent in exponents]
    return table


def _runs(chosen: Choices) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The chosen terms as `add_products` takes them: in runs that share a sum and a left factor."""
    sums, rows, terms = np.nonzero(chosen)
    starts = np.flatnonzero((chosen.cumsum(axis=2)[chosen] - 1) % LONGEST_RUN == 0)
    stops = np.append(starts, len(terms))[1:]
    return np.column_stack([sums[starts], rows[starts], starts, stops]), terms.copy()
