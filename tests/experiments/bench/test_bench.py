import pytest

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.commands.cli import main
from rsa_lab.experiments.bench import all_suites
from rsa_lab.experiments.bench.jobs import Decryptions, Exponentiations, Products, product_in_place
from rsa_lab.experiments.bench.openssl import Padded
from rsa_lab.experiments.bench.suites import Suite, on
from rsa_lab.experiments.bench.targets import Target, Targets
from rsa_lab.experiments.measure.columns import Source
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.store.samples import Sample
from tests.notebooks import run_notebook


def test_the_command_prints_a_table_for_every_suite(capsys):
    assert main(["bench", "--profile", "smoke"]) == 0
    printed = capsys.readouterr().out
    for name in [*all_suites("smoke"), "footprint", "leaks"]:
        assert f"\n{name}: " in printed
    assert "790-kbit modular product" in printed
    assert "percent_of_peak" in printed


def test_an_unknown_suite_lists_the_valid_ones(capsys):
    assert main(["bench", "speed"]) == 2
    assert "sizes, batches" in capsys.readouterr().err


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


@pytest.mark.parametrize("call", ["decrypt_oaep", "verify", "encrypt_oaep"])
def test_a_padded_result_out_of_place_fails_the_check(call):
    for trial in Padded(call, 1024, 2).ours(), Padded(call, 1024, 2).openssl():
        first, second = trial.call()
        assert trial.check([first, second])
        assert not trial.check([first, False if call == "verify" else first])


def test_a_wrong_product_in_place_fails_its_check():
    trial = product_in_place(GmpBackend(), 20_000)
    product = trial.call()
    assert trial.check(product)
    assert not trial.check(product + 1)


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_no_job_is_timed_in_two_rows(profile):
    jobs = []
    for suite in all_suites(profile).values():
        for job in suite.jobs.values():
            jobs.append(getattr(job.peer, "__self__", job) if isinstance(job, Target) else job)
    assert len(jobs) == len(set(jobs))


def test_a_trial_says_whether_it_uses_gmp():
    for job in Exponentiations(64, 3), Products(64), Decryptions(256, 3):
        trials = job.gmpy2(), on("gmp")(job), on("cpu")(job)
        assert [trial.uses_gmp for trial in trials] == [True, True, False]
    target = all_suites("smoke")["targets"].jobs["790-kbit modular product on limbs"]
    assert target.peer().uses_gmp


def test_a_name_does_not_send_a_contender_to_the_gpu():
    suite = Suite("", "bits", {64: Products(64)}, {"gpu_tensor": on("gmp")})
    assert float(suite.measure("named", repeats=1)["gpu_tensor"]) > 0


def test_a_target_gives_the_ratio_of_the_times_and_no_judgement():
    seconds = {"ours": 2.0, "peer": 3.0}
    samples = [Sample("targets", "target=a", side, seconds=s) for side, s in seconds.items()]
    suite = Targets("", "target", {"a": Target(None, None, "gmpy2")}, {})
    columns = suite.columns(Sweep("targets", tuple(seconds), Source("targets", samples)))
    assert list(columns) == ["peer", "ours_ms", "peer_ms", "ratio"]
    assert float(columns["ratio"]) == 1.5
