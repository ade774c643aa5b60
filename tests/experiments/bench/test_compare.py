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
        ({"auto": pow}, {"backends": "auto"}, ValueError, "another name"),
        ({"mine": pow}, {"backends": ["cpu", "gpu"]}, ValueError, "'gpu': choose from auto, cpu"),
        ({"mine": pow}, {"backends": None}, ValueError, "unknown backend None"),
        ({"mine": pow}, {"threads": 0}, ValueError, "threads must be at least 1"),
        ({}, {"backends": ()}, ValueError, "nothing to compare"),
        ({"mine": lambda *_: [1]}, {}, ValueError, "1 results for 16 bases"),
        ({"mine": lambda *_: 1 / 0}, {}, ZeroDivisionError, "division"),
    ],
)
def test_a_mistake_is_named(functions, options, error, message):
    with pytest.raises(error, match=message):
        rsa_lab.compare(functions, **options)


@pytest.mark.parametrize(
    ("backends", "rows", "caption"),
    [
        ("textbook", ["textbook"], "exponent; textbook on one thread."),
        ((), [], "with a full-length exponent."),
        (["gmp", "auto", "gmp", "cpu"], ["gmpy2", "auto", "cpu"], "; gmpy2, auto and cpu on one"),
    ],
)
def test_the_back_ends_that_are_named_race_once_each_in_their_order(backends, rows, caption):
    result = rsa_lab.compare({"mine": pow}, bits=64, batch=4, backends=backends)
    assert list(result.table.loc[64].index) == ["mine", *rows]
    assert result.table.notna().all(axis=None)
    assert ("vs_gmpy2" in result.table) == ("gmpy2" in rows)
    assert caption in result._repr_html_()


def test_a_function_may_have_the_name_of_a_back_end_that_has_no_such_row():
    functions = dict.fromkeys(["cuda", "cpu", "gmp"], pow)
    table = rsa_lab.compare(functions, bits=64, batch=4, backends="gmp").table
    assert list(table.loc[64].index) == ["cuda", "cpu", "gmp", "gmpy2"]


def test_cuda_without_a_card_is_refused_before_any_function_is_called(monkeypatch):
    def no_card():
        raise rsa_lab.BackendUnavailable("no CUDA device")

    monkeypatch.setattr("rsa_lab.arithmetic.cuda.runtime.card.bindings", no_card)
    with pytest.raises(rsa_lab.BackendUnavailable, match="no CUDA device"):
        rsa_lab.compare({"mine": lambda *_: 1 / 0}, backends=["cpu", "cuda"])
