"""Plain products on the GPU, against gmpy2."""

import random
from bisect import bisect

import pytest
from gmpy2 import mpz

from rsa_kernels.cuda.ntt.plan import TILE_LEVELS, shortest_plan
from rsa_lab import multiply
from rsa_lab.arithmetic.cuda.ntt import products
from rsa_lab.arithmetic.stress import runs_of_bits
from tests.arithmetic.cuda.conftest import ON_A_CARD
from tests.vectors import vector_columns

pytestmark = pytest.mark.usefixtures("gpu")

MOST_LEVELS = 23 if ON_A_CARD else 15


def check(a, b):
    exact = multiply(a, b, backend="cuda") == mpz(a) * b  # pytest cannot print such ints.
    assert exact, f"{a.bit_length()} by {b.bit_length()} bits"


def longest_factors(levels):
    """The most bits that two equal factors can have in a transform of that length."""
    return bisect(range(1 << 30), levels, lo=1, key=lambda n: shortest_plan(n, n).levels) - 1


def test_products_match_openssls_vectors():
    a, b, results = vector_columns("product.jsonl", "a", "b", "result")
    assert multiply(a, b, backend="cuda") == results


def test_operands_are_signed_and_broadcast():
    values = [0, 1, -1, 3**20_000, -(2**500)]
    assert multiply(values, -7, backend="cuda") == [-7 * x for x in values]
    assert multiply([], 5, backend="cuda") == []
    assert multiply(0, 0, backend="cuda") == 0


@pytest.mark.parametrize("levels", range(TILE_LEVELS, MOST_LEVELS + 1))
def test_both_sides_of_each_transform_length_are_exact(levels):
    source, longest = random.Random(levels), longest_factors(levels)
    assert shortest_plan(longest + 1, longest + 1).levels == levels + 1
    for bits in (longest, longest + 1):
        check(2**bits - 1, 2**bits - 1)
        check(runs_of_bits(bits, source) | 1 << bits - 1, source.getrandbits(bits) | 1 << bits - 1)


@pytest.mark.parametrize("width", range(16, 27))
def test_every_digit_width_is_exact(width):
    bits, source = 1024 * width, random.Random(width)
    assert shortest_plan(bits, bits) == (TILE_LEVELS, width)
    check(2**bits - 1, source.getrandbits(bits) | 1 << bits - 1)


@pytest.mark.parametrize("short", [1, 31, 5_000])
def test_unbalanced_sizes_are_exact(short):
    source = random.Random(short)
    a, b = source.getrandbits(250_003), 2**short - 1
    check(a, b)
    check(b, 2**253_952 - 1)


def test_a_product_of_three_passes_is_exact():
    bits = longest_factors(18) + 1
    assert len(shortest_plan(bits, bits).passes) == 3
    factor = random.Random(1).getrandbits(bits // 2) << bits // 2 + 1 | 2 ** (bits // 2) - 1
    check(factor | 1 << bits - 1, factor | 1 << bits - 1)


@pytest.mark.parametrize("megabits", [1, 2, 4, 8, 16, 128] if ON_A_CARD else [1])
def test_all_ones_operands_are_exact(megabits):
    ones = 2 ** (megabits << 20) - 1
    check(ones, ones)


def test_a_batch_of_mixed_sizes_goes_in_chunks_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(products, "_CHUNK_POINTS", 1 << 12)
    source = random.Random(2)
    a, b = ([source.getrandbits(source.choice((9, 900, 30_000))) for _ in range(12)] for _ in "ab")
    exact = multiply(a, b, backend="cuda") == [x * y for x, y in zip(a, b, strict=True)]
    assert exact
