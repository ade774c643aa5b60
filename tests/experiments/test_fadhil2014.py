"""Fadhil and Younis: the notebook, its workloads and its rules."""

import math

import pandas as pd
import pytest

from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.experiments.papers.fadhil2014.workloads import Messages
from tests.notebooks import assert_rules_flip, claim_rules, published, run_notebook

SLUG = "fadhil2014"
TABLES = {number: published(SLUG, number) for number in range(1, 9)}


def test_without_a_gpu_everything_else_is_measured(tmp_path):
    result = run_notebook(SLUG, tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    for number, printed in TABLES.items():
        table = result.table(number)
        assert list(table)[: 1 + printed.shape[1]] == [printed.index.name, *printed]
        on_gpu = table.filter(like="gpu")
        assert on_gpu.isna().all(axis=None)
        assert table.drop(columns=[*on_gpu, "note"]).gt(0).all(axis=None)
        assert table.note.str.contains("gpu.*: .*CUDA").all()
    assert result.figure_names >= {"fig3", "fig4", "throughput_by_batch"}
    assert list(result.verdicts) == [f"fadhil-{number}" for number in range(1, 9)]


@pytest.mark.parametrize("name", ["encrypt", "decrypt", "encrypt_by_openssl", "decrypt_by_openssl"])
def test_each_check_refuses_results_in_the_wrong_order(name):
    backend = [] if "openssl" in name else [GmpBackend()]
    trial = getattr(Messages(seed=1), name)(*backend, key_bits=768, messages=3)
    results = trial.call()
    assert trial.check(results)
    assert not trial.check(results[::-1])


@pytest.mark.parametrize(("bits", "expected"), [(760, 760), (None, 1016)])
def test_messages_have_the_papers_lengths(bits, expected):
    [message] = Messages(seed=1, bits=bits).decrypt(GmpBackend(), key_bits=1024).call()
    assert message.bit_length() == expected


def speedups(cpu, gpu=math.nan, bits=8192):
    names = ["multithread", "gpu", "gpu_per_message"]
    return pd.DataFrame([[cpu, gpu, gpu]], [bits], [f"decrypt_{n}_speedup" for n in names])


def rates(gpu):
    return pd.DataFrame({"multithread": [100.0], "gpu": [gpu]})


def division(printed, encryption, decryption):
    """Evidence as printed, and with the speed-ups that the printed times give."""
    times = {"encryption": TABLES[encryption], "decryption": TABLES[decryption]}
    divided = {
        f"{operation[:7]}_{name}_speedup": table.sequential_ms / table[f"{name}_ms"]
        for operation, table in times.items()
        for name in ("multithread", "gpu")
    }
    return [
        ("contradicted", {"printed": TABLES[printed], **times}),
        ("reproduced", {"printed": pd.DataFrame(divided), **times}),
    ]


def test_every_rule_flips_on_other_evidence():
    lengths = TABLES[4].sequential_ms / TABLES[2].sequential_ms
    table8 = {"longer": rates(250), "printed_ms": TABLES[8].gpu_ms}
    batches = {"on_batches": 2, "cores": 8}
    cases = {
        "fadhil-1": [
            ("reproduced", {"measured": TABLES[6], "cores": 8}),
            ("not reproduced", {"measured": speedups(1.0), "cores": 8}),
            ("not reproduced", {"measured": speedups(6, 0.1), "cores": 8}),
            ("not testable here", {"measured": speedups(6), "cores": 8}),
            ("not testable here", {"measured": speedups(1.0), "cores": 1}),
        ],
        "fadhil-2": division(5, 1, 2),
        "fadhil-3": division(6, 3, 4),
        "fadhil-4": [
            ("reproduced", {"measured": lengths, "printed": lengths}),
            ("not reproduced", {"measured": lengths / lengths, "printed": lengths}),
            ("not testable here", {"measured": lengths.head(1), "printed": lengths}),
        ],
        "fadhil-5": [
            ("reproduced", {"measured": speedups(3), **batches}),
            ("reproduced", {"measured": speedups(1, 9), **batches}),
            ("not reproduced", {"measured": speedups(1, 0.01), **batches}),
            ("not testable here", {"measured": speedups(1, bits=768), **batches}),
        ],
        "fadhil-6": [
            ("reproduced", {"shorter": rates(1800), **table8}),
            ("not reproduced", {"shorter": rates(300), **table8}),
            ("not testable here", {"shorter": rates(math.nan), **table8}),
        ],
        "fadhil-7": [
            ("contradicted", {"table1": TABLES[1], "table7": TABLES[7]}),
            ("reproduced", {"table1": TABLES[7], "table7": TABLES[7]}),
        ],
        "fadhil-8": [
            ("reproduced", {"power": pow}),
            ("contradicted", {"power": lambda a, e, n: pow(a, e >> 1, n)}),
        ],
    }
    assert_rules_flip(SLUG, cases)


def test_the_rule_finds_the_two_cells_of_table_6_that_do_not_follow():
    verdict = claim_rules(SLUG)["fadhil-3"](TABLES[6], TABLES[3], TABLES[4])
    assert "0.833 for 0.166" in verdict.measured
    assert "0.664 for 0.132" in verdict.measured
    assert verdict.reason.startswith("2 of 28")
