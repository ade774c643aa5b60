"""How many launches a job takes, how long each is, and how much is queued at once.

The stand-in driver times a launch by the instructions that it executes. On a card with a slow
clock, small jobs thus take as many seconds as long ones do on a real card.
"""

import math
import random

import numpy as np
import pytest

import rsa_lab
from rsa_lab import BackendUnavailable
from rsa_lab.arithmetic import choice
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.runtime import device
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Power

N = 2**255 - 19
GROUPS, PER_MESSAGE = CudaBackend(tensor_cores=False), CudaBackend(thread_per_message=True)


def powers_are_right(backend, count, exponent_bits, modulus=N):
    source = random.Random(count)
    bases = [source.randrange(modulus) for _ in range(count)]
    exponents = [source.getrandbits(exponent_bits) for _ in bases]
    expected = [pow(x, e, modulus) for x, e in zip(bases, exponents, strict=True)]
    return rsa_lab.powmod(bases, exponents, modulus, backend=backend) == expected


@pytest.fixture
def slow_card(emulator):
    vars(emulator.hardware).update(clock_rate=500, watchdog_seconds=1)
    yield emulator
    device._device_of.cache_clear()


@pytest.mark.parametrize(
    ("backend", "count", "exponent_bits", "modulus"),
    [
        (GROUPS, 3, 3000, N),
        (GROUPS, 8000, 12, N),
        (GROUPS, 600, 150, N + 1),
        (PER_MESSAGE, 3, 300, N),
        (PER_MESSAGE, 600, 30, N),
    ],
    ids=["long exponent", "many waves", "Barrett", "long message", "many messages"],
)
def test_a_long_job_passes_the_watchdog_with_a_second_queued_at_most(
    slow_card, backend, count, exponent_bits, modulus
):
    assert powers_are_right(backend, 1, 2, modulus)
    slow_card.timeline.clear()
    assert powers_are_right(backend, count, exponent_bits, modulus)
    seconds, ahead = zip(*slow_card.timeline, strict=True)
    assert sum(seconds) > 1.5
    assert max(seconds) < 0.5
    assert max(sum(seconds[at - waiting : at + 1]) for at, waiting in enumerate(ahead)) < 1.2


def test_the_watchdog_would_kill_a_job_in_one_launch(slow_card, monkeypatch):
    monkeypatch.setattr(device, "LAUNCH_SECONDS", 1000)
    with pytest.raises(BackendUnavailable, match="watchdog"):
        powers_are_right(GROUPS, 3, 3000)


@pytest.mark.parametrize("backend", [GROUPS, PER_MESSAGE], ids=["groups", "per message"])
def test_a_power_may_stop_after_any_digit(gpu, monkeypatch, backend):
    monkeypatch.setattr(device, "LAUNCH_SECONDS", 0)
    assert powers_are_right(backend, 37, 20, 2**1024 - 105)


@pytest.mark.parametrize("primes", [2, 3])
def test_a_decryption_takes_at_most_six_launches_and_its_blinding_ten(emulator, primes):
    key = rsa_lab.generate_key(768, prime_count=primes, seed=1, backend="gmp")
    ciphertexts = key.public_key.encrypt_oaep([b"once more"], backend="gmp")
    for _ in range(2):  # The first call also derives the key's constants.
        emulator.counts.clear()
        assert key.decrypt_oaep(ciphertexts, backend=GROUPS) == [b"once more"]
    assert emulator.counts["launches"] <= 16
    emulator.counts.clear()
    assert key.decrypt_raw([pow(7, key.e, key.n)], backend=GROUPS) == [7]
    assert emulator.counts["launches"] <= 6


@pytest.mark.parametrize("odd", [True, False])
def test_of_a_modulus_for_each_item_only_the_moduli_are_sent(emulator, odd):
    source = random.Random(0)
    moduli = [1, 3, N, *(source.getrandbits(bits) | odd or 2 for bits in range(2, 257, 3))]
    GROUPS.make_ring(moduli, "auto").using(Groups)  # The self-check is over.
    emulator.counts.clear()
    ring = GROUPS.make_ring(moduli, "auto")
    cubes = ring.power(ring.from_ints([N - 2] * len(moduli)), [3])
    assert emulator.counts["uploaded bytes"] <= 32 * (2 * len(moduli) + 2)
    assert ring.to_ints(cubes) == [pow(N - 2, 3, n) for n in moduli]


