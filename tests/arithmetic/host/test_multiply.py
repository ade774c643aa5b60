import os
import platform
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gmpy2 import mpz

from rsa_kernels.cpu.machine.unit import cpu_features
from rsa_lab.arithmetic.cpu import transform as cpu
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operations.products import multiply
from rsa_lab.arithmetic.stress import runs_of_bits
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from tests.vectors import vector_columns

KERNELS = {"cpu": CpuBackend(), "textbook": TextbookBackend()}
on_kernels = pytest.mark.parametrize("backend", KERNELS)
on_all = pytest.mark.parametrize("backend", [*KERNELS, "gmp", "auto"])


def check(a, b, **options):
    exact = multiply(a, b, **options) == mpz(a) * b  # Kept apart: pytest cannot print such ints.
    assert exact, f"{a.bit_length()} by {b.bit_length()} bits"


def transform_sizes(backend, most):
    bits, kind = 1, KERNELS[backend].cheapest(Job.of_products(most, most, 1))[0].kind()
    while (bits := kind.rounded_up(bits + 1)) <= most:
        yield bits


@on_all
def test_products_match_openssls_vectors(backend):
    a, b, products = vector_columns("product.jsonl", "a", "b", "result")
    assert multiply(a, b, backend=backend) == products


@on_all
def test_operands_are_signed_and_broadcast(backend):
    values = [0, 1, -1, 3**200, -(2**500)]
    assert multiply(values, -7, backend=backend) == [-7 * x for x in values]
    assert multiply(7, iter(values), backend=backend) == [7 * x for x in values]
    assert multiply(values, np.arange(-2, 3), backend=backend) == [0, -1, 0, 3**200, -(2**501)]
    assert multiply([], 5, backend=backend) == []
    assert multiply([2], 5, backend=backend) == [10]
    assert type(multiply(mpz(6), np.int8(7), backend=backend)) is int


@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        ([1, 2.0], 3, TypeError, r"a\[1\] must be an integer"),
        (1, "2", TypeError, "b must be"),
        ([1, 2], [1, 2, 3], ValueError, "a has 2, b has 3"),
    ],
)
def test_bad_operands_are_named(a, b, error, message):
    with pytest.raises(error, match=message):
        multiply(a, b)


def test_an_operand_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"b\[1\] has 134,217,729 bits; the limit"):
        multiply(3, [1, 1 << 2**27], backend="cpu")


@on_kernels
@pytest.mark.parametrize("megabits", [1, 2, 4, 8, 16])
def test_all_ones_operands_are_exact(backend, megabits):
    bits = megabits << 20
    exact = multiply([2**bits - 1], 2**bits - 1, backend=backend) == [4**bits - 2 ** (bits + 1) + 1]
    assert exact


def test_the_largest_digits_are_exact_at_the_limit():
    count = 2**27 // 88
    a = int.from_bytes((bytes(10) + b"\x80") * count, "little")
    product = multiply(a, a, backend="cpu")
    # a·(B - 1) = 2^87·(B^count - 1), so its square can be checked by shifts alone.
    scaled = (product << 176) - (product << 89) + product
    exact = scaled == ((1 << 176 * count) - (2 << 88 * count) + 1) << 174
    assert exact


@on_kernels
def test_both_sides_of_each_transform_length_are_exact(backend):
    source = random.Random(1)
    for size in transform_sizes(backend, 2**22 if backend == "cpu" else 2**20):
        for total in (size - 1, size, size + 1):
            for bits in (total // 2, 1):
                check(2**bits - 1, 2 ** (total - bits) - 1, backend=backend)
            a, b = runs_of_bits(total // 2, source), source.getrandbits(total - total // 2)
            check(a | 1 << total // 2 - 1, b, backend=backend)


@on_kernels
@pytest.mark.parametrize("short", [0, 1, 88, 5_000, 300_000])
def test_unbalanced_sizes_are_exact(backend, short):
    source = random.Random(short)
    a, b = source.getrandbits(1_000_003), source.getrandbits(short)
    check(a, b, backend=backend)
    check(b, a, backend=backend)


@pytest.mark.parametrize("threads", [2, 3, 8, 24])
@pytest.mark.parametrize("bits", [2_900_000, 3_200_000, 4_300_000, 5_700_000])
def test_threads_share_one_product(monkeypatch, threads, bits):
    monkeypatch.setattr(cpu, "_VECTORS_PER_THREAD", 1024)
    source = random.Random(bits)
    a = runs_of_bits(bits, source) | 1 << bits
    check(a, source.getrandbits(bits), backend="cpu", threads=threads)
    check(a, a, backend="cpu", threads=threads)


def test_callers_on_several_threads_do_not_share_a_workspace():
    values = [random.Random(seed).getrandbits(200_000) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda a: check(a, a + 1, backend="cpu", threads=1), values))


OTHER_CPU = """
import random, gmpy2
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operations.products import multiply
for bits in (3_000, 40_000, 70_000, 150_000, 200_000):
    a, b = (random.Random(seed).getrandbits(bits) for seed in (1, 2))
    assert multiply(a, b, backend="cpu") == gmpy2.mul(a, b)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for other x86 CPUs")
@pytest.mark.parametrize("features", [{"avx", "avx2", "fma"}, {"sse2"}], ids=["AVX2", "no FMA"])
def test_narrower_vector_units_are_exact(features):
    if not features <= cpu_features():
        pytest.skip("this CPU lacks the instructions")
    flags = ",".join(f"+{feature}" for feature in sorted(features))
    environment = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": flags}
    subprocess.run([sys.executable, "-c", OTHER_CPU], env=environment, check=True)
