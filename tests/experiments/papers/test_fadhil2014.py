"""Fadhil and Younis: the notebook, its experiment and its rules."""

import pandas as pd
import pytest

from tests.experiments.papers.rehearsal import NO, UNCLEAR, UNTESTED, YES, rehearse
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
        "erratum": [2, 3],
        "doubtful": [7],
    }
    made = {path.stem for path in result.results.glob("*.csv")} | result.figure_names
    assert set(claims.evidence.str.split().sum()) - made == {"throughput_by_batch"}
    assert set(claims.verdict[[2, 3, 7]]) == {"contradicted"}
    assert (claims.verdict[8], claims.verdict[5]) == (YES, NO)


def test_off_the_papers_parameters_each_timed_claim_shows_a_figure_and_a_remedy(result):
    timed = result.claims.loc[[f"fadhil-{k}" for k in (1, 4, 6, 9, 10, 11, 12, 13)]]
    assert set(timed.verdict) == {UNTESTED}
    assert timed.measured.str.contains(r"\d\.?\d* (?:times|from|ms)").all()
    assert timed.remedy.str.contains("--profile paper").all()
    assert "8 physical cores" in timed.remedy["fadhil-11"]
    assert "at most 5.5 at 8192 bits on 8 cores (calculated)" in timed.measured["fadhil-11"]
    assert "GPU" in timed.remedy["fadhil-9"]


def rehearsed(folder, threads_gain, gpu_gain, *, until, **machine):
    """Under the keys and on the batch at which the paper's claims are judged."""

    def clock(sweep, implementation, **row):
        gains = {"threaded": threads_gain, "gpu": gpu_gain}
        return (0.5 if sweep.startswith("long") else 0.1) / gains.get(implementation, 1)

    sizes = {"key_bits": [3072], "batch_key_bits": 1024, "messages": [600]}
    return rehearse(SLUG, folder, clock, calls=False, until=until, **machine, **sizes)


@pytest.mark.parametrize(("gains", "verdict"), [((4, 12), YES), ((1, 0.5), NO)], ids=str)
def test_the_timings_decide_the_claims(tmp_path, gains, verdict):
    result = rehearsed(tmp_path, *gains, until="fadhil-12", cores=64, card=True)
    assert [result.verdicts[f"fadhil-{k}"] for k in (1, 9, 12, 13, 4)] == [verdict] * 4 + [YES]
    assert result.claims.measured["fadhil-1"].startswith(f"{gains[0]:.2f} times at 3072 bits")
    workers = result.table("samples").query("implementation == 'threaded'").groupby("sweep").workers
    assert (workers.max().short_decryption, workers.max().long_decryption) == (1, 5)


@pytest.mark.parametrize(
    ("gain", "machine", "verdict"),
    [
        (1.5, {"cores": 2}, YES),
        (1.0, {"cores": 2, "free": 1}, UNCLEAR),
        (1.0, {"cores": 1}, UNTESTED),
    ],
    ids=["idle", "busy", "one core"],
)
def test_a_missing_core_never_counts_against_the_threads(tmp_path, gain, machine, verdict):
    result = rehearsed(tmp_path, gain, 1, until="fadhil-1", **machine)
    assert result.verdicts["fadhil-1"] == verdict
    assert ("busy" in result.claims.reason["fadhil-1"]) == ("free" in machine)


def by_key(value, bits=3072):
    return made_up({bits: value}, "key_bits", spread=0.03)


def threads(gain, cores, bits=3072):
    return {"gain": by_key(gain, bits), "cores": cores}


def race(rows, axis="key_bits", **others):
    """Evidence from each row's times for the sequential, threaded and GPU programs."""
    times = {
        name: made_up({label: row[at] for label, row in rows.items()}, axis, spread=0.02)
        for at, name in enumerate(["sequential", "threaded", "gpu"])
    }
    return {"times": times | {"tuned_gpu": times["gpu"] / 50}, "cores": 2, **others}


