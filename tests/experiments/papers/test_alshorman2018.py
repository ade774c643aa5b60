from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rsa_lab import PrivateKey
from rsa_lab.cluster.team import Team
from rsa_lab.experiments.papers.alshorman2018.model import Network
from rsa_lab.resources import physical_cores
from tests.cluster.conftest import mpi  # noqa: F401
from tests.experiments.papers.rehearsal import (
    NO,
    REFUTED,
    UNCLEAR,
    UNTESTED,
    YES,
    rehearse,
)
from tests.experiments.papers.test_conditions import as_if_at_the_papers_parameters
from tests.experiments.papers.test_ranks import invent_worlds
from tests.notebooks import assert_rules_flip, made_up, published, run_notebook

SLUG = "alshorman2018"
TOY = PrivateKey(323, 5, 173)
MAIN = ["alshorman-2", "alshorman-7", "alshorman-8"]
RANKS = [1, 2, 4, 8, 16, 32, 64]


@pytest.mark.usefixtures("mpi")
def test_the_notebook_runs_real_ranks(tmp_path):
    result = run_notebook(SLUG, tmp_path)
    verdicts = [result.verdicts[f"alshorman-{number}"] for number in range(2, 7)]
    assert verdicts == [UNTESTED, REFUTED, REFUTED, YES, YES]
    for times, gains in [(4, 5), ("table4_real_key", "table5_real_key")]:
        seconds, speedup = result.table(times), result.table(gains)
        ratio = seconds.serial_s / seconds.cpu2_s  # The first size is timed in just one round.
        assert np.allclose(ratio[0], speedup.cpu2_speedup[0], rtol=1e-4, equal_nan=True)
        assert seconds.cpu64_s.isna().all()
    if physical_cores() > 1:
        assert result.verdicts["alshorman-7"] != UNTESTED
        assert result.claims.published["alshorman-7"] == "1.38 times on 2 processes, on 256 KB"
        assert result.figure_names == {"fig3", "fig4", "fig5", "phases"}


def network_of(latency):
    """A clock with 30 ns of arithmetic a byte."""

    def clock(sweep, implementation, ranks=1, file_kb=1, **row):
        transfer = 2 * (ranks - 1) * latency * (sweep != "parts_alone") + 1e-9
        return {"scatter": transfer, "compute": 30e-9 * 1024 * file_kb / ranks, "gather": transfer}

    return clock


def test_with_no_mpi_the_cells_are_empty_and_the_rest_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", "no-such-launcher")
    result = rehearse(SLUG, tmp_path, network_of(1e-6), cores=2, own_function=True)
    assert {result.verdicts[claim] for claim in MAIN} == {UNTESTED}
    assert result.table(4).serial_s.isna().all()
    assert result.table(4).note.str.contains("no MPI").all()
    costs = result.table("cost_of_a_byte").set_index("program").ns_per_byte
    assert costs["real key without CRT, mine"] > 0
    assert result.claims.remedy[MAIN].str.contains("cores and MPI").all()
    assert "at best 32.0 times on 32 ranks (projected)" in result.claims.measured["alshorman-2"]
    assert "file_kb to include 3072" in result.claims.reason["alshorman-2"]
    kinds = {f"alshorman-{n}": "erratum" if n < 5 else "supporting" for n in (3, 4, 5, 6)}
    assert result.claims.kind.to_dict() == kinds | dict.fromkeys(MAIN, "main")
    made = {path.stem for path in result.results.glob("*.csv")} | {"fig4"}
    assert {*" ".join(result.claims.evidence).split()} <= made


class OneRank(Team):
    def _finish(self, requests):
        pass


def rehearsed(folder, monkeypatch, latency, cores, **parameters):
    """Each world's task runs whole in this process."""
    team = OneRank(SimpleNamespace(rank=0, size=1, Ibarrier=list), 1, False, print)

    worlds = invent_worlds(monkeypatch, cores, lambda task, *arguments: task(team, *arguments))
    as_if_at_the_papers_parameters(monkeypatch)
    small = {"key_bits": 64, "new_key_bits": 256, "file_kb": [16, 32]} | parameters
    return rehearse(SLUG, folder, network_of(latency), cores=cores, **small), worlds


@pytest.mark.parametrize(
    ("latency", "verdicts"), [(1e-7, [YES, YES, YES]), (1e-3, [NO, NO, YES])], ids=["fast", "slow"]
)
def test_on_64_cores_the_timings_decide_the_main_claims(tmp_path, monkeypatch, latency, verdicts):
    toy_only = {"backend": "cuda", "ranks": [32], "file_kb": [1, 64]}
    result, worlds = rehearsed(tmp_path, monkeypatch, latency, 64, **toy_only)
    assert [result.verdicts[claim] for claim in MAIN] == verdicts
    assert result.claims.published["alshorman-8"].startswith("on 32 processes")
    assert worlds == [32, -32] * 4  # For two sweeps, and for two claims that want more rounds.


def test_a_busy_machine_does_not_count_against_the_ranks(tmp_path, monkeypatch):
    result, _ = rehearsed(tmp_path, monkeypatch, 1e-3, 2, free=1)
    assert [result.verdicts[claim] for claim in MAIN] == [UNTESTED, UNCLEAR, UNCLEAR]
    assert "busy" in result.claims.reason["alshorman-7"]


def test_a_projection_needs_three_counts_with_their_cores(tmp_path, monkeypatch):
    result, _ = rehearsed(tmp_path, monkeypatch, 1e-6, 8, ranks=RANKS[:5])
    assert result.points("projection")["toy key"] == [1, 2, 4, 8]
    assert result.points("key_generation")["prime search"] == [1, 2, 4, 8]
    assert result.table("model").fitted[0] == pytest.approx(1, rel=0.01)
    assert result.table("projection").dropna(subset="toy_projected_s").ranks.max() == 128


