"""Spread a loop over threads, in pieces short enough for Ctrl-C to get through.

Numba's `prange` is not used: its OpenMP layer kills a forked child, its workqueue layer aborts
under two callers, and neither can be interrupted.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

PIECE_SECONDS = 0.025
SHORTEST_PIECE_SECONDS = 0.001
BALANCING_ROUNDS = 16
THREAD_START_SECONDS = 0.00015


def usable_cpus() -> int:
    """The CPUs that this process may use, which under Slurm are not the whole node's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_ahead(batches: Iterable[T]) -> Iterator[T]:
    """Each batch once the next has been started, so that a GPU computes while Python converts."""
    started = []
    for batch in batches:
        started.append(batch)
        if len(started) > 1:
            yield started.pop(0)
    yield from started


def in_pieces(
    work: Callable[[int, int], T], count: int, *, threads: int, seconds_each: float
) -> list[T]:
    """The results of work(start, stop) over consecutive pieces of range(count), in order.

    `work` must release the GIL to gain from threads. `seconds_each` is a rough cost of one item:
    it sets the length of a piece, and keeps a job that would not repay a thread off the pool.
    """
    seconds = count * seconds_each
    threads = max(1, min(threads, count, int(seconds / THREAD_START_SECONDS)))
    share = seconds / threads
    rounds = 1 + int(share / PIECE_SECONDS)
    if threads > 1:  # With several pieces each, a faster core takes over from a slower one.
        rounds = max(rounds, min(BALANCING_ROUNDS, int(share / SHORTEST_PIECE_SECONDS)))
    pieces = min(count, rounds * threads)
    if pieces <= 1:
        return [work(0, count)] if count else []
    edges = [count * piece // pieces for piece in range(pieces + 1)]
    if threads == 1:
        return list(map(work, edges, edges[1:]))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, edges, edges[1:]))
    finally:
        pool.shutdown(cancel_futures=True)
