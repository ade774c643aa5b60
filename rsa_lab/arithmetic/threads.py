"""Spread a loop over threads, in pieces short enough for Ctrl-C to get through.

Numba's `prange` is not used: its OpenMP layer kills a forked child, its workqueue layer aborts
under two callers, and neither can be interrupted.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")

PIECE_SECONDS = 0.025
SHORTEST_PIECE_SECONDS = 0.0005
BALANCING_ROUNDS = 16
THREAD_WAKE_SECONDS = 0.00015
_MOST_THREADS = 1024


def in_pieces(
    work: Callable[[int, int], T], count: int, *, threads: int, seconds_each: float
) -> list[T]:
    """The results of work(start, stop) over consecutive pieces of range(count), in order.

    `work` must release the GIL to gain from threads. `seconds_each` is a rough cost of one item:
    it sets the length of a piece, and keeps a job that would not repay a thread off the pool.
    """
    seconds = count * seconds_each
    if seconds < 2 * THREAD_WAKE_SECONDS:
        return [work(0, count)] if count else []
    threads = min(threads, count, int(seconds / THREAD_WAKE_SECONDS))
    share = seconds / threads
    rounds = 1 + int(share / PIECE_SECONDS)
    if threads > 1:  # With several pieces each, a faster core takes over from a slower one.
        rounds = max(rounds, min(BALANCING_ROUNDS, int(share / SHORTEST_PIECE_SECONDS)))
    pieces = min(count, rounds * threads)
    edges = [count * piece // pieces for piece in range(pieces + 1)]
    if threads == 1:
        return list(map(work, edges, edges[1:]))
    return _shared_out(lambda piece: work(edges[piece], edges[piece + 1]), pieces, threads)


def _shared_out(do: Callable[[int], T], pieces: int, threads: int) -> list[T]:
    """The caller takes pieces too, so it never waits for a thread that has yet to wake."""
    waiting, results = deque(range(pieces)), {}

    def take_pieces() -> None:
        try:
            while (piece := _next_of(waiting)) is not None:
                results[piece] = do(piece)
        finally:  # After an error or Ctrl-C, the others stop at the end of their piece.
            waiting.clear()

    others = []
    try:
        with suppress(RuntimeError):  # No thread can start, as when Python is shutting down.
            for _ in range(threads - 1):
                others.append(_pool().submit(take_pieces))
        take_pieces()
    finally:
        waiting.clear()
        for other in others:
            if not other.cancel():
                other.result()
    return [results[piece] for piece in range(pieces)]


def _next_of(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _pool() -> ThreadPoolExecutor:
    """Threads start when none is idle, and then stay: starting one costs a short job its gain."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="rsa-lab")


os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of the threads.
