"""Wang et al.: the notebook and its rules."""

import pytest

from tests.experiments.papers.rehearsal import NO, UNCLEAR, UNTESTED, YES, rehearse
from tests.notebooks import assert_rules_flip, made_up, published, run_as_a_reader

SLUG = "wang2012"
PRIMITIVES = ["Encrypt", "Decrypt", "Recrypt"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_as_a_reader(SLUG, tmp_path_factory.mktemp(SLUG))


def test_without_a_gpu_everything_else_is_measured(result):
    timed = ["cpu_ms", "tuned_cpu_ms", "sequential_ms", "mine_ms", "mine_speedup"]
    assert result.table(1)[timed].gt(0).all(axis=None)
    assert result.table(2).multiplications.tolist() == [127, 63, 31, 15]
    primitives = result.table(3).set_index("platform")
    assert primitives[["encrypt_s", "decrypt_ms", "recrypt_s"]].drop("gpu").gt(0).all(axis=None)
    assert "CUDA" in primitives.note["gpu"]
    assert result.table("recrypt_steps")[["gmp_s", "tuned_cpu_s"]].gt(0).all(axis=None)
    assert result.table("our_ways").recrypt_s.count() == 2
    figures = {"products", "product_speedups", "primitives", "recrypt", "headroom"}
    assert result.figure_names == figures


def test_one_encrypt_has_one_time(result):
    by_window = result.table("windows").set_index("window_size").tuned_cpu_ms
    in_table3 = result.table(3).set_index("platform").encrypt_s["tuned_cpu"]
    assert 1000 * in_table3 == pytest.approx(by_window[16])


def test_without_a_gpu_each_main_claim_shows_what_the_cpu_gained_and_a_remedy(result):
    main = result.claims.query("kind == 'main'")
    assert main.measured.str.contains(r"no GPU; .* one CPU thread .*\d times").all()
    assert main.remedy.str.contains("GPU.*--profile paper").all()


def test_every_claim_has_its_kind_and_evidence_that_exists(result):
    claims = result.claims.rename(lambda name: int(name.removeprefix("wang-")))
    groups = claims.groupby(["kind", "verdict"]).groups
    assert {key: sorted(ids) for key, ids in groups.items()} == {
        ("main", UNTESTED): [10, 11, 12],
        ("supporting", YES): [4, 6, 7, 8],
        ("erratum", "contradicted"): [2, 3, 5],
        ("doubtful", "contradicted"): [1],
        ("erratum", UNTESTED): [9],
    }
    made = {path.stem for path in result.results.glob("*.csv")} | result.figure_names
    assert set(claims.evidence.str.split().sum()) <= made


def test_the_timings_decide_the_main_claims(tmp_path):
    """Table 3's claim is judged only at dimension 2048, whose keys take too long to make here."""
    gain_by_size = {1024: 40, 16384: 20}
    gain_by_sweep = {"window": 3, "decrypt": 5, "recrypt_by_factors": 7}

    def clock(sweep, implementation, operand_kbits=None, **row):
        gain = gain_by_size.get(operand_kbits) or gain_by_sweep.get(sweep)
        return 0.1 / gain if implementation == "gpu" else 0.1

    options = {"cores": 2, "card": True, "calls": False, "until": "wang-10"}
    result = rehearse(SLUG, tmp_path, clock, **options, operand_kbits=[*gain_by_size])
    assert [result.verdicts[f"wang-{k}"] for k in (10, 11, 12)] == [UNTESTED, YES, NO]
    assert result.claims.measured["wang-11"] == "40 times at 1024 kbit, and 20 at 16384"
    assert result.claims.measured["wang-10"] == "3, 5 and 7 times, at dimension 64"


def by_size(*gains, sizes=(1024, 16384)):
    return made_up(dict(zip(sizes, gains, strict=True)), "operand_kbits", spread=0.03)


def growth(gain):
    return {"gain": gain, "cpu_gain": by_size(3.5, 4.6)}


def products(gain):
    return growth(gain) | {"with_transfers": gain / 3}


def scheme(*gains, dimension=2048, window=64):
    def column(values):
        return made_up(dict(zip(PRIMITIVES, values, strict=True)), "primitive", spread=0.03)

    others = {"cpu_gain": column([20, 7, 7]), "dimension": dimension, "window": window}
    return {"gain": column(gains), **others}


def test_every_rule_suits_an_h100_two_cores_and_noise():
    """Each timed claim's first cases are an H100, a machine with no GPU, and its threshold."""
    table2 = published(SLUG, 2)
    counts = {"printed": table2, "counted": table2.multiplications}
    times = {"product_ms": 0.765, "encrypt_ms": 220, "products": 31}
    good, bad = ({"ands": 21, "ands_right": right} for right in (21, 10))
    prime, speedups = 2**64 - 2**32 + 1, {"table": [7.68, 7.4, 6.59]}
    assert_rules_flip(
        SLUG,
        {
            "wang-10": [
                (YES, scheme(80, 20, 25)),
                (UNTESTED, scheme(None, None, None)),
                (UNCLEAR, scheme(80, 3.7, 25)),
                (NO, scheme(80, 2, 25)),
                (UNTESTED, scheme(40, 9, 12, window=16)),
                (UNTESTED, scheme(40, 9, 12, dimension=1024)),
                (UNTESTED, scheme(40, 2, 12, dimension=1024)),
            ],
            "wang-11": [
                (YES, products(by_size(40, 150))),
                (UNTESTED, products(by_size(None, None))),
                (UNCLEAR, products(by_size(5.3, 150))),
                (NO, products(by_size(6, 6))),
                (UNTESTED, products(by_size(1, 40, sizes=(32, 1024)))),
                (UNTESTED, products(by_size(1, 2, sizes=(32, 64)))),
            ],
            "wang-12": [
                (YES, growth(by_size(40, 150))),
                (UNTESTED, growth(by_size(None, None))),
                (UNCLEAR, growth(by_size(40, 41))),
                (NO, growth(by_size(40, 20))),
                (UNTESTED, growth(by_size(1, 2, sizes=(32, 64)))),
            ],
            "wang-1": [
                ("contradicted", {"our_copy": 0xFFFFFFF000000001, "corrected": prime}),
                ("reproduced", {"our_copy": prime, "corrected": prime}),
            ],
            "wang-2": [
                ("contradicted", {"as_printed": 2**254, "doubled": 1}),
                ("reproduced", {"as_printed": 1, "doubled": 1}),
            ],
            "wang-3": [
                ("contradicted", {**speedups, "quoted": {"introduction": [8, 8, 7.6]}}),
                ("reproduced", {**speedups, "quoted": {"abstract": [7.7, 7.4, 6.6]}}),
            ],
            "wang-4": [
                ("reproduced", {"from_one": 1, "from_zero": 1}),
                ("not reproduced", {"from_one": 0.5, "from_zero": 1}),
            ],
            "wang-5": [
                ("contradicted", {"as_printed": 0, "with_powers": 1}),
                ("reproduced", {"as_printed": 1, "with_powers": 1}),
            ],
            "wang-6": [
                ("reproduced", {"centred_share": 1, "ordinary_share": 0.5}),
                ("not reproduced", {"centred_share": 0.5, "ordinary_share": 0.5}),
            ],
            "wang-7": [
                ("reproduced", {**counts, "d_bits": 785_000}),
                ("not reproduced", {**counts, "d_bits": 1_100_000}),
                ("not reproduced", {**counts, "d_bits": 785_000, "counted": counts["counted"] + 1}),
            ],
            "wang-8": [
                ("reproduced", {**times, "decrypt_ms": 2.5}),
                ("not reproduced", {**times, "decrypt_ms": 1}),
            ],
            "wang-9": [
                ("contradicted", {"dense": bad, "sparse": good, "dimension": 2048}),
                ("reproduced", {"dense": good, "sparse": good, "dimension": 2048}),
                ("not testable here", {"dense": bad, "sparse": good, "dimension": 512}),
                ("not testable here", {"dense": bad, "sparse": bad, "dimension": 2048}),
            ],
        },
    )
