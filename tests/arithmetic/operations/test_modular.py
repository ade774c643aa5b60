import random

import gmpy2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import mulmod, powmod
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.stress import runs_of_bits, stressing_moduli, stressing_residues
from tests.backends import BACKENDS
from tests.vectors import vector_columns

each_backend = pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)
by_name = pytest.mark.parametrize("backend", ["auto", "cpu", "gmp", "textbook"])


def stressing(most_bits):
    bits, seeds = st.integers(1, most_bits), st.integers(0, 2**32)
    return st.builds(runs_of_bits, bits, seeds.map(random.Random))


def signed(numbers):
    return st.builds(int.__mul__, numbers, st.sampled_from([1, 1, -1]))


@each_backend
@pytest.mark.parametrize("reduction", ["auto", "barrett"])
def test_openssl_vectors_pass(backend, reduction):
    *operands, expected = vector_columns("powmod.jsonl", "base", "exp", "mod", "result")
    assert powmod(*operands, backend=backend, reduction=reduction) == expected
    rows = zip(*operands, strict=True)
    assert [powmod(*row, backend=backend, reduction=reduction) for row in rows] == expected
    *operands, expected = vector_columns("mulmod.jsonl", "a", "b", "mod", "result")
    assert mulmod(*operands, backend=backend, reduction=reduction) == expected
    rows = zip(*operands, strict=True)
    assert [mulmod(*row, backend=backend, reduction=reduction) for row in rows] == expected


@each_backend
@given(
    st.lists(
        st.tuples(signed(stressing(17_000)), stressing(80), signed(stressing(16_384)).filter(bool)),
        min_size=1,
        max_size=10,
    )
)
def test_mixed_batches_match_python(backend, items):
    a, b, n = zip(*items, strict=True)
    assert powmod(a, b, n, backend=backend) == [gmpy2.powmod(*item) for item in items]
    assert mulmod(a, a[::-1], n, backend=backend) == [
        x * y % m for x, y, m in zip(a, a[::-1], n, strict=True)
    ]


# Moduli that just fill, and just overflow, 49- and 52-bit digits, with and without guard bits.
EDGES = [2, 64, 192, 193, 256, 257, 260, 1025, 1026, 1029, 1030, 1036, 1037, 1040, 1041, 2054]


@each_backend
@pytest.mark.parametrize("reduction", ["auto", "montgomery", "barrett"])
def test_moduli_at_the_edges_of_a_digit_match_gmp(backend, reduction):
    source = random.Random(2)
    for bits in [*EDGES, 4096, 16_384]:
        for n in stressing_moduli(bits, 3, source, odd=reduction != "barrett"):
            bases = stressing_residues(n, 9, source)
            exponent = 2**70 - 3 if bits < 4096 else 11
            expected = gmpy2.powmod_base_list(bases, exponent, n)
            assert powmod(bases, exponent, n, backend=backend, reduction=reduction) == expected
            assert (
                powmod(bases[1], exponent, n, backend=backend, reduction=reduction) == expected[1]
            )


@each_backend
@pytest.mark.parametrize("modulus", [2**521 - 1, 2**520 + 2**300], ids=["odd", "even"])
@pytest.mark.parametrize("exponent_bits", [1, 17, 256])
def test_one_base_with_many_exponents_matches_gmp(backend, modulus, exponent_bits):
    exponents = stressing_residues(2**exponent_bits, 300, random.Random(3))
    expected = gmpy2.powmod_exp_list(-7, exponents, modulus)
    assert powmod(-7, exponents, modulus, backend=backend) == expected


@by_name
def test_corner_cases_match_python(backend):
    cases = [(0, 0, 7), (0, 0, 1), (5, 3, 1), (5, 3, -1), (-2, 3, -7), (3, 2**300, 10), (3, -2, 10)]
    cases += [(2, -1, 1), (3, -1, -7), (True, True, 2)]
    assert [powmod(*case, backend=backend) for case in cases] == [pow(*case) for case in cases]
    assert powmod(*zip(*cases, strict=True), backend=backend) == [pow(*case) for case in cases]
    for base, exponent, n in cases:
        assert powmod(base, [exponent] * 2, n, backend=backend) == [pow(base, exponent, n)] * 2