def batch(*times, count=600, bits=1024):
    return race({count: times}, "messages", bits=bits)


def doubling(ratio, count=32768, bits=1024):
    ratio = made_up({count: ratio}, "messages", spread=0.03)
    return {"ratio": ratio, "cpu_ratio": made_up(6.5), "bits": bits}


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
            (YES, threads(4.7, 64)),
            (YES, threads(1.5, 2)),
            (UNCLEAR, threads(1.2, 2)),
            (NO, threads(1.0, 2)),
            (NO, threads(1.0, 64)),
            (UNTESTED, threads(1.0, 1)),
            (UNTESTED, threads(1.0, 64, bits=768)),
            (UNTESTED, threads(3.0, 64, bits=3000)),
        ],
        "fadhil-11": [
            (YES, threads(5.4, 64, bits=8192)),
            (UNTESTED, threads(1.8, 2, bits=8192)),
            (UNCLEAR, threads(4.5, 64, bits=8192)),
            (NO, threads(3.0, 8, bits=8192)),
            (UNTESTED, threads(5.8, 64, bits=4096)),
        ],
        "fadhil-9": [
            (NO, race({3072: (10, 2, 8)})),
            (UNTESTED, race({3072: (10, 6, None)})),
            (UNCLEAR, race({3072: (10, 2, 2)})),
            (YES, race({1024: (1, 1, 9), 3072: (604, 193, 50)})),
            (UNTESTED, race({2048: (158, 63, 17)})),
        ],
        "fadhil-12": [
            (YES, batch(90, 1.6, 1)),
            (UNTESTED, batch(90, 50, None)),
            (UNCLEAR, batch(60, 1, 1)),
            (NO, batch(30, 0.5, 1)),
            (UNTESTED, batch(90, 1.6, 1, count=8)),
            (UNTESTED, batch(90, 1.6, 1, bits=512)),
        ],
        "fadhil-4": [
            (verdict, {"ratio": by_key(*found)})
            for verdict, *found in [(YES, 5), (UNCLEAR, 2), (NO, 1), (UNTESTED, 3, 2048)]
        ],
        "fadhil-5": [(NO, {"blocks": [95]}), (UNTESTED, {"blocks": [24, 24, 24, 23]})],
        "fadhil-13": [
            (verdict, {"times": race(rows)["times"]})
            for verdict, rows in [
                (NO, {3072: (1, 1, 10)}),
                (UNTESTED, {3072: (1, 1, None)}),
                (UNCLEAR, {3072: (1.2, 1.2, 1)}),
                (YES, {3072: (250, 74, 24)}),
                (UNTESTED, {1024: (9, 8, 3)}),
            ]
        ],
        "fadhil-10": [
            (NO, race({2048: (3, 1, 20), 3072: (5, 1, 20)})),
            (UNTESTED, race({2048: (2, 1, None), 3072: (2, 1, None)})),
            (UNCLEAR, race({2048: (2, 1, 2), 3072: (2, 1, 1)})),
            (YES, race({2048: (1.04, 2.82, 1.9), 3072: (2.99, 4.38, 2.6)})),
            (NO, race({2048: (4, 2, 1), 3072: (6, 3, 1)})),
            (UNTESTED, race({1024: (2, 1, 2), 2048: (2, 1, 2)})),
        ],
        "fadhil-6": [
            (YES, doubling(7.8)),
            (UNTESTED, doubling(None)),
            (UNCLEAR, doubling(3.6)),
            (NO, doubling(2)),
            (NO, doubling(20)),
            (UNTESTED, doubling(7.8, count=600)),
            (UNTESTED, doubling(7.8, bits=512)),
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
    assert "0.833 (encrypt, multithread, 1024 bits)" in verdict.measured
    assert "0.664 (encrypt, gpu, 1024 bits)" in verdict.measured
    assert verdict.reason.startswith("2 of the table's 28")
