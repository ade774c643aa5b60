"""The ranks of a world, seen from one of them. Rank 0 is the master."""

import os
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from mpi4py import MPI

T = TypeVar("T")

SPIN_SECONDS = 0.002
LONGEST_SLEEP_SECONDS = 0.05


class Phases(NamedTuple):
    """Seconds on the master's clock. `gather` includes the wait for any slower rank."""

    scatter: float
    compute: float
    gather: float


@dataclass(frozen=True)
class Team:
    """Every rank must call the same methods in the same order.

    MPI's blocking calls spin, and starve the ranks that have work where cores are shared. These
    poll instead: without a pause where each rank has a core, and otherwise with growing sleeps.
    """

    comm: "MPI.Intracomm"
    threads: int
    """This rank's share of its host's CPUs."""
    crowded: bool
    """Whether this host has more ranks than CPUs."""
    progress: Callable[[int], object]

    @property
    def rank(self) -> int:
        return self.comm.rank

    @property
    def size(self) -> int:
        return self.comm.size

    def share(
        self, function: Callable[[bytes], bytes], data: bytes, width: int
    ) -> tuple[bytes, Phases]:
        """function(data), with the master's data cut into a part for each rank.

        Cuts fall at multiples of `width` bytes. Only the master gets the result.
        """
        blocks, view = -(-len(data) // width), memoryview(data)
        cuts = [blocks * rank // self.size * width for rank in range(self.size + 1)]
        start = time.perf_counter()
        part = self._scatter([view[left:right] for left, right in pairwise(cuts)])
        scattered = time.perf_counter()
        result = function(part)
        computed = time.perf_counter()
        whole = b"".join(self._gather(result))
        return whole, Phases(
            scattered - start, computed - scattered, time.perf_counter() - computed
        )

    def map(
        self, function: Callable[..., T], arguments: Sequence[Sequence[Any]]
    ) -> tuple[list[T], float]:
        """On the master: function(*arguments[i]) from each rank i, and the seconds it all took."""
        self.barrier()
        start = time.perf_counter()
        parts = [] if self.rank else list(map(pickle.dumps, arguments))
        result = function(*pickle.loads(self._scatter(parts)))
        results = list(map(pickle.loads, self._gather(pickle.dumps(result))))
        return results, time.perf_counter() - start

    def broadcast(self, value: T, *, idle: bool = False) -> T:
        """The master's value, on every rank. If `idle`, the others sleep until it comes."""
        if idle and self.rank:
            _poll(lambda: self.comm.Iprobe(0), patient=True)
        result: T = pickle.loads(self._scatter([pickle.dumps(value)] * self.size))
        return result

    def allgather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.broadcast(list(map(pickle.loads, self._gather(pickle.dumps(value)))))

    def barrier(self) -> None:
        self._finish([self.comm.Ibarrier()])

    def _scatter(self, parts: Sequence[bytes | memoryview]) -> bytes:
        if self.rank:
            return bytes(self._receive(0))
        self._finish([self.comm.Isend(parts[rank], rank) for rank in range(1, self.size)])
        return bytes(parts[0])

    def _gather(self, result: bytes) -> list[bytes | bytearray]:
        if self.rank:
            self._finish([self.comm.Isend(result, 0)])
            return []
        return [result, *map(self._receive, range(1, self.size))]

    def _receive(self, source: int) -> bytearray:
        from mpi4py import MPI  # Only ranks get here.

        status = MPI.Status()
        _poll(lambda: self.comm.Iprobe(source, status=status), self.crowded)
        buffer = bytearray(status.count)
        self._finish([self.comm.Irecv(buffer, source)])
        return buffer

    def _finish(self, requests: Sequence["MPI.Request"]) -> None:
        for request in requests:
            _poll(request.Test, self.crowded)


def _poll(done: Callable[[], bool], patient: bool) -> None:
    """Wait until done(). A patient wait soon sleeps, and so is up to a twentieth longer."""
    start = time.perf_counter()
    while not done():
        waited = time.perf_counter() - start
        if patient and waited > SPIN_SECONDS:
            time.sleep(min(waited / 20, LONGEST_SLEEP_SECONDS))
        else:
            os.sched_yield()
