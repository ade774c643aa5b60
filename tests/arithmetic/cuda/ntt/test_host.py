"""Memory, copies, waiting and `auto`, for huge numbers."""

import pytest

import rsa_lab
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.ntt.carries import RIPPLE
from rsa_lab.arithmetic.cuda.runtime import card
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Multiply
from tests.arithmetic.cuda.test_host import H100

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
    def ratio(job):
        return CudaBackend().cheapest(job)[1] / GmpBackend().cheapest(job)[1]

    with monkeypatch.context() as patch:
        patch.setattr(card, "_usable_card", lambda number: H100)
        assert ratio(Job(Multiply, 1 << 20, 100_000)) < 1
        assert ratio(Job.of_products(2048, 2048, 10**6)) > 1
        assert ratio(Job(Multiply, 20_000, 10**5, moduli=10**5)) > 1
