"""Spread a loop over threads, in pieces short enough for Ctrl-C to get through.

Numba's `prange` is not used: its OpenMP layer kills a forked child, its workqueue layer aborts
under two callers, and neither can be interrupted. Nor is ThreadPoolExecutor: it takes its locks in
Python code, where Ctrl-C can leave one held. Here each step that a caller shares is one C call.
"""

import os
from _thread import LockType
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

from rsa_kernels.loading import aside, ends_soon, is_loading

T = TypeVar("T")

PIECE_SECONDS = 0.025
SHORTEST_PIECE_SECONDS = 0.0005
BALANCING_ROUNDS = 16
THREAD_WAKE_SECONDS = 0.00015
_MOST_THREADS = 1024

_requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[Thread] = []
_wanted: dict[object, int] = {}
"""How many workers each call under way can use."""
_hiring = Lock()


def in_pieces(
    work: Callable[[int, int], T], count: int, *, threads: int, seconds_each: float
) -> list[T]:
    """The results of work(start, stop) over consecutive pieces of range(count), in order.

    `work` must release the GIL to gain from threads. `seconds_each` is a rough cost of one item:
    it sets the length of a piece, and keeps a job that would not repay a thread off the pool.

    Ctrl-C waits for the pieces that have begun, unless a kernel is being compiled or it is pressed
    twice. One may then end after the call, so `work` must write only to memory made for this call.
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
    waiting, results, process = deque(range(pieces)), {}, os.getpid()
    helpers: list[LockType] = []
    errors: list[BaseException] = []

    def take_pieces() -> None:
        while (piece := _next_of(waiting)) is not None:
            results[piece] = do(piece)

    def help_out() -> None:
        with (running := Lock()):
            helpers.append(running)
            try:
                take_pieces()
            except BaseException as error:
                errors.append(error)
                waiting.clear()
            helpers.remove(running)

    def wait(through_a_load: bool) -> None:
        for running in helpers.copy():
            while running in helpers and (through_a_load or not is_loading()):
                ends_soon(running, process)

    try:
        _wanted[help_out] = threads - 1
        if len(_workers) < sum(_wanted.values()):
            aside(_hire)
        for _ in range(min(threads - 1, len(_workers))):
            _requests.put(help_out)
        take_pieces()
        wait(through_a_load=True)
    finally:  # After an error or Ctrl-C, the others stop at the end of their piece.
        _wanted.pop(help_out, None)
        waiting.clear()
        wait(through_a_load=False)
    if errors:
        raise errors[0]
    return [results[piece] for piece in range(pieces)]


def _next_of(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _hire() -> None:
    """Threads start when the calls under way want more, and then stay: starting one is slow."""
    with _hiring, suppress(RuntimeError):  # No thread can start, as when Python is shutting down.
        while len(_workers) < min(sum(_wanted.values()), _MOST_THREADS):
            worker = Thread(target=_serve, name=f"rsa-lab_{len(_workers)}", daemon=True)
            worker.start()
            _workers.append(worker)


def _serve() -> None:
    while True:
        _requests.get()()


def _forget_workers() -> None:
    """A forked child has none of the threads."""
    global _requests
    _requests = SimpleQueue()
    _workers.clear()
    _wanted.clear()


os.register_at_fork(after_in_child=_forget_workers)
