"""Fadhil and Younis: the notebook, its workloads and its rules."""

import pandas as pd
import pytest

from tests.experiments.papers.modelled import Modelled, run_modelled
from tests.experiments.papers.rehearsal import NO, UNCLEAR, UNTESTED, YES
from tests.notebooks import assert_rules_flip, claim_rules, made_up, published, run_as_a_reader

SLUG = "fadhil2014"
TABLES = {number: published(SLUG, number) for number in range(1, 9)}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_as_a_reader(SLUG, tmp_path_factory.mktemp(SLUG))


def test_without_a_gpu_everything_else_is_measured(result):
    for number, printed in TABLES.items():
        table = result.table(number)
        assert list(table)[: 1 + printed.shape[1]] == [printed.index.name, *printed]
        on_gpu = table.filter(regex="gpu|_cores")
        assert on_gpu.isna().all(axis=None)
        assert table.drop(columns=[*on_gpu, "note"]).gt(0).all(axis=None)
        assert table.note.str.contains("gpu.*: .*CUDA").all()
        assert table.filter(like="mine").size
    assert result.figure_names == {
        "latency",
        "speedup_one_message",
        "fig3",
        "fig4",
        "speedup_many_messages",
    }


def test_every_claim_has_its_kind_and_evidence_that_exists(result):
    claims = result.claims.rename(lambda name: int(name.removeprefix("fadhil-")))
    assert {kind: sorted(ids) for kind, ids in claims.groupby("kind").groups.items()} == {
        "main": [1, 9, 11, 12],
        "supporting": [4, 5, 6, 8, 10, 13],
        "erratum": [2, 3, 7],
    }
    made = {path.stem for path in result.results.glob("*.csv")} | result.figure_names
    assert set(claims.evidence.str.split().sum()) - made == {"throughput_by_batch"}
    assert set(claims.verdict[[6, 9, 10, 12, 13]]) == {UNTESTED}
    assert set(claims.verdict[[2, 3, 7]]) == {"contradicted"}
    assert claims.verdict[8] == YES


@pytest.mark.parametrize(
    ("threads_run", "gpu_speed", "verdict"), [(8, 3, YES), (1, 0.001, NO)], ids=["gain", "none"]
)
def test_the_experiment_decides_the_main_claims(
    tmp_path, monkeypatch, threads_run, gpu_speed, verdict
):
    """Threads can gain only if the notebook hands them several blocks."""
    result = run_modelled(
        SLUG,
        tmp_path,
        monkeypatch,
        until="fadhil-12",
        cores=8,
        threads_run=threads_run,
        gpu=Modelled(at_once=1000, speed=gpu_speed),
        key_bits=[4096],
        messages=[600],
    )
    main = result.claims.query("kind == 'main'")
    assert main.verdict.tolist() == [verdict] * 4
    assert (result.verdicts["fadhil-4"], result.verdicts["fadhil-5"]) == (YES, NO)
    assert result.table(6).decrypt_multithread_speedup[0] == pytest.approx(min(6, threads_run))


def by_key(value, bits=8192):
    return made_up({bits: value}, "key_bits", spread=0.03)


def by_count(value, count=600):
    return made_up({count: value}, "messages", spread=0.03)


def threads(gain, cores, bits=8192, drift=0.02):
    return {"gain": by_key(gain, bits), "cores": cores, "drift": drift}


def gpu(column, sequential, threaded, tuned):
    gains = {"sequential": sequential, "threaded": threaded, "tuned": tuned}
    return {name: column(gain) for name, gain in gains.items()} | {"drift": 0.02}


def crossing(gains):
    column = made_up(gains, "key_bits", spread=0.03)
    return {"sequential": 2 * column, "threaded": column, "drift": 0.02}


def doubling(ratio, count=32768):
    return {"ratio": by_count(ratio, count), "cpu_ratio": 6.5, "drift": 0.02}


def division(printed, encryption, decryption):
    """Evidence as printed, and with the speed-ups that the printed times give."""
    divided = {
        f"{operation}_{name}_speedup": table.sequential_ms / table[f"{name}_ms"]
        for operation, table in {"encrypt": encryption, "decrypt": decryption}.items()
        for name in ("multithread", "gpu")
    }
    return [
        ("contradicted", {"printed": printed, "divided": divided}),
        (YES, {"printed": pd.DataFrame(divided), "divided": divided}),
    ]


