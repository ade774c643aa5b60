import pandas as pd
import pytest

from tests.experiments.papers.rehearsal import (
    NO,
    REFUTED,
    UNCLEAR,
    UNTESTED,
    YES,
    rehearse,
)
from tests.experiments.papers.test_conditions import as_if_at_the_papers_parameters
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


def test_the_figures_are_drawn(result):
    assert result.figure_names == {"fig1", "method_speedups", "future_work"}


def test_the_verdicts_that_need_no_clock(result):
    verdicts = result.verdicts
    assert {verdicts[f"ayub-{i}"] for i in (1, 2, 4, 5)} == {REFUTED}
    assert "it is one, and gives the d of the table" in result.claims.reason["ayub-1"]
    assert (verdicts["ayub-3"], verdicts["ayub-7"]) == (NO, YES)
    d, counted = published(SLUG, 1).value.d, result.table("products").products_in_a_row
    assert counted[0] == len(f"{d:b}") - 1 + f"{d:b}".count("1") - 1
    assert counted[0] - 5 < counted.min()
    lost = result.table("signed_messages").set_index("keys").share_lost
    assert lost["two moduli"] == pytest.approx(lost["two moduli, predicted"], abs=0.03)
    assert lost["smaller modulus first"] == 0 < lost["two moduli"]


def rehearsed(folder, monkeypatch, sharing, **options):
    """On a machine where only the implementations in `sharing` gain from threads."""

    def clock(sweep, implementation, threads=1, **row):
        return 0.004 * (8 / threads if implementation in {"share", *sharing} else 8)

    monkeypatch.setenv("RSA_LAB_MPIEXEC", str(folder / "absent"))
    options = {"threads": [1, 2, 4, 8], "crowded_rows": False, "exponent": 1000} | options
    return rehearse(SLUG, folder, clock, **options)


@pytest.mark.parametrize(("sharing", "verdict"), [({"small", "split_exponent"}, YES), ((), NO)])
def test_on_64_cores_the_timings_decide_table_2(tmp_path, monkeypatch, sharing, verdict):
    as_if_at_the_papers_parameters(monkeypatch)
    result = rehearsed(tmp_path, monkeypatch, sharing, cores=64, card=True)
    assert [result.verdicts[f"ayub-{n}"] for n in (3, 6, 8)] == [NO, verdict, verdict]
    assert result.claims.published["ayub-6"].endswith("4.40 times on 8 threads")
    assert result.points(1)["modulo 20"] == [1, 2, 4, 8]


def test_three_cores_judge_two_threads_and_take_a_readers_function(tmp_path, monkeypatch):
    as_if_at_the_papers_parameters(monkeypatch)
    result = rehearsed(tmp_path, monkeypatch, {"small"}, cores=3, own_function=True)
    claims = result.claims
    assert [result.verdicts[f"ayub-{n}"] for n in (3, 6, 8)] == [NO, YES, UNTESTED]
    assert claims.published["ayub-6"] == "1.78 times on 2 threads"
    assert claims.measured["ayub-6"] == "2.00 times on 2 threads"
    assert claims.measured["ayub-8"].endswith("8.00 times on 8 threads (projected)")
    assert "8 physical cores" in claims.remedy["ayub-8"]
    assert result.points(1)["modulo 20"] == [1, 2]
    future = result.table("future_work").set_index("method")
    assert future.batch_ms["mine"] > 0
    assert "no MPI" in future.note["MPI"]
    kinds = result.claims.kind
    assert {
        kind: sorted(int(id.split("-")[1]) for id in ids)
        for kind, ids in kinds.groupby(kinds).groups.items()
    } == {"main": [3, 6], "supporting": [2, 7, 8], "erratum": [4, 5], "doubtful": [1]}
    made = {path.stem for path in result.results.glob("*.csv")} | {"fig1", *result.plots}
    assert {*" ".join(result.claims.evidence).split()} <= made


def test_a_busy_machine_does_not_count_against_table_2(tmp_path, monkeypatch):
    as_if_at_the_papers_parameters(monkeypatch)
    result = rehearsed(tmp_path, monkeypatch, (), cores=2, free=1)
    assert (result.verdicts["ayub-3"], result.verdicts["ayub-6"]) == (NO, UNCLEAR)
    assert "busy" in result.claims.reason["ayub-6"]


def test_one_core_decides_the_split_and_other_numbers_get_no_verdict(tmp_path, monkeypatch):
    result = rehearsed(tmp_path, monkeypatch, {"small"}, cores=1, base=3, modulus=7)
    assert (result.verdicts["ayub-3"], result.verdicts["ayub-6"]) == (NO, UNTESTED)
    for name in ("base", "exponent", "modulus"):
        assert f"{name} to be " in result.claims.reason["ayub-6"]
        assert f"-p {name} " in result.claims.remedy["ayub-6"]


def test_other_evidence_gives_other_verdicts():
    def by_threads(*gains):
        return made_up(dict(zip((1, 2, 4, 8), (1, *gains), strict=False)), "threads", spread=0.05)

    def split(products, threads):
        return {"in_a_row": {1: 1500, 8: products}, "gains": by_threads(1.0), "threads": threads}

    def loop(*gains, best=7.9, **unlike):
        return {
            "gains": by_threads(*gains),
            "ceiling": by_threads(2, 4, best),
            "counts": [2, 4, 8][: len(gains)],
            "printed": published(SLUG, 2).speedup,
            "unlike": unlike,
        }

    def lost(share):
        return {"lost": {"one modulus": share, "two moduli": 0.1, "smaller modulus first": 0.0}}

    key = {"p": 11, "q": 5, "n": 55, "e": 7, "d": 23}
    times = {"table_ms": 4.6}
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
            "ayub-3": [(YES, split(200, 2)), (NO, split(1503, 2)), (NO, split(1503, 1))],
            "ayub-4": [(REFUTED, {"share": 4}), (YES, {"share": 5})],
            "ayub-5": [(REFUTED, times | {"prose_s": 4.6}), (YES, times | {"prose_s": 0.0046})],
            "ayub-6": [
                (YES, loop(1.9, 3.4, 5.5)),
                (NO, loop(1.9, 3.4, 2.0)),
                (YES, loop(1.8)),
                (NO, loop(1.1)),
                (UNCLEAR, loop(1.43)),
                (UNTESTED, loop()),
                (UNTESTED, loop(1.8, exponent=100_000)),
            ],
            "ayub-8": [
                (YES, loop(1.9, 3.4, 5.5)),
                (NO, loop(1.9, 3.4, 2.0)),
                (UNTESTED, loop(1.9)),
                (NO, loop(1.9, best=3)),
                (UNTESTED, loop(1.9, 3.4, 5.5, modulus=20)),
            ],
            "ayub-7": [(REFUTED, lost(0.1)), (YES, lost(0))],
        },
    )
