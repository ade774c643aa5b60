from contextlib import AbstractContextManager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rsa_lab import PrivateKey
from rsa_lab.cluster.team import Team
from rsa_lab.experiments.papers.alshorman2018 import workloads
from rsa_lab.experiments.papers.alshorman2018.model import Network
from rsa_lab.resources import physical_cores
from tests.cluster.conftest import mpi  # noqa: F401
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
        ratio = seconds.serial_s / seconds.cpu2_s
        assert np.allclose(ratio, speedup.cpu2_speedup, rtol=1e-4, equal_nan=True)
        assert seconds.cpu64_s.isna().all()
    if physical_cores() > 1:
        assert result.verdicts["alshorman-7"] != UNTESTED
        assert result.figure_names == {"fig3", "fig4", "fig5", "phases"}


def network_of(latency):
    """A clock with 30 ns of arithmetic a byte."""

    def clock(sweep, implementation, ranks=1, file_kb=1, **row):
        transfer = 2 * (ranks - 1) * latency + 1e-9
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
    assert_kinds(result, "alshorman", main=[2, 7, 8], errata=[3, 4], count=8)


class OneRank(Team):
    def _finish(self, requests):
        pass


def rehearsed(folder, monkeypatch, latency, cores, **parameters):
    """Each world's task runs whole in this process."""
    team = OneRank(SimpleNamespace(rank=0, size=1, Ibarrier=list), 1, False, print)

    class World(AbstractContextManager):
        def __init__(self, ranks):
            self.ranks, self.hosts, self.oversubscribed = ranks, 1, ranks > cores

        def run(self, task, *arguments):
            return task(team, *arguments)

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(workloads, "World", World)
    small = {"key_bits": 64, "new_key_bits": 256}
    return rehearse(SLUG, folder, network_of(latency), cores=cores, **small, **parameters)


@pytest.mark.parametrize(
    ("latency", "verdicts"), [(1e-6, [YES, YES, YES]), (0.1, [NO, NO, YES])], ids=["fast", "slow"]
)
def test_on_64_cores_the_timings_decide_the_main_claims(tmp_path, monkeypatch, latency, verdicts):
    toy_only = {"backend": "cuda", "ranks": [32], "file_kb": [16, 3072]}
    result = rehearsed(tmp_path, monkeypatch, latency, 64, **toy_only)
    assert [result.verdicts[claim] for claim in MAIN] == verdicts


def test_a_projection_needs_three_counts_with_their_cores(tmp_path, monkeypatch):
    result = rehearsed(tmp_path, monkeypatch, 1e-6, 8, ranks=RANKS, file_kb=[16, 32])
    assert result.points("projection")["toy key"] == [1, 2, 4, 8]
    assert result.points("key_generation")["prime search"] == [1, 2, 4, 8]
    assert result.table("model").fitted[0] == pytest.approx(1, rel=0.01)
    assert result.table("projection").dropna(subset="toy_projected_s").ranks.max() == 128


def test_crowded_rows_stay_in_the_tables_and_out_of_all_else(tmp_path, monkeypatch):
    result = rehearsed(tmp_path, monkeypatch, 1e-8, 2, ranks=RANKS, file_kb=[16, 32])
    assert result.table(4).cpu64_s.notna().all()
    assert [result.verdicts[claim] for claim in MAIN] == [UNTESTED, YES, NO]
    assert "on 2 ranks" in result.claims.measured["alshorman-7"]
    assert list(result.points(3)) == ["1 rank", "2 ranks"]
    assert list(result.points(4)) == list(result.points(5)) == ["2 ranks"]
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

    def machine(cores):
        return {"counts": [p for p in RANKS[1:] if p <= cores], "drift": 0.05}

    def cost(toy, real):
        times = {"toy": made_up(toy, spread=0.05), "real": made_up(real, spread=0.05)}
        return times | {"printed": 21, "bits": 1024, "drift": 0}

    def peak(gain, cores):
        gains = by_ranks(1.9, 3, 6, 9, gain, 9)
        return {"gains": gains, "printed": speedup[3072]} | machine(cores)

    def faster(*gains, cores):
        return {"gains": by_ranks(*gains), "size": "3 MB"} | machine(cores)

    def growth(small, large, cores, sizes=("128 KB", "3 MB")):
        gains = {"small": by_ranks(*small), "large": by_ranks(*large)}
        return gains | {"sizes": sizes} | machine(cores)

    def example(second):
        columns = {"printed": [28, 2], "encrypted": [28, second], "printed_decrypted": [7, 8]}
        return {"example": pd.DataFrame(columns)}

    node = 1.9, 3.5, 6, 9, 12, 11
    assert_rules_flip(
        SLUG,
        {
            "alshorman-1": [
                (YES, cost(40, 5000)),
                (YES, cost(None, 100)),
                (NO, cost(900, 5000)),
                (UNCLEAR, cost(208, 5000)),
                (UNTESTED, cost(None, 5000)),
            ],
            "alshorman-2": [
                (YES, peak(25, 64)),
                (NO, peak(12, 64)),
                (UNCLEAR, peak(19.5, 64)),
                (UNTESTED, peak(25, 2)),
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
                (YES, faster(*node, cores=64)),
                (YES, faster(1.7, 0.5, cores=2)),
                (NO, faster(0.8, 1.5, cores=2)),
                (UNCLEAR, faster(1.02, cores=2)),
                (UNTESTED, faster(1.7, cores=1)),
            ],
            "alshorman-8": [
                (YES, growth([1.8, 3, 4, 4, 3, 2], node, 64)),
                (NO, growth([1.9, 0.2], [1.7, 1.5], 2)),
                (UNCLEAR, growth([1.7], [1.85], 2)),
                (UNTESTED, growth([1.0], [1.9], 1)),
                (UNTESTED, growth([1.9], [1.9], 2, sizes=["3 MB"])),
            ],
        },
    )
