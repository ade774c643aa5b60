"""Cells that are timed on MPI ranks, and stay empty where those cannot start."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.cluster.world import Part, World
from rsa_lab.experiments.measure.timing import EmptyCell, Timed, Trial

_worlds: dict[int, tuple[World | str, ExitStack]] = {}
"""By size: each world that some cell holds, or why it did not start; and what ends it."""
_holders: Counter[int] = Counter()


@contextmanager
def on_ranks(
    ranks: int,
    call: Callable[[Part], Timed],
    check: Callable[[Any], bool],
    *,
    among: int = 1,
    warm_up: Callable[[Part], object] | None = None,
) -> Iterator[Trial]:
    """A trial of `call` on the first `ranks` ranks of a world that has `among` at least.

    Cells that are held together share the world, so their rank counts take turns with no launch
    between them. The ranks end when the last of those cells is let go.
    """
    with _shared_world(max(ranks, among)) as world:
        if isinstance(world, str):  # The cell is held all the same, so no other tries to launch.
            yield Trial(partial(_leave_empty, world), check)
            return
        part = world.part(ranks)
        # Across hosts, only the ranks know whether each has a core.
        cores = ranks - 1 if part.oversubscribed else ranks if part.hosts > 1 else None
        warm = partial(warm_up, part) if warm_up else None
        yield Trial(partial(call, part), check, warm, workers=ranks, cores=cores)


@contextmanager
def empty_without_ranks() -> Iterator[None]:
    """Turn a failure to start into the cell's reason. A rank that fails later is still an error."""
    try:
        yield
    except RankFailed:
        raise
    except ClusterError as error:
        raise EmptyCell(str(error).partition("; ")[0]) from None


@contextmanager
def _shared_world(size: int) -> Iterator[World | str]:
    if size not in _worlds:
        running = ExitStack()
        try:
            with empty_without_ranks():
                _worlds[size] = running.enter_context(World(size)), running
        except EmptyCell as reason:
            _worlds[size] = str(reason), running
    _holders[size] += 1
    try:
        yield _worlds[size][0]
    finally:
        _holders[size] -= 1
        if not _holders[size]:
            _worlds.pop(size)[1].close()


def _leave_empty(reason: str) -> NoReturn:
    raise EmptyCell(reason)
