import gc
import math
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from gmpy2 import mpz

import rsa_lab
from rsa_kernels.cpu.machine.unit import Unit
from rsa_lab import Residues
from rsa_lab.arithmetic import choice, threads
from rsa_lab.arithmetic.cpu import fixed_base
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.resident import Resident
from rsa_lab.arithmetic.gmp.mpz import Mpz
from rsa_lab.arithmetic.operations import multi_power
from rsa_lab.arithmetic.primitives import Multiply
from tests.backends import BACKENDS, FEW_BACKENDS
from tests.contracts.residues import ResiduesContract

P = 2**255 - 19


class TestHostResidues(ResiduesContract):
    @pytest.fixture(params=FEW_BACKENDS)
    def backend(self, request):
        return BACKENDS[request.param]


def test_a_chain_on_the_cpu_converts_only_at_its_ends(monkeypatch):
    x = Residues(range(1, 100), P, "cpu") + 0
    for name in ("rows", "_gathered"):
        monkeypatch.setattr(Resident, name, None)
    y = (x * x + x - x) ** 3
    monkeypatch.undo()
    assert y.tolist() == [v**6 for v in range(1, 100)]


def test_threads_share_a_batch_in_pieces(monkeypatch):
    monkeypatch.setattr(threads, "THREAD_WAKE_SECONDS", 1e-7)
    monkeypatch.setattr(threads, "PIECE_SECONDS", 1e-5)
    x = Residues(values := range(1, 1002), P, "cpu", threads=3)
    assert (x.inverse() * 3 - 1).tolist() == [(3 * pow(v, -1, P) - 1) % P for v in values]
    assert x.multi_power(values) == math.prod(pow(v, v, P) for v in values) % P


@pytest.mark.parametrize(
    ("count", "bits", "way"), [(3, 300, "_interleaved"), (900, 20, "_by_buckets")]
)
def test_multi_power_takes_the_cheaper_way(monkeypatch, count, bits, way):
    source, calls, original = random.Random(1), [], getattr(multi_power, way)
    monkeypatch.setattr(multi_power, way, lambda *a: calls.append(1) or original(*a))
    values, exponents = ([source.getrandbits(n) for _ in range(count)] for n in (250, bits))
    expected = math.prod(pow(v, e, P) for v, e in zip(values, exponents, strict=True)) % P
    assert (Residues(values, P, "cpu").multi_power(exponents), calls) == (expected, [1])


@pytest.mark.parametrize("backend", ["auto", "cpu"])
def test_a_modulus_too_long_for_the_lanes_works_too(backend):
    n = 2**19_937 - 1
    x = Residues(values := [2, 3**9000, n - 1], n, backend)
    assert ((x * x - 1) / (x + 2) * (x + 2) + 1 == x**2).all()
    assert x.multi_power([5, 0, 3]) == n - 32
    assert x.prod() == int(math.prod(map(mpz, values)) % n)


def test_an_auto_array_leaves_gmp_and_returns_for_what_only_gmp_can_do(monkeypatch):
    x = Residues([2, 3], n := 2**19_937 - 1)
    assert x.backend == "gmp"
    with monkeypatch.context() as patch:
        patch.setattr(choice, "fastest", lambda job, threads: CpuBackend(threads).cheapest(job))
        assert (y := x * x).backend == "cpu"
    assert (y**100).tolist() == [4**100, 9**100 % n]


