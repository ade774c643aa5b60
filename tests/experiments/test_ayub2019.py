import pandas as pd
import pytest

from rsa_lab import generate_key
from rsa_lab.experiments import EmptyCell
from rsa_lab.experiments.papers.ayub2019.workloads import decryptions, on_ranks
from tests.notebooks import assert_rules_flip, published, run_notebook

YES, NO, REFUTED, UNTESTED = "reproduced", "not reproduced", "contradicted", "not testable here"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_notebook("ayub2019", tmp_path_factory.mktemp("ayub"))


def test_table_1_is_recomputed_to_the_last_digit(result):
    ours = pd.read_csv(result.results / "table1.csv", dtype=str, index_col="name").value.map(int)
    printed = published("ayub2019", 1).value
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


def test_every_finding_has_its_verdict(result):
    verdicts = result.verdicts
    assert list(verdicts) == [f"ayub-{i}" for i in range(1, 8)]
    assert verdicts["ayub-1"] == YES
    assert {verdicts[f"ayub-{i}"] for i in (2, 4, 5, 7)} == {REFUTED}
    assert "; 0.0% with the smaller" in result.table("claims").measured.iloc[-1]


def test_other_evidence_gives_other_verdicts():
    def on_two(*speedups):
        return pd.Series(speedups, index=[2] * len(speedups), dtype=float)

    key, table2 = {"p": 11, "q": 5, "n": 55, "d": 23}, published("ayub2019", 2)
    times = {"table_ms": 4.6, "ours_ms": 5.0, "exponent": 1000}
    losses = {"predicted": 0.1, "smaller_first": 0.0}
    assert_rules_flip(
        "ayub2019",
        {
            "ayub-1": [
                (YES, {"ours": key, "printed": key | {"n": 5}}),
                (NO, {"ours": key, "printed": key | {"n": 56}}),
                (NO, {"ours": key, "printed": key | {"d": 3}}),
                (NO, {"ours": key | {"q": 15}, "printed": key}),
            ],
            "ayub-2": [
                (REFUTED, {"d": 2**1000, "printed_ms": 4.6}),
                (YES, {"d": 100_000, "printed_ms": 4.6}),
            ],
            "ayub-3": [
                (YES, {"gains": on_two(1.9), "d": 23}),
                (NO, {"gains": on_two(1.0), "d": 23}),
                (UNTESTED, {"gains": on_two(), "d": 23}),
            ],
            "ayub-4": [(REFUTED, {"share": 4}), (YES, {"share": 5})],
            "ayub-5": [(REFUTED, times | {"prose_s": 4.6}), (YES, times | {"prose_s": 0.0046})],
            "ayub-6": [
                (YES, {"printed": table2, "ours": on_two(1.7)}),
                (NO, {"printed": table2, "ours": on_two(1.1)}),
                (UNTESTED, {"printed": table2, "ours": on_two()}),
                (REFUTED, {"printed": table2.assign(speedup=7.0), "ours": on_two(1.7)}),
            ],
            "ayub-7": [(REFUTED, losses | {"as_printed": 0.1}), (YES, losses | {"as_printed": 0})],
        },
    )
