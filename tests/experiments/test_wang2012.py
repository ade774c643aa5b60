import pytest

from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.experiments.papers.wang2012 import workloads
from tests.notebooks import assert_rules_flip, published, run_notebook


def test_the_notebook_makes_every_table_figure_and_claim(tmp_path):
    result = run_notebook("wang2012", tmp_path)
    assert result.table(1)[["cpu_ms", "kernels_ms", "textbook_ms"]].gt(0).all(axis=None)
    assert result.table(2).multiplications.dropna().tolist() == [127, 63, 31, 15]
    primitives = result.table(3).set_index("platform")
    times = primitives[["encrypt_s", "decrypt_ms", "recrypt_s"]]
    assert times.drop("gpu").gt(0).all(axis=None)
    assert times.loc["gpu"].gt(0).all() or "CUDA" in primitives.note["gpu"]
    assert result.table("recrypt_steps").kernels_s.gt(0).all()
    assert result.figure_names == {
        "products",
        "product_speedups",
        "primitives",
        "recrypt",
        "headroom",
    }
    assert result.verdicts == {
        **{f"wang-{k}": "reproduced" for k in (1, 4, 6, 7, 8)},
        **{f"wang-{k}": "contradicted" for k in (2, 3, 5)},
        "wang-9": "not testable here",
    }


@pytest.mark.parametrize("backend", [GmpBackend(), CpuBackend()], ids=["gmp", "cpu"])
@pytest.mark.parametrize(
    ("workload", "size"),
    [("modular_product", 20_000), ("encrypt_sparse", 64), ("recrypt", 64)],
)
def test_a_check_refuses_a_wrong_residue(backend, workload, size):
    trial = getattr(workloads, workload)(backend, size, seed=1)
    result = trial.call()
    assert trial.check(result)
    assert not trial.check([result[0] >> 1] if backend.name == "gmp" else result >> 1)


def test_rules_flip():
    table2 = published("wang2012", 2)
    counts = {"printed": table2, "counted": table2.multiplications}
    times = {"product_ms": 0.765, "encrypt_ms": 220, "products": 31}
    good, bad = ({"ands": 21, "ands_right": right} for right in (21, 10))
    prime = {"extracted": 0xFFFFFFF000000001}
    speedups = {"table": [7.68, 7.4, 6.59], "ours": []}
    assert_rules_flip(
        "wang2012",
        {
            "wang-1": [
                ("reproduced", {**prime, "corrected": 2**64 - 2**32 + 1}),
                ("not reproduced", {**prime, "corrected": 0xFFFFFFF000000001}),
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
                ("contradicted", {"dense": bad, "sparse": good, "dimension": 512}),
                ("reproduced", {"dense": good, "sparse": good, "dimension": 2048}),
                ("not testable here", {"dense": good, "sparse": good, "dimension": 64}),
                ("not testable here", {"dense": bad, "sparse": bad, "dimension": 2048}),
            ],
        },
    )
