"""How cells are timed, checked, marked and saved."""

import contextlib
import itertools
import math
import time
from types import SimpleNamespace

import gmpy2
import numpy as np
import pandas as pd
import pytest

from rsa_lab import BackendUnavailable, generate_key
from rsa_lab.arithmetic.cuda.rns.method import TensorCoresUnfit
from rsa_lab.experiments import Timed, Trial, on_gmp, on_gpu, seeded_key, start_run
from rsa_lab.experiments.measure import implementations, keys
from rsa_lab.experiments.measure.sweeps import Plan, rows_of
from rsa_lab.experiments.measure.timer import Rig
from rsa_lab.experiments.measure.timing import CROWDED, WrongResult
from rsa_lab.experiments.store.samples import SampleLog, read_samples
from tests.experiments.toy import absent, taking


def notes(sweep, name):
    return [entry.notes for entry in sweep[name].entries.values()]


def test_cells_take_turns_and_each_timing_is_on_disk_before_the_next(run, saved):
    seen = []

    def workload(backend, n, label):
        def call():
            seen.append((label, len(read_samples(saved / "samples.csv"))))
            return Timed(n, 1.0)

        return Trial(call, lambda result: result == n, warm_up=list)

    ways = {label: on_gmp().using(label=label) for label in "ab"}
    run.sweep("turns", n=[1], implementations=ways, workload=workload)
    assert seen == list(zip("abbaba", range(6), strict=True))


@pytest.mark.parametrize(("across_rows", "order"), [(False, "111222"), (True, "122121")])
def test_rows_take_turns_too_when_they_are_to_be_compared(run, across_rows, order):
    seen = []

    def way(n):
        return Trial(lambda: seen.append(str(n)) or Timed(n, 1.0), n.__eq__, warm_up=list)

    run.sweep("turns", n=[1, 2], implementations={"a": way}, across_rows=across_rows)
    assert "".join(seen) == order


def test_rows_keep_their_order_when_a_later_one_is_empty(run):
    ways = {"a": lambda n: (absent("no cores") if n > 1 else taking(1))()}
    sweep = run.sweep("s", n=[1, 2], implementations=ways, across_rows=True)
    assert sweep.frame.index.tolist() == [1, 2]


def test_the_value_is_the_median_and_the_spread_is_the_range(run):
    sweep = run.sweep("s", n=[2], implementations={"a": taking(5, 1, 3.5)})
    assert sweep["a"].entries[(2,)][:3] == (7, 2, 10)
    assert float(sweep.mean()["a"]) == pytest.approx(19 / 3)
    assert float(sweep.repeat(1)["a"]) == 2


def test_without_a_warm_up_the_first_call_is_not_timed(run):
    times = iter([15.0, 1.0, 1.0, 1.0])
    trial = Trial(lambda: Timed(1, next(times)), bool)
    sweep = run.sweep("s", n=[1], implementations={"a": lambda n: trial})
    assert [sample.seconds for sample in sweep.samples] == [1, 1, 1]


def test_the_clock_covers_the_call_and_not_the_check(run, monkeypatch):
    now = [0.0]

    def spend(seconds):
        now[0] += seconds
        return True

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    trial = Trial(lambda: spend(2**-10), lambda _: spend(64))
    sweep = run.sweep("s", n=[1], implementations={"a": lambda n: trial})
    assert [(s.seconds, s.calls) for s in sweep.samples] == [(0.000976562, 5)] * 3


@pytest.mark.parametrize("wrong_call", [0, 1, 7, 20])
def test_one_wrong_result_among_many_stops_the_sweep(run, wrong_call):
    calls = itertools.count()
    trial = Trial(lambda: Timed(next(calls), 1e-4), lambda result: result != wrong_call)
    with pytest.raises(WrongResult, match="flaky in sweep 's' at n=1"):
        run.sweep("s", n=[1], implementations={"flaky": lambda n: trial})


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ([1, 2].__eq__, [1, 2], None),
        ([1, 2].__eq__, np.array([1, 2]), np.array([1, 3])),
        (b"ab".__eq__, bytearray(b"ab"), bytearray(b"ac")),
        ((5).__eq__, gmpy2.mpz(5), gmpy2.mpz(6)),
        (lambda result: [x > 0 for x in result], [1, 2], [1, 0]),
        (lambda result: (x > 0 for x in result), [1, 2], [0, 1]),
        (lambda result: [x > 0 for x in result], [1], []),
    ],
)
def test_a_check_passes_only_a_result_that_it_has_found_right(run, check, right, wrong):
    def giving(result):
        return {"x": lambda n: Trial(lambda: Timed(result, 1.0), check)}

    run.sweep("right", n=[1], implementations=giving(right))
    with pytest.raises(WrongResult):
        run.sweep("wrong", n=[1], implementations=giving(wrong))


def test_a_cell_over_twenty_seconds_is_timed_once_and_marked(run):
    sweep = run.sweep("s", n=[1, 3], implementations={"a": taking(7)})
    assert [sample.row for sample in sweep.samples] == ["n=1"] * 3 + ["n=3"]
    assert notes(sweep, "a") == [(), ("timed once",)]