def test_operands_follow_powmods_rules():
    x = Residues(np.array([1, -2, 9]), mpz(7))
    assert (x.tolist(), x.modulus) == ([1, 5, 2], 7)
    assert (np.array([1, 2, 3]) * x).tolist() == (x * iter([1, 2, 3])).tolist() == [1, 3, 6]
    assert (pd.Series([1, 2, 3]) * x).tolist() == [1, 3, 6]
    assert Residues(10, [3, 4]).tolist() == [1, 2]
    assert Residues(10, [3, 4])[[0, 1, 0, 1]].modulus == [3, 4, 3, 4]
    assert Residues(x, 2).tolist() == rsa_lab.powmod(x, 1, 2) == [1, 1, 0]
    assert x.where([1, 0, 1], 0).tolist() == [1, 0, 2]
    assert repr(Residues(range(5), P, "gmp")) == (
        "<5 Residues mod 0x7fffff... (255 bits) on gmp: [0, 1, 2, ...]>"
    )


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda x: Residues([1, 2.0], 7), TypeError, r"values\[1\] must be an integer"),
        (lambda x: Residues([1, 2], [7, 0]), ValueError, r"modulus\[1\] must be positive"),
        (lambda x: Residues([1], -7), ValueError, "modulus must be positive"),
        (lambda x: Residues([1], [7, 7]), ValueError, "an item for each of 1, not 2"),
        (lambda x: Residues([1], 1 << 2**27), ValueError, "the limit is"),
        (lambda x: x + Residues([1, 2, 3], 11), ValueError, "same modulus"),
        (lambda x: x == Residues([1, 2, 3], [7, 7, 11]), ValueError, "same modulus"),
        (lambda x: x * x[:1], ValueError, "equally many items, not 3 and 1"),
        (lambda x: x ** [2], ValueError, "exponent must have an item for each of 3"),
        (lambda x: x * 2.0, TypeError, "must be an integer, not float"),
        (lambda x: x[3], IndexError, "index 3 is outside"),
        (lambda x: x[1.0], TypeError, "an index must be"),
        (lambda x: x.where([2, 0, 1], 0), TypeError, "True and False"),
        (lambda x: x.where([True], 0), ValueError, "mask must have an item for each"),
        (lambda x: Residues([1, 2], [3, 5]).prod(), ValueError, "needs one modulus"),
        (lambda x: Residues([1, 256], 999).to_bytes(1), OverflowError, "item 1 does not fit"),
        (lambda x: Residues.from_bytes(b"abc", 2, 7), ValueError, "no multiple of 2"),
    ],
)
def test_mistakes_are_named(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(Residues([1, 2, 3], 7))


def test_a_fixed_bases_table_is_kept_between_calls_within_its_bound(monkeypatch):
    source, built, build = random.Random(1), [], fixed_base.FixedBase._table
    monkeypatch.setattr(fixed_base.FixedBase, "_table", lambda *a: built.append(a[1]) or build(*a))
    monkeypatch.setattr(fixed_base, "KEPT_BYTES", 400_000)
    monkeypatch.setattr(fixed_base, "_kept", {})
    n, backend = 2**521 - 1, CpuBackend(1, Unit(4))  # When a table pays depends on the unit.
    for base, bits in [*[(3, 200)] * 6, (3, 150), (3, 260), *[(5, 260), (7, 260)] * 3]:
        exponents = [source.getrandbits(bits) for _ in range(40)]
        powers = rsa_lab.powmod(base, exponents, n, backend=backend)
        assert powers == [pow(base, e, n) for e in exponents]
        assert sum(table.entries.vectors.nbytes for table in fixed_base._kept.values()) <= 400_000
    assert built[:4] == [3, 3, 5, 7]


def test_a_fixed_base_takes_a_chunk_whose_exponents_are_all_zero(monkeypatch):
    monkeypatch.setattr(CpuBackend, "methods", (fixed_base.FixedBase, *CpuBackend.methods))
    monkeypatch.setattr(fixed_base.FixedBase, "seconds", classmethod(lambda *_: 0.0))
    monkeypatch.setattr(CpuBackend, "chunk_items", lambda *_: 2)
    assert rsa_lab.powmod(3, [0, 0, 4], P, backend="cpu") == [1, 1, 81]


def test_one_long_exponent_does_not_lengthen_the_others(monkeypatch):
    work, original = [], Mpz.powers_of
    monkeypatch.setattr(
        Mpz, "powers_of", lambda *a: work.append(len(a[2]) * max(a[2]).bit_length()) or original(*a)
    )
    exponents = [*range(16_000), 2**20_000]
    assert rsa_lab.powmod(3, exponents, P, backend="gmp") == [pow(3, e, P) for e in exponents]
    assert work == [16_000 * 14]


def test_a_long_modulus_that_is_used_once_stays_with_gmp():
    job = choice.Job(Multiply, 1 << 22, 1)
    assert CpuBackend().cheapest(job)[1] > BACKENDS["gmp"].cheapest(job)[1]
    again, short = job._replace(remembered=True), job._replace(remembered=True, factor_share=0.0)
    assert CpuBackend().cheapest(again)[1] < BACKENDS["gmp"].cheapest(again)[1]
    assert CpuBackend().cheapest(short)[1] > BACKENDS["gmp"].cheapest(short)[1]


@pytest.mark.parametrize("backend", ["cpu", "gmp"])
def test_a_private_keys_constants_go_with_it(backend):
    key = rsa_lab.generate_key(512, seed=77, backend="gmp")
    assert key.decrypt_raw([1], backend=backend) == key.decrypt_raw([1], crt=False, backend=backend)
    (_, crt), (ring, _) = (next(iter(p._rings.values())) for p in (key._by_crt, key._power))
    rings = [weakref.ref(crt.parts), weakref.ref(ring)]
    del key, crt, ring
    gc.collect()
    assert [ring() for ring in rings] == [None, None]


@pytest.mark.parametrize("backend", FEW_BACKENDS)
@pytest.mark.parametrize(
    "n", [P, 2**1024 - 105, 2**1024 - 104, 2**4096 - 1], ids=lambda n: n % 1000
)
def test_small_arrays_share_a_loaded_modulus_between_steps_and_threads(backend, n):
    """Enough steps for a table to be made in the kept workspace, with sums between them."""

    def chain(count):
        values = [pow(3, 999 + i, n) for i in range(count)]
        x = y = Residues(values, n, BACKENDS[backend])
        expected = values
        for _ in range(20):
            x = (x * y - 7) * values + x * x
            expected = [
                ((v * w - 7) * w + v * v) % n for v, w in zip(expected, values, strict=True)
            ]
        return x.tolist() == expected

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(chain, [1, 3, 8, 9]))


def test_a_small_auto_array_leaves_gmp_only_once_it_is_used_often():
    n = 2**2048 - 1
    Residues([1], n, "cpu") + 1
    x, y = (Residues(range(start, start + 12), n, threads=1) for start in (2, 50))
    assert (x * y).backend == "gmp"
    for _ in range(20):
        x = x * y
    assert (x.backend, y.backend) == ("cpu", "cpu")
    assert x.tolist() == [(2 + i) * (50 + i) ** 20 for i in range(12)]