def test_every_rule_suits_an_h100_two_cores_and_noise():
    """Each timed claim's first cases are an H100 with 64 cores, two cores, and its threshold."""
    cases = {
        "fadhil-1": [
            (YES, threads(10.2, 64)),
            (YES, threads(1.8, 2)),
            (UNCLEAR, threads(1.42, 2)),
            (UNCLEAR, threads(1.6, 2, drift=0.3)),
            (NO, threads(1.0, 2)),
            (NO, threads(2.0, 64)),
            (YES, threads(6.04, 8)),
            (UNTESTED, threads(1.0, 1)),
            (UNTESTED, threads(1.0, 64, bits=768)),
        ],
        "fadhil-11": [
            (YES, threads(5.4, 64)),
            (UNTESTED, threads(1.8, 2)),
            (UNCLEAR, threads(4.5, 64)),
            (NO, threads(3.0, 8)),
            (UNTESTED, threads(2.9, 64, bits=2048)),
        ],
        "fadhil-9": [
            (NO, gpu(by_key, 1.2, 0.12, 100)),
            (UNTESTED, gpu(by_key, None, None, None)),
            (UNCLEAR, gpu(by_key, 10, 1.0, 100)),
            (YES, gpu(by_key, 23, 3.8, None)),
        ],
        "fadhil-12": [
            (YES, gpu(by_count, 90, 1.6, 1000)),
            (UNTESTED, gpu(by_count, None, None, None)),
            (UNCLEAR, gpu(by_count, 60, 1.0, 1000)),
            (NO, gpu(by_count, 30, 0.5, 1000)),
            (UNTESTED, gpu(lambda gain: by_count(gain, 8), 0.5, 0.1, 10)),
        ],
        "fadhil-4": [
            (YES, {"ratio": by_key(11), "drift": 0.02}),
            (YES, {"ratio": by_key(6, 4096), "drift": 0.1}),
            (UNCLEAR, {"ratio": by_key(6), "drift": 0.02}),
            (NO, {"ratio": by_key(1), "drift": 0.02}),
            (UNTESTED, {"ratio": by_key(1, 768), "drift": 0.02}),
        ],
        "fadhil-5": [
            (NO, threads(1.0, 64)),
            (NO, threads(1.0, 2)),
            (UNCLEAR, threads(1.5, 2)),
            (YES, threads(3.7, 8)),
            (UNTESTED, threads(1.0, 1)),
            (UNTESTED, threads(1.0, 2, bits=1024)),
        ],
        "fadhil-13": [
            (verdict, {"gain": by_key(gain), "drift": 0.02})
            for verdict, gain in [(NO, 0.1), (UNTESTED, None), (UNCLEAR, 1.5), (YES, 18)]
        ],
        "fadhil-10": [
            (NO, crossing({2048: 0.05, 3072: 0.05})),
            (UNTESTED, crossing({2048: None, 3072: None})),
            (UNCLEAR, crossing({2048: 0.5, 3072: 1.0})),
            (YES, crossing({2048: 0.55, 3072: 1.15})),
            (NO, crossing({2048: 2.0, 3072: 3.0})),
            (UNTESTED, crossing({1024: 0.5, 2048: 0.5})),
        ],
        "fadhil-6": [
            (YES, doubling(7.8)),
            (UNTESTED, doubling(None)),
            (UNCLEAR, doubling(3.6)),
            (NO, doubling(2)),
            (NO, doubling(20)),
            (UNTESTED, doubling(7.8, count=600)),
        ],
        "fadhil-8": [(YES, {"right": 9, "cases": 9}), ("contradicted", {"right": 8, "cases": 9})],
        "fadhil-2": division(TABLES[5], TABLES[1], TABLES[2]),
        "fadhil-3": division(TABLES[6], TABLES[3], TABLES[4]),
        "fadhil-7": [
            ("contradicted", {"table1": TABLES[1], "table7": TABLES[7]}),
            (YES, {"table1": TABLES[7], "table7": TABLES[7]}),
        ],
    }
    assert_rules_flip(SLUG, cases)


def test_the_rule_finds_the_two_cells_of_table_6_that_do_not_follow():
    (_, evidence), _ = division(TABLES[6], TABLES[3], TABLES[4])
    verdict = claim_rules(SLUG)["fadhil-3"](**evidence)
    assert "0.833 for 0.166" in verdict.measured
    assert "0.664 for 0.132" in verdict.measured
    assert verdict.reason.startswith("2 of 28")
