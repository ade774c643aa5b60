import pandas as pd
import pytest

from rsa_lab import generate_key
from rsa_lab.experiments import EmptyCell
from rsa_lab.experiments.papers.ayub2019.workloads import decryptions, on_ranks
from tests.experiments.papers.rehearsal import (
    NO,
    REFUTED,
    UNCLEAR,
    UNTESTED,
    YES,
    assert_kinds,
    rehearse,
)
from tests.notebooks import assert_rules_flip, made_up, published, run_notebook

SLUG = "ayub2019"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_notebook(SLUG, tmp_path_factory.mktemp("ayub"))


def test_table_1_is_recomputed_to_the_last_digit(result):
    ours = pd.read_csv(result.results / "table1.csv", dtype=str, index_col="name").value.map(int)
    printed = published(SLUG, 1).value
    assert (ours.phi, ours.d, ours.n) == (printed.phi, printed.d, ours.p * ours.q)


def test_table_2_follows_from_its_three_runs(result):
    table = result.table(2).set_index("threads")
    mean = table[["run1_ms", "run2_ms", "run3_ms"]].mean(axis=1)
    assert list(table.average_ms) == pytest.approx(list(mean), rel=1e-4)
    assert table.efficiency[2] == pytest.approx(mean[1] / mean[2] / 2, rel=1e-4)


def test_the_published_serial_fraction_is_an_eighth(result):
    assert result.table("serial_fraction").from_published.between(0.115, 0.135).all()


def test_future_work_is_measured_or_says_why_not(result):
    table = result.table("future_work").set_index("method")
    assert (table.one_power_ms.drop(["MPI", "GPU"]) > 0).all()
    assert (table.batch_ms.notna() | table.note.str.contains("batch_ms: ")).all()
    assert "2^1022 products" in table.note["repeated multiplication"]


def test_without_mpi_its_cell_is_empty(monkeypatch, tmp_path):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", str(tmp_path / "absent"))
    jobs = {"batch": decryptions(generate_key(64, seed=1), 4, seed=1)}
    with pytest.raises(EmptyCell), on_ranks(job="batch", jobs=jobs, ranks=2):
        pass


def test_the_figures_are_drawn(result):
    assert result.figure_names == {"fig1", "method_speedups", "future_work"}


def test_the_verdicts_that_need_no_clock(result):
    verdicts = result.verdicts
    assert {verdicts[f"ayub-{i}"] for i in (1, 2, 4, 5)} == {REFUTED}
    assert "it is one, and gives the printed d" in result.claims.reason["ayub-1"]
    assert verdicts["ayub-7"] == YES
    lost = result.table("signed_messages").set_index("keys").share_lost
    assert lost["two moduli"] == pytest.approx(lost["two moduli, predicted"], abs=0.03)
    assert lost["smaller modulus first"] == 0 < lost["two moduli"]


def rehearsed(folder, monkeypatch, sharing, **options):
    """On a machine where only the implementations in `sharing` gain from threads."""

    def clock(sweep, implementation, threads=1, **row):
        return 1 / threads if implementation in sharing else 1.0

    monkeypatch.setenv("RSA_LAB_MPIEXEC", str(folder / "absent"))
    return rehearse(SLUG, folder, clock, threads=[1, 2, 4, 8], crowded_rows=False, **options)


@pytest.mark.parametrize(
    ("sharing", "verdict"), [({"small", "split_exponent", "messages"}, YES), ({"messages"}, NO)]
)
def test_on_64_cores_the_timings_decide_the_main_claims(tmp_path, monkeypatch, sharing, verdict):
    result = rehearsed(tmp_path, monkeypatch, sharing, cores=64, card=True, exponent=1000)
    assert result.verdicts["ayub-3"] == result.verdicts["ayub-6"] == verdict
    assert result.points(1)["modulo 20"] == [1, 2, 4, 8]


def test_three_cores_judge_two_threads_and_take_a_readers_function(tmp_path, monkeypatch):
    sharing = {"small", "messages"}
    result = rehearsed(tmp_path, monkeypatch, sharing, cores=3, own_function=True, exponent=1000)
    assert (result.verdicts["ayub-3"], result.verdicts["ayub-6"]) == (NO, YES)
    assert "4 and 8 threads were not timed" in result.claims.reason["ayub-6"]
    assert result.points(1)["modulo 20"] == [1, 2]
    assert result.table("future_work").set_index("method").batch_ms["mine"] > 0
    assert_kinds(result, "ayub", main=[3, 6], errata=[1, 4, 5], count=7)


def test_other_evidence_gives_other_verdicts():
    def by_threads(*gains):
        return made_up(dict(zip((1, 2, 4, 8), (1, *gains), strict=False)), "threads", spread=0.05)

    def split(*gains, cores, control=1.9):
        columns = {"gains": by_threads(*gains), "control": by_threads(*[control] * len(gains))}
        return columns | {"d": 23, "cores": cores, "drift": 0.05}

    def loop(*gains, cores):
        medians = by_threads(*gains).series
        turns = pd.DataFrame([medians * noise for noise in (0.3, 0.95, 1, 1.05, 3)])
        machine = {"cores": cores, "drift": 0.02}
        return {"gains": medians, "turns": turns, "printed": published(SLUG, 2).speedup} | machine

    def lost(share):
        return {"lost": {"one modulus": share, "two moduli": 0.1, "smaller modulus first": 0.0}}

    key = {"p": 11, "q": 5, "n": 55, "e": 7, "d": 23}
    times = {"table_ms": 4.6, "ours_ms": 5.0, "exponent": 1000}
    assert_rules_flip(
        SLUG,
        {
            "ayub-1": [
                (YES, {"ours": key, "printed": key}),
                (REFUTED, {"ours": key, "printed": key | {"n": 5}}),
                (REFUTED, {"ours": key, "printed": key | {"d": 3}}),
            ],
            "ayub-2": [
                (REFUTED, {"d": 2**1000, "printed_ms": 4.6}),
                (YES, {"d": 100_000, "printed_ms": 4.6}),
            ],
            "ayub-3": [
                (YES, split(1.0, 1.1, 2.5, cores=64)),
                (NO, split(1.0, 0.99, 0.97, cores=64)),
                (NO, split(1.0, 3, 3, cores=2)),
                (UNCLEAR, split(1.28, cores=2)),
                (UNCLEAR, split(0.5, cores=2, control=1.0)),
                (UNTESTED, split(0.5, cores=1)),
            ],
            "ayub-4": [(REFUTED, {"share": 4}), (YES, {"share": 5})],
            "ayub-5": [(REFUTED, times | {"prose_s": 4.6}), (YES, times | {"prose_s": 0.0046})],
            "ayub-6": [
                (YES, loop(1.9, 3.4, 5.5, cores=64)),
                (NO, loop(1.9, 3.4, 2.0, cores=64)),
                (YES, loop(1.8, 1.7, None, cores=2)),
                (NO, loop(1.1, cores=2)),
                (UNCLEAR, loop(1.43, cores=2)),
                (UNTESTED, loop(1.0, cores=1)),
            ],
            "ayub-7": [(REFUTED, lost(0.1)), (YES, lost(0))],
        },
    )