@by_name
def test_single_integers_serve_every_item(backend):
    assert powmod(2, 10, [7, 1000, 9], backend=backend) == [2, 24, 7]
    assert powmod(2, 10, [7, 7], backend=backend) == [2, 2]
    assert powmod(2, [3, -1], 7, backend=backend) == [1, 4]
    assert mulmod(20, [3, 4], [7, 11], backend=backend) == [4, 3]
    assert mulmod(20, 3, [7, 11], backend=backend) == [4, 5]
    assert powmod([2], 3, 7, backend=backend) == [1]
    assert powmod([], 3, 7, backend=backend) == []


@pytest.mark.parametrize(
    "bases",
    [
        (2, 3),
        range(2, 4),
        iter([2, 3]),
        np.array([2, 3], np.uint8),
        pd.Series([2, 3], index=[9, 0]),
        [gmpy2.mpz(2), np.int64(3)],
        {"a": 2, "b": 3}.values(),
    ],
    ids=lambda bases: type(bases).__name__,
)
def test_any_ordered_iterable_of_integers_is_a_batch(bases):
    result = powmod(bases, np.array(9), gmpy2.xmpz(1000))
    assert result == [512, 683]
    assert {type(x) for x in result} == {int}


@pytest.mark.parametrize(
    "base", ["12", b"12", bytearray(1), 2.0, {1}, {1: 2}, None, np.ones((2, 2), int), np.ones(2)]
)
def test_what_is_not_integers_is_refused(base):
    with pytest.raises(TypeError, match="base"):
        powmod(base, 3, 7)


@pytest.mark.parametrize(
    ("operands", "options", "error", "message"),
    [
        (([1, 2.5], 3, 7), {}, TypeError, r"base\[1\] must be an integer, not float"),
        (([1, 2], [3], 7), {}, ValueError, "base has 2, exponent has 1"),
        ((2, 3, [7, 0]), {}, ValueError, r"modulus\[1\] is zero"),
        ((2, 3, [7, 8]), {"reduction": "montgomery"}, ValueError, r"modulus\[1\] is even"),
        ((6, -1, [7, 2**900 + 1, 9]), {}, ValueError, "item 2 has no inverse"),
        ((2, 3, 7), {"reduction": "fast"}, ValueError, "auto, montgomery, barrett"),
        (([], 3, 7), {"backend": "gpu"}, ValueError, "auto, cpu, cuda, gmp, textbook"),
        ((2, 3, 7), {"threads": 0}, ValueError, "threads must be at least 1"),
        ((2, 3, 2**16_384 + 1), {"backend": "cpu"}, ValueError, "16,384 bits"),
        ((2, 3, 2**16_384 + 1), {"backend": "textbook"}, ValueError, "16,384 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(operands, options, error, message):
    with pytest.raises(error, match=message):
        powmod(*operands, **options)


def test_auto_takes_a_modulus_past_the_kernels_limit():
    assert powmod(3, 20_000, 2**20_000 + 1) == pow(3, 20_000, 2**20_000 + 1)


def test_a_product_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="134,217,728 bits"):
        mulmod(2, 3, 1 << 2**27)


def test_chunks_keep_their_order_and_their_indices():
    class SmallChunks(GmpBackend):
        def chunk_items(self, bits):
            return 3

    moduli = [2 ** (100 + 900 * (i % 2)) + 2 * i + 1 for i in range(20)]
    expected = [pow(2, -i, n) for i, n in enumerate(moduli)]
    assert powmod(2, range(0, -20, -1), moduli, backend=SmallChunks()) == expected
    with pytest.raises(ValueError, match="item 17 "):
        powmod([1] * 17 + [0] * 3, -1, moduli, backend=SmallChunks())
