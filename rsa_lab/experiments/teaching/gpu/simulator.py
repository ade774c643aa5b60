"""Runs a CUDA kernel on the CPU, with the `cuda` module of Numba's simulator and shuffles added.

Numba's own launcher lets a block's threads run loose, and so cannot tell one that is late from one
that will never come. Here they take turns, each as far as its next shuffle, vote or barrier.
"""

import inspect
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from queue import SimpleQueue
from types import FrameType, SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np

from rsa_lab.experiments.teaching.gpu.memory import Memory
from rsa_lab.experiments.teaching.gpu.plain import MARK, as_plain_python
from rsa_lab.experiments.teaching.gpu.traces import WARP, Trace
from rsa_lab.experiments.teaching.gpu.words import Word, word_type

MOST_LINES = 100_000
"""For one thread. A product of 1024 bits takes about a tenth of that."""
_INT32 = word_type("int32")


class KernelError(RuntimeError):
    """On a card the kernel would hang, or its result would be undefined."""


class _Meeting(NamedTuple):
    kind: str
    party: Sequence[int]
    lines: tuple[tuple[str, int], ...]
    """The calls that led to it, the kernel's own first."""


class _Thread(threading.Thread):
    def __init__(self, work: Callable[[], Any], trace: Trace, block: int, rank: int, number: int):
        super().__init__(daemon=True)
        self.blockIdx, self.threadIdx = (SimpleNamespace(x=x, y=0, z=0) for x in (block, rank))
        self.thread_id, self.number, self._work, self._trace = rank, number, work, trace
        self.meeting: _Meeting | None = None
        self.error: BaseException | None = None
        self.message: Any = None
        """What it brings to a meeting, and then what all have brought. None tells it to give up."""
        self._go, self._paused, self._lines = SimpleQueue[None](), SimpleQueue[None](), 0

    def take_turn(self) -> None:
        if self.ident:
            self._go.put(None)
        else:
            self.start()
        self._paused.get()
        if self.error:
            raise self.error

    def abandon(self) -> None:
        self.message, self._lines = None, MOST_LINES
        self._go.put(None)
        if self.ident:
            self.join()

    def run(self) -> None:
        sys.settrace(lambda frame, *_: self._count if MARK in frame.f_globals else None)
        try:
            self._trace.returned = self._work()
        except BaseException as error:
            if isinstance(error, IndexError):
                error.args = (f"in thread {self.thread_id} of block {self.blockIdx.x}, {error}",)
            self.error = error
        self.meeting = None
        self._paused.put(None)

    def _count(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            self._trace.lines[self.number][frame.f_code.co_name, frame.f_lineno] += 1
            self._lines += 1
            if self._lines > MOST_LINES:
                raise KernelError(f"a thread ran {MOST_LINES:,} lines. Is a loop endless?")
        return self._count

    def meet(self, kind: str, party: Sequence[int], value: Any) -> dict[int, Any]:
        """Wait for the others of the party, and learn what each has brought."""
        frame, lines = inspect.currentframe(), []
        while frame := frame and frame.f_back:
            lines += [(frame.f_code.co_name, frame.f_lineno)] * (MARK in frame.f_globals)
        self.meeting, self.message = _Meeting(kind, party, tuple(reversed(lines))), value
        self._paused.put(None)
        self._go.get()
        if self.message is None:
            raise SystemExit
        return dict(self.message)


def _me() -> _Thread:
    return cast(_Thread, threading.current_thread())


def trace(kernel: Callable[..., Any], blocks: int, threads: int, *arguments: Any) -> Trace:
    """Do what kernel[blocks, threads](*arguments) would, on arrays of integers, and watch it."""
    names = inspect.signature(getattr(kernel, "py_func", kernel)).bind(*arguments).arguments
    found, stride = Trace(list(names)), -(-threads // WARP) * WARP

    def memory(name: str, space: str, words: Any) -> Memory:
        return Memory(name, space, words, lambda *access: found.note(_me().number, *access))

    def given(name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return memory(name, "global", value)
        return word_type(np.asarray(value).dtype.name)(value)

    values = list(map(given, names, arguments))
    for block in range(blocks):
        plain = as_plain_python(kernel, _cuda(blocks, threads, memory))
        team = [
            _Thread(lambda: plain(*values), found, block, rank, block * stride + rank)  # noqa: B023
            for rank in range(threads)
        ]
        try:
            _run_block(team, found)
        finally:
            for thread in team:
                thread.abandon()
    return found


def _run_block(team: list[_Thread], found: Trace) -> None:
    ready = team
    while ready:
        for thread in ready:
            thread.take_turn()
        ready = []
        for meeting in dict.fromkeys(thread.meeting for thread in team if thread.meeting):
            party = [team[rank] for rank in meeting.party]
            if all(thread.meeting == meeting for thread in party):
                brought = {thread.thread_id % WARP: thread.message for thread in party}
                for thread in party:
                    thread.message = brought
                ready += party
                found.shuffles += meeting.kind != "barrier"
    for meeting in (thread.meeting for thread in team if thread.meeting):
        absent = next(team[rank] for rank in meeting.party if team[rank].meeting != meeting)
        came = sum(thread.meeting == meeting for thread in team)
        instead = f"waits at {_place(absent.meeting)}" if absent.meeting else "has finished"
        raise KernelError(
            f"only {came} of {len(meeting.party)} threads came to {_place(meeting)}. "
            f"Thread {absent.thread_id} {instead}. All must come, or a card may hang."
        )


def _place(meeting: _Meeting) -> str:
    return "the {} in {}, line {}".format(meeting.kind, *meeting.lines[0])


def _cuda(blocks: int, threads: int, memory: Callable[[str, str, Any], Memory]) -> object:
    """The module as one block sees it."""
    from numba.cuda.simulator.kernelapi import FakeCUDAModule

    shared: dict[Hashable, Memory] = {}

    def fresh(space: str, shape: Any, dtype: type[Word]) -> Memory:
        return memory(f"the {space} array", space, np.full(shape, 0xDEAD).astype(dtype.dtype))

    def shared_array(shape: Any, dtype: type[Word]) -> Memory:
        caller = sys._getframe(1)
        return shared.setdefault((caller.f_code, caller.f_lasti), fresh("shared", shape, dtype))

    def in_warp(kind: str, mask: int, value: Any) -> dict[int, Any]:
        first = _me().thread_id // WARP * WARP
        lanes: Iterable[int] = range(min(WARP, threads - first))
        party = tuple(first + lane for lane in lanes if mask & 1 << lane)
        if _me().thread_id not in party:
            raise KernelError(f"lane {_me().thread_id % WARP} is not in the mask of its own {kind}")
        return _me().meet(kind, party, value)

    def shuffle(source: Callable[[int, int], int]) -> Any:
        def call(mask: int, value: Any, operand: int) -> Any:
            if getattr(value, "least", None) == 0:
                raise TypeError(f"a shuffle takes an int32 or an int64, not a {value.dtype}")
            lane, brought = _me().thread_id % WARP, in_warp("shuffle", mask, value)
            other = source(lane, operand % WARP)
            return brought.get(other, _INT32(0xDEAD)) if 0 <= other < WARP else value

        return staticmethod(call)

    class Cuda(FakeCUDAModule):  # type: ignore[misc]
        local = SimpleNamespace(array=lambda shape, dtype: fresh("local", shape, dtype))
        shared = SimpleNamespace(array=shared_array)
        shfl_sync = shuffle(lambda _, source: source)
        shfl_up_sync = shuffle(lambda lane, delta: lane - delta)
        shfl_down_sync = shuffle(lambda lane, delta: lane + delta)
        shfl_xor_sync = shuffle(lambda lane, bits: lane ^ bits)

        def ballot_sync(self, mask: int, condition: bool) -> Word:
            votes = in_warp("vote", mask, bool(condition))
            return _INT32(sum(vote << lane for lane, vote in votes.items()))

        def syncwarp(self, mask: int = -1) -> None:
            in_warp("barrier", mask, True)

        def syncthreads(self) -> None:
            _me().meet("barrier", range(threads), True)

    return Cuda((blocks, 1, 1), (threads, 1, 1), 0)
