import pytest

import rsa_lab


def by_lists(bases, exponent, modulus):
    return [pow(base, exponent, modulus) for base in bases]


def test_functions_of_lists_and_of_single_bases_are_timed_beside_ours(tmp_path):
    result = rsa_lab.compare({"<mine>": by_lists, "pow": pow}, bits=[64, 256], batch=16)
    table = result.table.loc[256]
    assert list(table.index) == ["<mine>", "pow", "cpu", "gmpy2"]
    assert table.per_second.to_numpy() == pytest.approx(16 / table.seconds.to_numpy())
    assert table.vs_gmpy2["cpu"] == pytest.approx(table.seconds["gmpy2"] / table.seconds["cpu"])
    assert "&lt;mine&gt;" in result._repr_html_()
    result.save_plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_carry_bug_that_random_operands_would_miss_is_named():
    def loses_a_carry(base, exponent, modulus):
        return pow(base, exponent, modulus) ^ (base >> 64 & 2**64 - 1 == 2**64 - 1)

    with pytest.raises(ValueError, match=r"mine is wrong for base = 0xf+e, exponent = 0x1, "):
        rsa_lab.compare({"mine": loses_a_carry}, bits=256, batch=4)


def test_a_function_that_fails_only_on_the_timed_batch_is_caught():
    def forgets_late_items(bases, exponent, modulus):
        return by_lists(bases[:20], exponent, modulus) + [0] * len(bases[20:])

    with pytest.raises(ValueError, match=r"mine is wrong .* it gave 0x0"):
        rsa_lab.compare({"mine": forgets_late_items}, bits=64, batch=21)


@pytest.mark.parametrize(
    ("functions", "options", "error", "message"),
    [
        (pow, {}, TypeError, "map names to functions"),
        ({"cpu": pow}, {}, ValueError, "another name"),
        ({"mine": pow}, {"bits": 20_000}, ValueError, "16,384"),
        ({"mine": pow}, {"batch": 0}, ValueError, "batch"),
        ({"mine": lambda *_: [1]}, {}, ValueError, "1 results for 16 bases"),
        ({"mine": lambda *_: 1 / 0}, {}, ZeroDivisionError, "division"),
    ],
)
def test_a_mistake_is_named(functions, options, error, message):
    with pytest.raises(error, match=message):
        rsa_lab.compare(functions, **options)
