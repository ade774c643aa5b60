"""Memory, copies, waiting and `auto`, for huge numbers."""

import math

import pytest

import rsa_lab
from rsa_lab.arithmetic import auto, cuda
from rsa_lab.arithmetic.cuda import CudaBackend, speed
from rsa_lab.arithmetic.cuda.huge.carries import RIPPLE
from rsa_lab.arithmetic.job import Job
from tests.cuda.test_host import H100

N = 2**17_000 + 1


def test_a_modular_product_copies_nothing(emulator):
    ring = CudaBackend().ring([N])
    batch = ring.from_ints([2, N - 3])
    ring.multiply(batch, batch)
    emulator.counts.clear()
    fourth = ring.multiply(square := ring.multiply(batch, batch), square)
    assert set(emulator.counts) == {"launches"}
    assert ring.to_ints(fourth) == [16, 81]


def test_a_staged_product_waits_for_the_card_and_copies_nothing(emulator, monkeypatch):
    product = CudaBackend().staged_product(N, 3)
    product()
    program, ran = emulator.programs[str(RIPPLE)], []
    monkeypatch.setattr(program, "run", lambda *a, run=program.run: ran.append(run(*a)))
    emulator.counts.clear()
    result = product()
    assert (len(ran), set(emulator.counts)) == (1, {"launches"})
    assert int(result) == 3 * N


def test_exhausted_memory_names_the_cure_and_leaves_the_card_usable(emulator):
    assert rsa_lab.multiply(2, 3, backend="cuda") == 6
    emulator.hardware.memory_bytes -= CudaBackend().free_bytes() - 400_000
    with pytest.raises(rsa_lab.BackendUnavailable, match="GPU is out of memory"):
        rsa_lab.multiply(2**2**20, 3**2**19, backend="cuda")
    assert rsa_lab.mulmod(N - 1, N - 2, N, backend="cuda") == 2


def test_prepared_batches_take_memory_and_give_it_back(emulator):
    backend = CudaBackend()
    ring = backend.ring([N])
    batch = ring.from_ints([1] * 10)
    ring.prepare(batch)
    before, prepared = backend.free_bytes(), ring.prepare(batch)
    assert 0 < before - backend.free_bytes() <= backend.prepared_growth * 10 * 17_000 / 8
    del prepared
    assert backend.free_bytes() == before


def test_auto_takes_the_gpu_only_for_a_clear_win(emulator, monkeypatch):
    lone, batch = Job(1 << 20, 1, moduli=0), Job(1 << 20, 100_000)
    assert cuda.estimate_seconds(lone) == cuda.estimate_seconds(batch) == math.inf
    monkeypatch.setattr(speed, "find_card", lambda: H100)
    monkeypatch.setattr(speed, "checked_devices", set())
    assert cuda.estimate_seconds(batch) < auto.gmp_seconds(batch, threads=1)
    for job in (lone, Job(2048, 10**6, moduli=0), Job(20_000, 10**5, moduli=10**5)):
        assert cuda.estimate_seconds(job) > auto.gmp_seconds(job, threads=1)