def test_more_workers_than_cores_is_marked(run):
    def workload(backend, n, **options):
        return Trial(lambda: Timed(1, 1.0), bool, **options)

    ways = {
        "fits": on_gmp(run.physical_cores),
        "threads": on_gmp(run.physical_cores + 1),
        "ranks": on_gmp().using(workers=run.physical_cores + 1),
        "cluster": on_gmp().using(workers=999, cores=999),
    }
    sweep = run.sweep("s", n=[1], implementations=ways, workload=workload)
    assert [name for name in ways if CROWDED in notes(sweep, name)[0]] == ["threads", "ranks"]


@pytest.mark.parametrize(
    ("error", "reason"),
    [(BackendUnavailable("no card; buy one"), "no card"), (MemoryError(), "out of memory")],
)
def test_a_cell_that_cannot_run_is_empty_with_its_reason(run, error, reason):
    def fail():
        raise error

    ways = {"a": lambda n: Trial(fail, bool, warm_up=list), "b": taking(1), "c": absent("no MPI")}
    sweep = run.sweep("s", n=[1], implementations=ways)
    assert sweep.frame.isna().loc[1].to_dict() == {"a": True, "b": False, "c": True}
    assert notes(sweep, "a") + notes(sweep, "c") == [(reason,), ("no MPI",)]


def test_an_emulated_cell_is_checked_and_never_timed(run, saved, monkeypatch):
    monkeypatch.setattr(implementations, "find_card", lambda: SimpleNamespace(emulated=True))

    def workload(backend, n):
        return Trial(lambda: Timed(n, 1.0, {"kernel": 0.5}), lambda result: result == 1)

    sweep = run.sweep("right", n=[1], implementations={"gpu": on_gpu()}, workload=workload)
    assert math.isnan(float(sweep["gpu"]))
    assert pd.read_csv(saved / "samples.csv").seconds.isna().all()
    with pytest.raises(WrongResult):
        run.sweep("wrong", n=[2], implementations={"gpu": on_gpu()}, workload=workload)


@pytest.mark.parametrize("error", [BackendUnavailable("the card is full"), MemoryError()])
def test_a_required_gpu_that_fails_in_a_later_cell_stops_the_sweep(run, error, monkeypatch):
    monkeypatch.setattr(implementations, "find_card", lambda: SimpleNamespace(emulated=False))
    monkeypatch.setenv("RSA_LAB_REQUIRED", "mpi cuda")
    run = start_run("toy")

    def workload(backend, n):
        if n == 2:
            raise error
        return taking(1)()

    with pytest.raises(BackendUnavailable, match="cuda is required, but gpu in sweep 's' at n=2"):
        run.sweep("s", n=[1, 2], implementations={"gpu": on_gpu()}, workload=workload)


def test_a_kernel_that_does_not_fit_a_job_is_no_failure_of_the_required_gpu(run, monkeypatch):
    def unfit(n):
        raise TensorCoresUnfit("too long")

    monkeypatch.setenv("RSA_LAB_REQUIRED", "cuda")
    run = start_run("toy")
    assert notes(run.sweep("s", n=[1], implementations={"a": unfit}), "a") == [("too long",)]


@pytest.mark.parametrize("labels", [2, range(2, 3), np.array([2]), (n for n in [2, 2])])
def test_an_axis_may_be_any_iterable_or_one_label(run, labels):
    sweep = run.sweep("s", n=labels, implementations={"a": taking(1)})
    assert sweep.frame.a.to_dict() == {2: 2}


def test_parts_are_saved_beside_the_total(run):
    sweep = run.sweep("s", n=[1], implementations={"a": taking(3, parts={"in": 1, "out": 0.5})})
    assert [float(sweep.part(part)["a"]) for part in ("in", "out", "total")] == [1, 0.5, 3]


def test_what_a_workload_holds_is_released_after_its_row(run):
    events = []

    @contextlib.contextmanager
    def implementation(n):
        events.append(n)
        yield taking(1)()
        events.append(-n)

    run.sweep("s", n=[1, 2], implementations={"a": implementation})
    assert events == [1, -1, 2, -2]


def test_running_a_cell_again_replaces_its_samples(run, saved):
    run.sweep("s", n=[1], implementations={"a": taking(1)})
    run.sweep("s", n=[1], implementations={"a": taking(2)})
    assert pd.read_csv(saved / "samples.csv").seconds.tolist() == [2, 2, 2]


def test_a_log_cut_at_any_byte_resumes_with_whole_timings_only(tmp_path):
    path, ways = tmp_path / "samples.csv", {"a": taking(1, parts={"é": 0.5}), "b": taking(2)}

    def finish():
        log = SampleLog(path)
        log.drop_unfinished()
        Plan("s", ways, rows_of({"n": [1]}), repeats=2).measure(Rig(), log)
        return sorted(sample._replace(round=0) for sample in read_samples(path))

    expected, whole = finish(), path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert finish() == expected


def test_a_seeded_key_is_kept_on_disk_and_made_anew_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_LAB_CACHE", str(tmp_path))
    from_disk, expected = seeded_key.__wrapped__, generate_key(128, seed=5, backend="gmp")
    assert from_disk(128, 5) == expected
    [path] = tmp_path.glob("keys/*/*.json")
    path.write_text(path.read_text().replace("0x", "0x1", 1))
    assert from_disk(128, 5) == expected
    with pytest.raises(TypeError, match="seed"):
        from_disk(128, None)
    monkeypatch.delattr(keys, "generate_key")
    assert from_disk(128, 5) == expected
