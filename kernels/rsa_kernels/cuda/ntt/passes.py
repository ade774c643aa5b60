"""The transform of N = 2^levels points, in passes over up to nine bits of a point's index.

In a pass, each block copies a tile into shared memory, works through it in rounds of three levels,
and copies it back. `forward` leaves the points in bit-reversed order, and `backward` is its
transpose, so nothing is ever reordered and one table of twiddles serves both. A transform applied
twice gives N·x[-i], so `forward` reads digit -i into point i, and `backward` divides by N.
"""

from typing import NamedTuple

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.intrinsics import LongPointer, Word, device
from rsa_kernels.cuda.ntt.butterflies import Eight, merge, split, twiddle_place, twisted
from rsa_kernels.cuda.ntt.field import P, times
from rsa_kernels.cuda.ntt.numbers import Numbers, digit_at, number_start, remainder
from rsa_kernels.cuda.ntt.plan import BLOCK, TILE, TILE_LEVELS


class Pass(NamedTuple):
    """It transforms bits [low, high) of the index, in a batch of transforms that lie end to end."""

    points: LongPointer
    twiddles: LongPointer
    levels: int
    low: int
    high: int


class _Tile(NamedTuple):
    """A block's points. Those in one run of 2^run are neighbours; the runs are 2^low apart."""

    item: int
    first: int
    run: int
    low: int
    top: int
    """The pass transforms bits [run, top) of a place in the tile."""


@device
def _my_tile(job: Pass) -> _Tile:
    depth, tiles = job.high - job.low, job.levels - TILE_LEVELS
    run = TILE_LEVELS - depth if job.low else 0
    number, across = cuda.blockIdx.x & (1 << tiles) - 1, job.low - run
    first = (number >> across << across + TILE_LEVELS) + ((number & (1 << across) - 1) << run)
    return _Tile(cuda.blockIdx.x >> tiles, first, run, job.low, run + depth)


@device
def _index(tile: _Tile, place: int) -> Word:
    """Which point of its transform has that place in the tile."""
    run, within = place >> tile.run, place & (1 << tile.run) - 1
    return int64(uint32(tile.first + (run << tile.low) + within))


@device
def _slot(place: int) -> Word:
    """A place's address in shared memory, shuffled so that no round has a bank conflict."""
    return uint32(place ^ (place >> 3 & 15))


@device
def _my_eight(bit: int) -> Word:
    """The first of this thread's eight places, which differ in bits [bit, bit + 3)."""
    thread = cuda.threadIdx.x
    return int64(uint32(8 * thread - 7 * (thread & (1 << bit) - 1)))


@device
def _load(shared: LongPointer, first: int, step: int) -> Eight:
    return (
        shared[_slot(first)],
        shared[_slot(first + step)],
        shared[_slot(first + 2 * step)],
        shared[_slot(first + 3 * step)],
        shared[_slot(first + 4 * step)],
        shared[_slot(first + 5 * step)],
        shared[_slot(first + 6 * step)],
        shared[_slot(first + 7 * step)],
    )


@device
def _store(shared: LongPointer, first: int, step: int, x: Eight) -> None:
    shared[_slot(first)], shared[_slot(first + step)] = x[0], x[1]
    shared[_slot(first + 2 * step)], shared[_slot(first + 3 * step)] = x[2], x[3]
    shared[_slot(first + 4 * step)], shared[_slot(first + 5 * step)] = x[4], x[5]
    shared[_slot(first + 6 * step)], shared[_slot(first + 7 * step)] = x[6], x[7]


@device
def _round(tile: _Tile, bottom: int) -> tuple[int, int, int, int]:
    """This thread's first place, its step, its block and the levels, for a round from `bottom` up.

    Only a transform's top round may have under three levels. It still holds eight points.
    """
    bit = min(bottom, tile.top - 3)
    first = _my_eight(bit)
    block = _index(tile, first) >> bit - tile.run + tile.low + 3
    return first, 1 << bit, block, min(3, tile.top - bottom)


@device
def _read_in(job: Pass, tile: _Tile, shared: LongPointer) -> None:
    for k in range(8):
        place = cuda.threadIdx.x + k * BLOCK
        shared[_slot(place)] = job.points[(tile.item << job.levels) + _index(tile, place)]


@device
def _write_back(job: Pass, tile: _Tile, shared: LongPointer) -> None:
    cuda.syncthreads()
    for k in range(8):
        place = cuda.threadIdx.x + k * BLOCK
        job.points[(tile.item << job.levels) + _index(tile, place)] = shared[_slot(place)]


def forward(job: Pass, numbers: Numbers, width: int) -> None:
    """One pass, from high bits to low. The first takes its points from the digits of `numbers`."""
    shared, tile = cuda.shared.array(TILE, uint64), _my_tile(job)
    if job.high == job.levels:
        start = number_start(numbers, tile.item)
        for k in range(8):
            place = cuda.threadIdx.x + k * BLOCK
            digit = -_index(tile, place) & (1 << job.levels) - 1
            shared[_slot(place)] = digit_at(numbers, start, digit, width)
    else:
        _read_in(job, tile, shared)
    bottom = tile.run + 6
    while bottom >= tile.run:
        if bottom < tile.top:
            first, step, block, levels = _round(tile, bottom)
            cuda.syncthreads()
            x = twisted(_load(shared, first, step), job.twiddles, block)
            _store(shared, first, step, split(x, levels))
        bottom -= 3
    _write_back(job, tile, shared)


def backward(job: Pass, factors: LongPointer, factor_count: int) -> None:
    """One pass, from low bits to high. The first multiplies by `factors`, if there are any."""
    shared, tile = cuda.shared.array(TILE, uint64), _my_tile(job)
    _read_in(job, tile, shared)
    if job.low == 0:
        scale = P - (P >> uint64(job.levels))  # 1/N, since N divides P - 1.
        start = (remainder(tile.item, max(1, factor_count)) << job.levels) + tile.first
        for k in range(8):
            place = cuda.threadIdx.x + k * BLOCK
            point = times(shared[_slot(place)], scale)
            shared[_slot(place)] = times(point, factors[start + place]) if factor_count else point
    bottom = tile.run
    while bottom < tile.top:
        first, step, block, levels = _round(tile, bottom)
        cuda.syncthreads()
        x = merge(_load(shared, first, step), levels)
        _store(shared, first, step, twisted(x, job.twiddles, block))
        bottom += 3
    _write_back(job, tile, shared)


def fill_twiddles(twiddles: LongPointer, levels: int, root: LongPointer) -> None:
    """The table, given a root of unity of order N. A thread takes one block."""
    block, power, twiddle = cuda.grid(1), root[0], uint64(1)
    for bit in range(levels - 4, -1, -1):
        if block >> bit & 1:
            twiddle = times(twiddle, power)
        power = times(power, power)
    power = uint64(1)
    for k in range(8):
        twiddles[twiddle_place(block, k)] = power
        power = times(power, twiddle)