def test_crowded_rows_stay_in_the_tables_and_out_of_all_else(tmp_path, monkeypatch):
    result, worlds = rehearsed(tmp_path, monkeypatch, 1e-8, 2, ranks=RANKS)
    assert worlds[:12] == [event for size in RANKS[1:] for event in (size, -size)]
    assert result.table(4).cpu64_s.notna().all()
    assert [result.verdicts[claim] for claim in MAIN] == [UNTESTED, YES, NO]
    assert "on 2 ranks" in result.claims.measured["alshorman-7"]
    assert list(result.points(3, 1)) == ["1 rank", "2 ranks"]
    assert list(result.points(4, 1)) == list(result.points(5, 2)) == ["2 ranks"]
    for figure, lines in [(3, 7), (4, 6), (5, 6)]:
        drawn = result.plots[figure][0].drawn()
        assert [len(c.entries) for role, _, c in drawn if role == "published"] == [6] * lines
    assert result.points("phases")["compute"] == [1, 2]
    assert "projection" not in result.plots
    assert result.table("projection").toy_projected_s.isna().all()


def rows(latency, per_byte):
    """What a machine with these costs, and 30 ns of arithmetic a byte, would measure."""
    frame = pd.DataFrame([(p, kb) for p in (1, 2, 4) for kb in (16, 128, 3072)])
    p, size = frame[0], 1024 * frame[1]
    transfer = 4 * (p - 1) * latency + 6 * size * (p - 1) / p * per_byte
    return pd.DataFrame(
        {"ranks": p, "file_kb": frame[1], "compute": 30e-9 * size / p, "transfer": transfer}
    )


def test_the_model_recovers_known_costs_and_projects_them():
    measured = rows(5e-6, 1e-9)
    network = Network.fit(TOY, measured)
    assert (network.latency, network.seconds_per_byte) == pytest.approx((5e-6, 1e-9))
    expected = 30e-9 * 1024 + 4 * 1023 * 5e-6 + 6 * 1024 * 1023 * 1e-9
    assert network.project(TOY, measured, 1024, [1024])[1024] == pytest.approx(expected)


def test_the_model_has_no_negative_cost_and_does_not_guess_from_one_rank():
    assert Network.fit(TOY, rows(-1e-6, 1e-9)).latency == 0
    assert np.isnan(Network.fit(TOY, rows(5e-6, 1e-9).query("ranks == 1")).latency)


def test_every_rule_flips_with_its_evidence():
    seconds = published(SLUG, 4).set_index("file_kb").T.set_axis(RANKS)
    speedup = published(SLUG, 5).set_index("file_kb").T.set_axis(RANKS[1:])

    def by_ranks(*gains):
        return made_up(dict(zip(RANKS, (1, *gains), strict=False)), "ranks", spread=0.05)

    def on(cores, *gains, best=31, **unlike):
        return {
            "gains": by_ranks(*gains),
            "ceiling": by_ranks(2, 4, 8, 16, best),
            "counts": [p for p in RANKS[1:] if p <= cores],
            "size": "3 MB",
            "unlike": unlike,
        }

    def peak(gain, cores, **more):
        return on(cores, 1.9, 3, 6, 9, gain, 9, **more) | {"printed": speedup[3072]}

    def growth(small, large, ranks=2, **unlike):
        gains = {"small": made_up(small, spread=0.05), "large": made_up(large, spread=0.05)}
        return gains | {"ranks": ranks, "sizes": ["128 KB", "3 MB"], "unlike": unlike}

    def example(second):
        columns = {"printed": [28, 2], "encrypted": [28, second], "printed_decrypted": [7, 8]}
        return {"example": pd.DataFrame(columns)}

    node = 1.9, 3.5, 6, 9, 12, 11
    assert_rules_flip(
        SLUG,
        {
            "alshorman-2": [
                (YES, peak(25, 64)),
                (NO, peak(12, 64)),
                (UNCLEAR, peak(19.5, 64)),
                (UNTESTED, peak(25, 2)),
                (NO, peak(25, 2, best=11)),
                (UNTESTED, peak(25, 64, file_kb=[3072])),
            ],
            "alshorman-3": [
                (REFUTED, {"efficiency": speedup.div(RANKS[1:], axis=0)}),
                (YES, {"efficiency": speedup}),
            ],
            "alshorman-4": [
                (REFUTED, {"threads": 4, "best": 29.4}),
                (YES, {"threads": 4, "best": 3}),
            ],
            "alshorman-5": [
                (YES, {"seconds": seconds, "printed": speedup}),
                (REFUTED, {"seconds": seconds, "printed": 1.01 * speedup}),
            ],
            "alshorman-6": [(YES, example(2)), (NO, example(3))],
            "alshorman-7": [
                (YES, on(64, *node)),
                (YES, on(2, 1.7, 0.5)),
                (NO, on(2, 0.8, 1.5)),
                (UNCLEAR, on(2, 1.02)),
                (UNTESTED, on(1, 1.7)),
                (UNTESTED, on(2, 1.7, file_kb=[3072])),
            ],
            "alshorman-8": [
                (YES, growth(3, 12, ranks=32)),
                (NO, growth(1.9, 1.7)),
                (UNCLEAR, growth(1.5, 1.85)),
                (UNTESTED, growth(1.0, 1.9, ranks=None)),
                (UNTESTED, growth(1.0, 1.9, file_kb=[128, 3072])),
            ],
        },
    )
