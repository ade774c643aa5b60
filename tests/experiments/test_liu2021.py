import math

import pandas as pd
import pytest

from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.experiments.papers.liu2021.ciphertexts import halves, with_halves
from rsa_lab.experiments.papers.liu2021.workloads import multi_key_rsa
from tests.notebooks import assert_rules_flip, published, run_notebook

YES, NO, REFUTED, UNTESTED = "reproduced", "not reproduced", "contradicted", "not testable here"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_notebook("liu2021", tmp_path_factory.mktemp("liu"))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_every_published_column_is_measured_or_says_why_not(result, number):
    table = result.table(number)
    for column in published("liu2021", number):
        on_gpu = column.startswith(("config_c", "config_d"))
        assert ((table[column] > 0) | (on_gpu & table.note.str.contains(column))).all()


def test_the_figures_are_drawn(result):
    assert result.figure_names == {"speedup", "file_sizes", "variant_speedups"}


def test_every_finding_has_its_verdict(result):
    verdicts = result.verdicts
    assert list(verdicts) == [f"liu-{i}" for i in range(1, 12)]
    assert {verdicts[f"liu-{i}"] for i in (1, 2, 3, 5, 6, 8, 10, 11)} == {REFUTED}
    assert verdicts["liu-9"] == YES


def test_the_attacks_always_succeed_and_the_floors_are_right(result):
    measured = result.table("claims").set_index("id").measured
    assert "10 of 10" in measured["liu-1"]
    assert measured["liu-2"].count("10 of 10") == 3
    assert "0.0067 s to encrypt and 1.12 s to decrypt" in measured["liu-3"]
    assert "4.0 times the data with half-width chunks, and 2.1" in measured["liu-7"]


def test_the_check_of_an_encryption_refuses_a_wrong_or_unblinded_chunk():
    trial = multi_key_rsa(
        GmpBackend(), direction="encrypt", key_bits=256, file_mb=0.0001, keys=2, seed=1
    )
    ciphertext = trial.call()
    star, blind = halves(ciphertext, 3)
    assert trial.check(ciphertext)
    assert not trial.check(with_halves(ciphertext, star ^ 1, blind, 3))
    assert not trial.check(with_halves(ciphertext, 0, 0, 3))


def test_other_evidence_gives_other_verdicts():
    def gpu(printed, growth):
        floors = pd.Series({"encrypt": 1.0, "decrypt": 1.0})
        return {"printed": printed * floors, "floors": floors, "gpu_growth": growth}

    def race(ratio):
        ratios = pd.Series([ratio])
        return {"like_for_like": ratios, "over_baseline": ratios, "crt_gain": 4}

    def means(quoted):
        frame = pd.DataFrame({"quoted": [quoted], "mean_of_ratios": 2.0, "ratio_of_means": 3.0})
        return {"means": frame, "average_error": 0}

    def tables(ratio):
        others = ("printed_growth", "key_growth", "file_growth", "aes_rate")
        return {"ratio": ratio} | dict.fromkeys(others, 1.0)

    def keys(gain, cores):
        return {"gain": gain, "cores": cores, "half_width": 4, "full_width": 2}

    def variants(decrypted, dual):
        gains = pd.Series({"no CRT": 0.25, "CRT": 1, "Dual RSA": dual, "multi-prime 3": 2})
        return {"decrypted": [decrypted], "gains": gains}

    wrong = {"bit_length": [False], "zero": [False]}
    assert_rules_flip(
        "liu2021",
        {
            "liu-1": [(REFUTED, {"wins": [True, True]}), (YES, {"wins": [True, False]})],
            "liu-2": [
                (REFUTED, {"successes": {"a": [False], "b": [True]}}),
                (YES, {"successes": {"a": [False]}}),
            ],
            "liu-3": [
                (REFUTED, gpu(0.5, 0.0)),
                (UNTESTED, gpu(2, math.nan)),
                (YES, gpu(2, 0.0)),
                (NO, gpu(2, 1.0)),
            ],
            "liu-4": [(YES, race(2.0)), (NO, race(0.5))],
            "liu-5": [(YES, means(3.0)), (REFUTED, means(2.5))],
            "liu-6": [(YES, tables(10)), (REFUTED, tables(1))],
            "liu-7": [(YES, keys(2, 2)), (NO, keys(1, 2)), (UNTESTED, keys(1, 1))],
            "liu-8": [
                (YES, {"readings": {"a": [True]}}),
                (REFUTED, {"readings": {"a": [True], "b": [False]}}),
            ],
            "liu-9": [(YES, {"top_bit": [True]} | wrong), (NO, {"top_bit": [False]} | wrong)],
            "liu-10": [
                (YES, {"as_printed": [True], "mended": [True]}),
                (REFUTED, {"as_printed": [False], "mended": [True]}),
            ],
            "liu-11": [
                (REFUTED, variants(False, 2)),
                (YES, variants(True, 2)),
                (NO, variants(True, 1)),
            ],
        },
    )
