"""`auto`, the tables of methods, and the rates. Every test here fixes the rates that it needs."""

import math
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import rsa_lab
from rsa_kernels.cpu.machine.unit import Unit
from rsa_lab import BackendUnavailable
from rsa_lab.arithmetic import choice, probe, ring
from rsa_lab.arithmetic.choice import fastest
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.cuda import SelfCheckFailed
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.mpz import Mpz
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Multiply, Power, PowersOf, Product
from rsa_lab.arithmetic.rates import Rate
from rsa_lab.arithmetic.ring import Choice
from tests.backends import UNITS

ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
NO_CARD = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
LONG_JOB = Job(Power, 2048, 100_000, 2048)


@pytest.fixture(autouse=True)
def fresh_choices(monkeypatch):
    monkeypatch.setattr(choice, "_resting_until", {"cuda": math.inf})
    monkeypatch.setattr(choice, "_seconds_waited", defaultdict(float))
    monkeypatch.setattr(probe, "_settled", set())
    monkeypatch.setattr(CpuBackend, "suits_auto", lambda self: True)
    for rate in costs.LOAD, costs.COMPILE:
        monkeypatch.setattr(rate, "value", 0.0)
    yield
    ring.forget_estimates()


def test_auto_loads_the_kernels_once_the_work_repays_them():
    code = """
from rsa_lab.arithmetic.choice import CpuBackend, Job, fastest
from rsa_lab.arithmetic.primitives import Power
CpuBackend.suits_auto = lambda self: True
CpuBackend.methods[0].seconds = classmethod(lambda *_: 0.0)
print(*(fastest(Job(Power, 2048, 64, 2048), 1).backend.name for _ in range(200)))
"""
    choices = subprocess.check_output([sys.executable, "-c", code], text=True, env=NO_CARD).split()
    assert choices[0] == "gmp"
    assert "cpu" in choices


def test_auto_leaves_a_cpu_that_does_not_suit_it_to_gmp(monkeypatch):
    assert fastest(LONG_JOB, 1).backend.name == "cpu"
    monkeypatch.setattr(CpuBackend, "suits_auto", lambda self: False)
    assert fastest(LONG_JOB, 1).backend.name == "gmp"


@pytest.mark.parametrize(
    ("job", "method"),
    [
        (Job(Power, 2048, 1, 2048), "Spread"),
        (Job(Power, 2048, 1, 2048, reduction="barrett"), "Lanes"),
        (Job(Power, 2048, 64, 2048), "Lanes"),
        (Job(PowersOf, 2048, 64, 3), "Lanes"),
        (Job(PowersOf, 2048, 2000, 256), "FixedBase"),
        (Job(PowersOf, 2048, 40, 256, earlier_items=2000), "FixedBase"),
        (Job(Multiply, 20_000, 64), "Ntt"),
    ],
)
def test_each_method_wins_the_jobs_that_it_is_for(job, method):
    assert CpuBackend(unit=UNITS[-1]).cheapest(job).method.__name__ == method


N = 2**1279 - 1
KEY = rsa_lab.generate_key(1000, seed=1, backend="gmp")  # Too short to be handed to OpenSSL.
SEALED = KEY.public_key.encrypt_oaep([b"x"] * 5, backend="gmp")
MATRIX = rsa_lab.pmkrsa.encrypt(bytes(200), [KEY.public_key], backend="gmp")
CALLS = {
    "powmod": lambda **on: rsa_lab.powmod(iter(range(5)), N - 2, N, **on),
    "one base": lambda **on: rsa_lab.powmod(3, iter(range(2**99, 2**99 + 5)), N, **on),
    "inverses": lambda **on: rsa_lab.powmod(3, iter(range(-5, 0)), N, **on),
    "mulmod": lambda **on: rsa_lab.mulmod(iter(range(5)), 3, N, **on),
    "multiply": lambda **on: rsa_lab.multiply(iter(range(5)), N, **on),
    "encryption": lambda **on: KEY.public_key.encrypt_raw(range(5), **on),
    "CRT": lambda **on: KEY.decrypt_raw(range(5), **on),
    "OAEP": lambda **on: KEY.decrypt_oaep(SEALED, **on),
    "verify": lambda **on: KEY.public_key.verify(SEALED, SEALED, **on),
    "PMKRSA": lambda **on: rsa_lab.pmkrsa.encrypt(bytes(200), [KEY.public_key], **on),
    "PMKRSA by CRT": lambda **on: rsa_lab.pmkrsa.decrypt(MATRIX, [KEY], **on),
}


@pytest.fixture
def fickle(monkeypatch):
    """`gmp` with two methods, which take turns at being the cheapest. It notes what each did."""
    priced, ran = [], []

    def noting(name):
        def run(method, *operands):
            ran.append((type(method), name))
            return getattr(Mpz, name)(method, *operands)

        return run

    def product(method, *operands):
        ran.append((method, "product"))
        return Mpz.product(*operands)

    def cheapest(backend, job):
        method = twins[sum(each.primitive is job.primitive for each, _ in priced) % 2]
        priced.append((job, method))
        return Choice(method, 0.0, backend, job.primitive)

    steps = {name: noting(name) for name in ("power", "powers_of", "multiply")}
    twins = [type(name, (Mpz,), steps | {"product": classmethod(product)}) for name in "AB"]
    monkeypatch.setattr(GmpBackend, "cheapest", cheapest)
    monkeypatch.setattr(GmpBackend, "chunk_items", lambda *_: 2)
    return priced, ran


