"""The control job, and the drift that is read from its times."""

import itertools
from types import SimpleNamespace

import pytest

from rsa_lab.experiments import Trial
from rsa_lab.experiments.measure import control
from rsa_lab.experiments.measure.control import drift_of
from rsa_lab.experiments.measure.timing import Host
from rsa_lab.experiments.start import start_run_on
from tests.experiments.toy import absent, taking


@pytest.mark.parametrize(
    ("seconds", "drift"),
    [([1.0] * 20 + [1.4] * 20, 0.4), ([1.0, 1.4] * 20, 0.07), ([1.0] * 40, 0), ([1.0, 2.0], 0.73)],
    ids=["a lasting change", "flicker", "steady", "two timings"],
)
def test_drift_is_a_change_of_speed_that_lasts(seconds, drift):
    assert drift_of(seconds) == pytest.approx(drift, abs=0.01)


class Counting(Host):
    """Each reading of its clock is a second later. It notes the controls that it is asked for."""

    def __init__(self, times=(1.0,)):
        super().__init__(4, 4)
        self.times, self.ticks, self.asked = itertools.cycle(times), itertools.count(), []

    def now(self):
        return next(self.ticks)

    def control_seconds(self):
        return next(self.times)

    def cores_given(self, threads):
        self.asked.append(threads)
        return threads - 0.5


@pytest.mark.parametrize(("workers", "cores"), [(1, None), (3, 2.5), (5, None)])
def test_the_control_runs_on_as_many_threads_as_a_cell_that_has_its_cores(workers, cores, run):
    run = start_run_on(host := Counting(), "toy", repeats=2)
    ways = {"ranks": lambda n: Trial(lambda: n, bool, workers=workers), "empty": absent("no MPI")}
    samples = run.sweep("job", n=[1], implementations=ways).samples
    assert [s.cores for s in samples if s.implementation == "ranks"] == [cores] * 2
    assert host.asked == [workers] * 2 * bool(cores)


def test_the_control_job_shows_a_machine_that_slows_down(run):
    run = start_run_on(Counting([1.0] * 6 + [1.25] * 6), "toy", repeats=3)
    run.sweep("early", n=[1, 2], implementations={"a": taking(1)})
    assert run.drift == 0
    run.sweep("late", n=[1, 2], implementations={"a": taking(1)})
    assert run.drift == 0.25


@pytest.mark.parametrize(("spans", "cores"), [([0, 1, 0, 1], 2), ([0, 1, 1, 2], 1)])
def test_threads_that_take_turns_on_one_core_count_as_one(spans, cores, monkeypatch):
    ticks, cpu = iter([0, 3, *spans]), iter([0, 1])  # Alone, it waits 2 s for 1 s of work.
    monkeypatch.setattr(control.gmpy2, "powmod_base_list", lambda *_: None)
    monkeypatch.setattr(
        control, "time", SimpleNamespace(perf_counter=ticks.__next__, thread_time=cpu.__next__)
    )
    assert control.cores_given(2) == cores
