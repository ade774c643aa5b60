"""The shipped kernels against Python's pow."""

import math
import random
import re
from itertools import cycle, islice

import numpy as np
import pytest

import rsa_lab
from rsa_kernels.cuda.build import ptx
from rsa_kernels.cuda.rns.plan import PLANS, ROUNDING
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.rns import basis, fitness
from rsa_lab.arithmetic.cuda.rns.basis import Basis, primes_coprime_to
from rsa_lab.arithmetic.cuda.rns.method import TensorCoresUnfit
from rsa_lab.arithmetic.cuda.rns.powers import Powers, plan_for, power_kernel
from rsa_lab.arithmetic.stress import stressing_residues
from tests.arithmetic.cuda.emulator.ptx import Program

FORCED = CudaBackend(tensor_cores=True)


@pytest.fixture
def launched(gpu, monkeypatch):
    """The sizes of the batches that reach the RNS kernel, after its self-check."""
    sizes, power = [], Powers.power

    def counted(self, bases, exponents):
        sizes.append(len(bases))
        return power(self, bases, exponents)

    def ready(bits):
        if not gpu.emulated and (reason := fitness.obstacle(gpu, bits)):
            pytest.skip(reason)
        assert fitness.check(FORCED, bits) is None
        monkeypatch.setattr(Powers, "power", counted)
        return sizes

    return ready


def modulus_of(kind, bits):
    n = random.Random(bits).getrandbits(bits) | 1 << bits - 1 | 1
    if kind == "multiple of base primes":  # Of the first base and of the second.
        factor = math.prod(islice(primes_coprime_to(1), 0, 2 * plan_for(bits).primes, 13))
        return (2**bits - 1) // factor * factor
    return {"odd": n, "even": n - 1}[kind]


@pytest.mark.parametrize("kind", ["odd", "even", "multiple of base primes"])
@pytest.mark.parametrize("bits", [plan.bits for plan in PLANS])
def test_powmod_at_each_size_on_a_tile_and_a_part_of_one(launched, bits, kind):
    sizes, n, source = launched(bits), modulus_of(kind, bits), random.Random(0)
    bases = stressing_residues(n, plan_for(bits).tile + 5, source)
    exponents = [source.getrandbits(35) | 1 << 20 for _ in bases]
    expected = [pow(x, e, n) for x, e in zip(bases, exponents, strict=True)]
    assert rsa_lab.powmod(bases, exponents, n, backend=FORCED) == expected
    assert sizes == [len(bases)]


@pytest.mark.parametrize(
    "n", [1, 2, 3, 2**64, 2**255 - 19, 2**384 - 1, 2**512 + 1], ids=int.bit_length
)
@pytest.mark.parametrize("exponent", [0, 1, 2, 65537])
def test_a_modulus_may_be_shorter_than_its_plan(launched, n, exponent):
    sizes, bases = launched(n.bit_length()), [0, 1, n - 1, n // 3, -7 * n - 2]
    assert rsa_lab.powmod(bases, exponent, n, backend=FORCED) == [
        pow(x, exponent, n) for x in bases
    ]
    assert sizes == [len(bases)]


@pytest.mark.parametrize(("moduli", "count"), [(1, 0), (1, 1), (3, 2), (3, 1700), (16, 530)])
def test_moduli_and_exponents_cycle_through_several_waves(launched, moduli, count):
    sizes, source, exponents = launched(512), random.Random(count), [5, 0, 6, 3, 1]
    ring = FORCED.make_ring([source.getrandbits(512 - 9 * i) for i in range(moduli)], "auto")
    bases = [source.getrandbits(512) for _ in range(count)]
    found = ring.to_ints(ring.power(ring.from_ints(bases), exponents))
    assert found == list(map(pow, bases, cycle(exponents), cycle(ring.moduli)))
    assert sizes == [count]


def test_both_halves_of_an_rsa_2048_decryption_run_together(launched):
    sizes, key = launched(1024), rsa_lab.generate_key(2048, seed=1, backend="gmp")
    public = key.public_key
    messages = [2, public.n - 2, random.Random(0).randrange(public.n)]
    assert (
        key.decrypt_raw([pow(m, public.e, public.n) for m in messages], backend=FORCED) == messages
    )
    assert sizes == [2 * len(messages)]


def assert_caught():
    with pytest.raises(TensorCoresUnfit, match="failed its self-check"):
        rsa_lab.powmod(2, 3, 5, backend=FORCED)


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(m16n8k32\S+ {.*?}, {%r\d+), (%r\d+), (%r\d+)", r"\1, \3, \2"),
        (r"(m16n8k32\S+ {.*?}, {.*?}), {(%r\d+), (%r\d+)}", r"\1, {\3, \2}"),
        (r"(m16n8k16\S+ {%r\d+), (%r\d+), (%r\d+)", r"\1, \3, \2"),
        (rf", {ROUNDING};", ", 0;"),
        (rf", {ROUNDING};", f", {ROUNDING + 2**32};"),
    ],
    ids=["order of A", "order of B", "order of D", "α not rounded", "α one too large"],
)
def test_a_wrong_kernel_is_caught(emulator, monkeypatch, pattern, replacement):
    kernel = power_kernel(PLANS[0])
    assert rsa_lab.powmod(2, 3, 7, backend=FORCED) == 1
    mutant, changes = re.subn(pattern, replacement, ptx(kernel, (9, 0)).decode())
    assert changes
    monkeypatch.setitem(emulator.mutants, str(kernel), Program(mutant))
    fitness._faults.clear()
    assert_caught()


@pytest.mark.usefixtures("emulator", "unchecked")
def test_a_matrix_in_the_wrong_order_is_caught(monkeypatch):
    right = basis.in_fragments
    monkeypatch.setattr(
        basis, "in_fragments", lambda m: right(m).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    )
    assert_caught()


@pytest.mark.usefixtures("emulator", "unchecked")
def test_alpha_in_the_wrong_thread_is_caught(monkeypatch):
    right = Basis.fraction
    monkeypatch.setattr(Basis, "fraction", lambda self: np.roll(right(self), 1, axis=1))
    assert_caught()