@pytest.mark.parametrize("odd_one", [0, -5, 1 << 300])
def test_a_long_batch_is_reduced_wherever_its_values_lie(gpu, odd_one):
    values = [odd_one, *range(2**256 - 1200, 2**256)]
    ring = CudaBackend().ring([N, 10**9 + 7])
    expected = [x % ring.moduli[i % 2] for i, x in enumerate(values)]
    assert ring.to_ints(ring.from_ints(values)) == expected


@pytest.mark.parametrize("modulus", [2**521 - 1, 2**521 - 2], ids=["odd", "even"])
def test_runs_of_any_length_are_multiplied_out(gpu, modulus):
    source, lengths = np.random.default_rng(0), np.array([0, 1, 32, 33, 0, 1100, 64, 5])
    table, ring = [pow(7, 999 + k, modulus) for k in range(9)], CudaBackend().ring([modulus])
    picks = source.integers(len(table), size=lengths.sum())
    found = ring.using(Groups).picked_products(ring.from_ints(table), picks, lengths)
    runs = np.split(picks, lengths.cumsum()[:-1])
    assert ring.to_ints(found) == [math.prod(table[i] for i in run) % modulus for run in runs]


def test_a_staged_power_is_over_when_it_returns_and_fetches_nothing(emulator):
    powers = CudaBackend().staged_power(range(50), 5, N)
    powers()
    emulator.counts.clear()
    emulator.timeline.clear()
    fetch = powers()
    assert len(emulator.timeline) == emulator.counts["launches"] == 1
    assert emulator.counts["uploaded bytes"] <= 16  # The exponent.
    assert emulator.counts["downloads"] == 0
    assert fetch() == [x**5 for x in range(50)]


@pytest.fixture
def auto_prefers_the_card(monkeypatch):
    monkeypatch.setattr(CudaBackend, "suits_auto", lambda _: True)
    monkeypatch.setattr(CudaBackend, "asking_seconds", lambda _: 0)
    monkeypatch.setattr(Groups, "seconds", classmethod(lambda *_: 0))
    monkeypatch.setattr(Groups, "load_seconds", classmethod(lambda *_: 0))
    monkeypatch.setattr(choice, "_resting_until", {})


@pytest.mark.parametrize(
    "use",
    [
        lambda x: (x * x).tolist(),
        lambda x: (x + iter(range(700))).tolist(),
        lambda x: (1 / x - 3).tolist(),
        lambda x: (x**-101).tolist(),
        lambda x: (x == x[::-1]).tolist(),
        lambda x: x.where([True, False] * 350, other=iter(range(700))).tolist(),
        lambda x: x.multi_power(exponents=iter(range(700))),
        lambda x: (x.prod(), x.sum()),
        lambda x: x.to_bytes(200),
        lambda x: x[5],
    ],
)
def test_an_auto_array_leaves_a_card_that_fills_up(emulator, auto_prefers_the_card, use):
    x, named, expected = (rsa_lab.Residues(range(2, 702), N, on) for on in ("auto", "cuda", "gmp"))
    assert x.backend == "cuda"
    emulator.hardware.allocations_left = 0
    with pytest.raises(rsa_lab.BackendUnavailable, match="out of memory"):
        use(named)
    assert use(x) == use(expected)
    assert x.backend != "cuda"


@pytest.mark.parametrize(
    "state", [{"busy": [0]}, {"full": [0]}, {"allocations_left": 3}], ids=["busy", "full", "fills"]
)
def test_auto_does_on_the_cpu_what_the_card_cannot(emulator, auto_prefers_the_card, state):
    bases, job = list(range(2, 702)), Job(Power, N.bit_length(), 700, N.bit_length())
    assert choice.fastest(job, 1).backend.name == "cuda"
    device._device_of.cache_clear()
    vars(emulator.hardware).update(state)
    assert rsa_lab.powmod(bases, N - 2, N, threads=1) == [pow(x, -1, N) for x in bases]
    assert choice._resting_until.keys() == {"cuda"}