@pytest.mark.parametrize("backend", ["auto", "gmp"])
@pytest.mark.parametrize("call", CALLS)
def test_a_job_is_priced_once_and_every_chunk_goes_to_that_method(fickle, call, backend):
    priced, ran = fickle
    CALLS[call](backend=backend)
    job, method = priced[0]
    name = {Power: "power", PowersOf: "powers_of", Multiply: "multiply", Product: "product"}
    assert [each.primitive for each, _ in priced].count(job.primitive) == 1
    assert {by for by, step in ran if step == name[job.primitive]} == {method}


def test_exponents_of_unlike_lengths_are_priced_as_separate_jobs(fickle):
    exponents = [5, 2**300, 7, 2**299]
    assert rsa_lab.powmod([2] * 4, exponents, N, backend="gmp") == [pow(2, e, N) for e in exponents]
    assert [(job.items, job.exponent_bits) for job, _ in fickle[0]] == [(2, 301), (2, 3)]


def test_a_choice_binds_a_ring_for_one_job_only():
    shared = CpuBackend().ring([N])
    bound = shared.bound_to(Choice(Lanes, 0.0, shared.backend, Power))
    assert bound.method(Power, 1, 1279) is shared.using(Lanes)
    assert type(shared.method(Power, 1, 1279)).__name__ == "Spread"


@pytest.mark.parametrize("bits", [16, 64, 128])
@pytest.mark.parametrize(("items", "name"), [(100, "gmp"), (5000, "cpu")])
def test_short_modular_products_go_to_our_kernels_in_large_batches(bits, items, name):
    backends = choice.named("gmp", 1), CpuBackend(1, Unit(4))
    assert min(backends, key=lambda b: b.cheapest(Job(Multiply, bits, items))[1]).name == name


@pytest.mark.parametrize(("bits", "name"), [(4096, "gmp"), (16_384, "gmp"), (1 << 20, "cpu")])
def test_a_lone_plain_product_goes_to_our_transform_only_if_it_is_long(bits, name):
    job = Job.of_products(bits, bits, 1)
    assert min(("gmp", "cpu"), key=lambda n: choice.named(n, 1).cheapest(job)[1]) == name


def test_auto_picks_a_method_added_as_the_docs_say(monkeypatch):
    monkeypatch.setattr(CpuBackend, "methods", CpuBackend.methods)
    section = ARCHITECTURE.read_text().partition("## Adding a method")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names := {})
    calls, power = [], names["Squares"].power
    monkeypatch.setattr(names["Squares"], "power", lambda *a: calls.append(1) or power(*a))
    n, bases = 2**4096 - 1, [3**2500 + i for i in range(500)]
    assert rsa_lab.powmod(bases, 2, n, threads=1) == [x * x % n for x in bases]
    assert calls
    assert rsa_lab.powmod(bases, 3, n, threads=1) == [x**3 % n for x in bases]


@pytest.mark.parametrize("error", [BackendUnavailable, MemoryError, SelfCheckFailed])
def test_auto_gives_the_job_to_another_back_end_when_its_choice_fails(monkeypatch, recwarn, error):
    def refuse(*_):
        raise error("the cause")

    monkeypatch.setattr(CpuBackend, "make_ring", refuse)
    monkeypatch.setattr(
        CpuBackend, "cheapest", lambda on, job: Choice(Lanes, 0.0, on, job.primitive)
    )
    n = 2**2203 - 1
    assert rsa_lab.powmod(iter([2, 3]), n - 1, n) == [1, 1]
    assert "cpu" in choice._resting_until
    assert len(recwarn) == (error is SelfCheckFailed)
    with pytest.raises(error):
        rsa_lab.powmod(2, n - 1, n, backend="cpu")


def test_a_rate_is_probed_once_for_a_long_job_on_unfamiliar_hardware(monkeypatch, tmp_path):
    job, timings = Job(Power, 64, 10, 8), []

    class Toy(Mpz):
        rates = (Rate("an item", 1.0, job),)
        seconds = classmethod(lambda cls, job, backend: 5 + job.items * cls.rates[0].value)

    def settled(job_seconds, hardware="a new CPU"):
        probe._settled.clear()
        probe._stored.cache_clear()
        Toy.rates[0].value = 1.0
        monkeypatch.setattr(GmpBackend, "unfamiliar_hardware", lambda self: hardware)
        probe.settle_rates(Choice(Toy, 0.0, GmpBackend(), Power), job_seconds)
        return Toy.rates[0].value, len(timings)

    monkeypatch.setenv("RSA_LAB_CACHE", str(tmp_path))
    monkeypatch.setattr(probe, "_time", lambda *_: timings.append(1) or 35.0)
    assert settled(100) == (1, 0)  # The tests ask for the defaults.
    monkeypatch.delenv("RSA_LAB_RATES")
    assert settled(100, hardware=None) == settled(0.1) == (1, 0)
    assert settled(100) == settled(0.1) == (3, 1)
    assert settled(0.1, hardware="another") == (1, 1)


@pytest.mark.parametrize("backend", [GmpBackend(), CpuBackend()], ids=["gmp", "cpu"])
def test_every_probe_runs(backend):
    for method in backend.methods:
        for rate in method.rates:
            assert 0 < probe._time(rate.probe, backend, method) < math.inf


def test_the_rings_kept_between_calls_are_bounded_in_bytes():
    for step in range(16):
        CpuBackend().ring([(1 << 8_000_000) + step])
    assert sum(kept.bits for kept in ring._remembered.values()) < 2 * 8_000_000
