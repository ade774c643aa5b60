"""A world of MPI ranks, seen from the process that launches it.

That process must never import mpi4py.MPI: it would become a world of one, and confuse the launcher.
"""

import pickle
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import psutil

from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.cluster import launcher, messages
from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.cluster.seats import Seat
from rsa_lab.cluster.start import Start
from rsa_lab.cluster.team import Team

P = ParamSpec("P")
T = TypeVar("T")

_TICK_SECONDS = 0.1
PIECE_BYTES = 30_000
"""MPICH's launcher gives up if it must buffer 64 KB of input, so each piece awaits its receipt."""


class Part:
    """The first `ranks` ranks of a world, which run tasks as if there were no others.

    So rank counts can take turns, with no launch between them.
    """

    def __init__(self, world: "World", ranks: int) -> None:
        self._world, self.ranks = world, ranks

    @property
    def hosts(self) -> int:
        return len({seat.host for seat in self._world._seats[: self.ranks]})

    @property
    def oversubscribed(self) -> bool:
        """Whether some host has more of these ranks than CPUs."""
        seats = self._world._seats[: self.ranks]
        return any(seat.is_crowded(seats) for seat in set(seats))

    def run(self, task: Callable[Concatenate[Team, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call task(team, ...) on every rank, and return the master's result.

        The task must be a module's function. Every rank gets a copy of its arguments, so bulk
        data is better read or made by the master.
        """
        result: T = self.follow(None, task, *args, **kwargs)
        return result

    def follow(
        self,
        progress: Callable[[int], object] | None,
        task: Callable[..., Any],
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """`run`, with what the task gives to `team.progress` passed on to `progress`."""
        return self._world._ask(self.ranks, pickle.dumps((task, args, kwargs)), progress)

    def map(
        self, function: Callable[..., T], arguments: Sequence[Sequence[Any]]
    ) -> tuple[list[T], float]:
        """function(*arguments[i]) on rank i, and the seconds from scatter to gather."""
        if len(arguments) != self.ranks:
            raise ValueError(f"{self.ranks} ranks need as many arguments, not {len(arguments)}")
        return self.run(Team.map, function, arguments)


class World(Part):
    """`ranks` processes that run one task after another, and sleep in between.

    Use it in a `with` block. Any failure ends every rank before it is raised. The ranks also end
    by themselves if this process dies.
    """

    library: str
    """The MPI implementation and its version."""
    _seats: list[Seat]

    def __init__(self, ranks: int) -> None:
        super().__init__(self, as_integer(ranks, "ranks"))
        if self.ranks < 1:
            raise ValueError(f"ranks must be at least 1, not {ranks}")
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._family: set[psutil.Process] = set()
        self._start: Start | None = Start(self.ranks)

    def __enter__(self) -> Self:
        self._log = tempfile.TemporaryFile()
        self._launcher = launcher.launch(self.ranks, self._log)
        try:
            threading.Thread(target=self._listen, daemon=True).start()
            self.library, self._seats = self._reply(None)
            self._family = launcher.descendants(self._launcher)
        except BaseException:
            self._end()
            raise
        self._start = None
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None and self._launcher.poll() is None:
                self._send(messages.encode((self.ranks, b"", True)))
                with suppress(subprocess.TimeoutExpired):
                    self._launcher.wait(10 + self.ranks)
        finally:
            self._end()

    def part(self, ranks: int) -> Part:
        """The first `ranks` ranks. The others sleep through its tasks."""
        if not 1 <= (ranks := as_integer(ranks, "ranks")) <= self.ranks:
            raise ValueError(f"ranks must be from 1 to this world's {self.ranks}, not {ranks}")
        return Part(self, ranks)

    def _ask(self, ranks: int, request: bytes, progress: Callable[[int], object] | None) -> Any:
        try:
            for start in range(0, len(request), PIECE_BYTES):
                end = start + PIECE_BYTES
                self._send(messages.encode((ranks, request[start:end], end >= len(request))))
                reply = self._reply(progress)
            return reply
        except BaseException:
            self._end()
            raise

    def _send(self, line: bytes) -> None:
        assert self._launcher.stdin
        if self._launcher.stdin.closed:
            raise ClusterError("this world has ended; start another")
        with suppress(BrokenPipeError):  # The launcher has died, and the reply will say how.
            self._launcher.stdin.write(line)
            self._launcher.stdin.flush()

    def _listen(self) -> None:
        assert self._launcher.stdout
        with self._launcher.stdout as output:
            for line in output:
                self._lines.put(line)

    def _reply(self, progress: Callable[[int], object] | None) -> Any:
        chatter = b""
        while True:
            ended = self._launcher.poll() is not None
            try:
                line = self._lines.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                if ended:
                    raise self._death(chatter) from None
                if self._start and (complaint := self._start.waited(_TICK_SECONDS)):
                    raise self._error(ClusterError, complaint, chatter) from None
                continue
            if self._start and self._start.heard(line):
                continue
            match messages.decode(line):
                case ("result", value):
                    return value
                case ("progress", amount) if progress:
                    progress(amount)
                case ("refused", reason):
                    raise ClusterError(reason)
                case ("raised", summary, trace, cause):
                    failure = RankFailed(summary)
                    failure.add_note(trace)
                    raise failure from cause
                case None:
                    chatter = chatter[-4000:] + line

    def _death(self, chatter: bytes) -> ClusterError:
        """The error for a launcher that has ended."""
        ended = f"the launcher ended with status {self._launcher.returncode}"
        if self._start:
            return self._error(ClusterError, f"the ranks did not start; {ended}", chatter)
        complaint = f"a rank was killed or stopped, perhaps for want of memory; {ended}"
        return self._error(RankFailed, complaint, chatter)

    def _error(self, kind: type[ClusterError], complaint: str, chatter: bytes) -> ClusterError:
        """The complaint, with the most telling line of the launcher's output."""
        self._log.seek(0)
        output = (self._log.read() + chatter).decode(errors="replace")
        lines = [words for line in output.splitlines() if (words := line.strip("=-* \t"))]
        telling = [line for line in lines if "signal" in line.lower() or "error: " in line.lower()]
        error = kind("; it said: ".join([complaint, *(telling or lines)[:1]]))
        error.add_note(output[-4000:])
        return error

    def _end(self) -> None:
        assert self._launcher.stdin
        launcher.end(self._launcher, self._family, grace=2 if self._start else 5)
        with suppress(BrokenPipeError):
            self._launcher.stdin.close()
        self._log.close()


@cache
def describe_mpi() -> str:
    """The MPI in use, once two ranks have really started on it; else ClusterError."""
    with World(2) as world:
        return f"{world.library} through {Path(launcher.find_launcher()[0]).name}"
