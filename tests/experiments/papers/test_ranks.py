from contextlib import AbstractContextManager, ExitStack, suppress
from types import SimpleNamespace

import pytest

from rsa_lab.cluster.errors import ClusterError
from rsa_lab.experiments import EmptyCell, Timed
from rsa_lab.experiments.papers import ranks


def invent_worlds(monkeypatch, cores, run=None, fails=False):
    """Worlds with no processes. Gives the list of their launches (size) and ends (-size)."""
    events = []

    class World(AbstractContextManager):
        def __init__(self, size):
            self.size = size

        def __enter__(self):
            events.append(self.size)
            if fails:
                raise ClusterError("no MPI; install it")
            return self

        def part(self, count):
            assert count <= self.size
            return SimpleNamespace(ranks=count, hosts=1, oversubscribed=count > cores, run=run)

        def __exit__(self, *_):
            events.append(-self.size)

    monkeypatch.setattr(ranks, "World", World)
    return events


def cell(count):
    return ranks.on_ranks(count, lambda part: Timed(part.ranks), bool, among=4)


def test_cells_that_are_held_together_share_one_world_and_can_be_held_again(monkeypatch):
    events = invent_worlds(monkeypatch, cores=4)
    for _ in range(2):
        with ExitStack() as held:
            trials = [held.enter_context(cell(count)) for count in (1, 2, 4)]
            assert [(t.call().result, t.workers) for t in trials] == [(1, 1), (2, 2), (4, 4)]
    assert events == [4, -4, 4, -4]


def test_a_crowded_count_has_a_world_of_its_own_which_an_error_ends_too(monkeypatch):
    events = invent_worlds(monkeypatch, cores=4)
    with suppress(KeyboardInterrupt), cell(2), cell(8) as crowded:
        assert crowded.cores < crowded.workers
        raise KeyboardInterrupt
    assert events == [4, 8, -8, -4]


def test_a_world_that_cannot_start_is_tried_once_for_a_sweep_and_anew_for_the_next(monkeypatch):
    events = invent_worlds(monkeypatch, cores=4, fails=True)
    for _ in range(2):
        with cell(1), cell(2) as trial, pytest.raises(EmptyCell, match=r"^no MPI$"):
            trial.call()
    assert events == [4, 4]
