import pytest

from rsa_lab.commands.cli import main
from rsa_lab.experiments.bench import all_suites
from rsa_lab.experiments.bench.jobs import Decryptions, Exponentiations, Products
from rsa_lab.experiments.bench.targets import Target, Targets
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.store.samples import Sample
from tests.notebooks import run_notebook


def test_the_command_prints_a_table_for_every_suite(capsys):
    assert main(["bench", "--profile", "smoke"]) == 0
    printed = capsys.readouterr().out
    for name in [*all_suites("smoke"), "footprint"]:
        assert f"\n{name}: " in printed
    assert "one RSA-2048 decryption" in printed
    assert "percent_of_peak" in printed


def test_an_unknown_suite_lists_the_valid_ones(capsys):
    assert main(["bench", "speed"]) == 2
    assert "targets, sizes" in capsys.readouterr().err


def test_the_notebook_runs_the_suites_and_the_jobs(tmp_path):
    result = run_notebook("benchmarks", tmp_path)
    for name in (
        "sizes",
        "paillier",
        "primality",
        "fixed_base",
        "pairwise",
        "doubling",
        "aggregate",
    ):
        assert (result.table(name).cpu_vs_gmpy2 > 0).all()


@pytest.mark.parametrize(
    "job",
    [
        Exponentiations(64, 300),
        Exponentiations(64, 3, varying="all"),
        Products(64, 3, True),
        Decryptions(256, 3),
    ],
    ids=str,
)
def test_a_wrong_result_fails_the_check_on_both_sides(job):
    for trial in (job.ours("gmp"), job.gmpy2(2)):
        results = trial.call()
        assert trial.check(results)
        assert not trial.check([*results[:-1], results[-1] ^ 1])


def test_a_target_gives_the_ratio_of_the_times_and_no_judgement():
    seconds = {"ours": 2.0, "peer": 3.0}
    samples = [Sample("targets", "target=a", side, seconds=s) for side, s in seconds.items()]
    suite = Targets("", "target", {"a": Target(None, None, "gmpy2")}, {})
    columns = suite.columns(Sweep("targets", tuple(seconds), samples))
    assert list(columns) == ["peer", "ours_ms", "peer_ms", "ratio"]
    assert float(columns["ratio"]) == 1.5
