"""Copies, streams, memory and the messages for a card that cannot be used."""

import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rsa_lab
from rsa_lab import BackendUnavailable
from rsa_lab.arithmetic import choice, cuda
from rsa_lab.arithmetic.cuda import CudaBackend, find_card, rows
from rsa_lab.arithmetic.cuda.runtime import card, device
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Power
from tests.arithmetic.cuda.emulator import emulator_environment

N = 2**255 - 19
H100 = cuda.Card("H100", (9, 0), 132, 1_980_000_000, 80 << 30, "13.0", 0, 1, emulated=False)


def test_copies_longer_than_the_pinned_buffers_arrive_whole(gpu):
    arrays = np.random.default_rng(0).integers(
        256, size=(2, 7 * device.STAGE_BYTES // 2), dtype="u1"
    )
    card = device.current_device()
    buffers = [card.upload(array) for array in arrays]
    for buffer, array in zip(buffers[::-1], arrays[::-1], strict=True):
        assert np.array_equal(card.download(buffer, array.size), array)


@pytest.mark.parametrize(("count", "limbs"), [(3000, 1000), (2, device.STAGE_BYTES // 4 + 2)])
def test_ints_arrive_whole_however_they_fit_the_pinned_buffers(gpu, count, limbs):
    source = random.Random(0)
    values = [source.getrandbits(32 * limbs) for _ in range(count)]
    same = rows.to_ints(rows.from_ints(device.current_device(), values, limbs)) == values
    assert same


def test_threads_share_the_card(gpu):
    def cubes(start):
        return rsa_lab.powmod(range(start, start + 40), 3, N, backend="cuda")

    with ThreadPoolExecutor(4) as pool:
        found = [x for part in pool.map(cubes, range(0, 320, 40)) for x in part]
    assert found == [x**3 for x in range(320)]


def test_a_long_job_is_cut_into_launches(gpu, monkeypatch):
    monkeypatch.setattr(device, "LAUNCH_SECONDS", 0)
    count = 2500 * gpu.multiprocessors
    assert rsa_lab.powmod(range(count), 5, N, backend="cuda") == [x**5 for x in range(count)]


def test_the_peak_rate_can_be_measured(gpu):
    assert 0 < cuda.measure_multiply_rate(100) < math.inf


def test_residues_stay_on_the_card_and_crt_takes_one_power_launch(emulator, monkeypatch):
    p, q, source = 2**127 - 1, 2**107 - 1, random.Random(0)
    residues, data = CudaBackend().ring([p * q]), source.randbytes(29 * 50)
    powers, crt = [], residues.crt([(p, q)])

    def work():
        batch = residues.power_crt(residues.from_bytes(data, 29), [3, 3], crt)
        return residues.to_bytes(residues.multiply(residues.add(batch, batch), batch), 30)

    work()
    program = emulator.programs["groups.modular-power-montgomery-8"]
    monkeypatch.setattr(program, "run", lambda *a, run=program.run: powers.append(run(*a)))
    emulator.counts.clear()
    values = [int.from_bytes(data[at : at + 29]) for at in range(0, len(data), 29)]
    assert work() == b"".join((2 * x**6 % (p * q)).to_bytes(30) for x in values)
    assert (emulator.counts["downloads"], emulator.counts["downloaded bytes"]) == (1, 30 * 50)
    assert emulator.counts["uploaded bytes"] < 2 * len(data)  # The rest is indices and exponents.
    assert len(powers) == 1


def test_reading_a_batch_does_not_wait_for_later_kernels(emulator, monkeypatch):
    residues = CudaBackend().ring([N])
    first = residues.multiply(residues.from_ints([2]), residues.from_ints([3]))
    program, ran = emulator.programs["groups.modular-power-montgomery-8"], []
    monkeypatch.setattr(program, "run", lambda *a, run=program.run: ran.append(run(*a)))
    second = residues.power(residues.from_ints([2]), [10])
    assert (residues.to_ints(first), ran) == ([6], [])
    assert residues.to_ints(second) == [1024]


def test_a_batch_larger_than_the_cards_memory_goes_in_chunks():
    script = (
        "import rsa_lab; from tests.arithmetic.cuda.emulator.driver import hardware; "
        "hardware.memory_bytes = 1 << 20; bases = range(40_000); "  # Rows of 32 bytes.
        f"assert rsa_lab.powmod(bases, 3, {N}, backend='cuda') == [x**3 for x in bases]"
    )
    subprocess.run([sys.executable, "-c", script], env=emulator_environment(), check=True)


def test_exhausted_memory_names_the_cure_and_leaves_the_card_usable(emulator):
    with pytest.raises(BackendUnavailable, match=r"out of memory.*smaller batch"):
        device.current_device().allocate(find_card().memory_bytes + 1)
    assert rsa_lab.powmod(2, 10, N, backend="cuda") == 1024


def test_a_block_too_large_for_the_kernel_names_the_cure(emulator):
    with pytest.raises(ValueError, match="block_size of 256 or less"):
        rsa_lab.powmod(2, 10, N, backend=CudaBackend(block_size=1024))


@pytest.mark.parametrize(
    ("hardware", "toolkit", "message"),
    [
        ({"status": "ERROR_STUB_LIBRARY"}, 13, "no NVIDIA driver.*install"),
        ({"status": "ERROR_NO_DEVICE"}, 13, "CUDA_VISIBLE_DEVICES"),
        ({"status": "ERROR_UNKNOWN"}, 13, "does not start.*nvidia-smi"),
        ({"version": 12040}, 13, "too old for CUDA 13.*580.*CUDA=12"),
        ({"version": 11080}, 12, "too old.*525"),
        ({"compute_capability_major": 7}, 13, "7.0, which CUDA 13 does not.*CUDA=12"),
        ({"compute_capability_major": 6}, 12, "6.0; the kernels need 7.0"),
        ({"compute_capability_major": 99}, 13, "cannot build for.*nvidia-nvjitlink"),
        ({"memory_pools_supported": 0}, 13, "no memory pools"),
    ],
)
def test_an_unusable_card_names_the_cure(emulator, monkeypatch, hardware, toolkit, message):
    vars(emulator.hardware).update(hardware)
    monkeypatch.setattr(card, "toolkit_major", lambda: toolkit)
    with pytest.raises(BackendUnavailable, match=message):
        rsa_lab.powmod(2, 10, N, backend="cuda")
    assert rsa_lab.powmod(2, 10, N) == 1024


def test_ranks_take_the_visible_cards_in_turn(emulator, monkeypatch):
    monkeypatch.setattr(card, "_selected", 0)
    for rank in range(3):
        cuda.select_card(rank)
        assert device.current_device().card.index == rank % emulator.hardware.cards


def test_the_ceiling_follows_from_the_card():
    assert cuda.multiply_ceiling(H100) == 32 * 132 * 1.98e9
    assert cuda.power_ceiling(H100, 2048) == pytest.approx(32 * 132 * 1.98e9 / (8192 * 2451))


def test_auto_chooses_a_card_for_a_long_job_but_never_the_emulator(emulator, monkeypatch):
    job = Job(Power, 2048, 10**7, 2048)
    monkeypatch.setattr(choice, "_resting_until", {})
    assert choice.fastest(job, 16).backend.name != "cuda"
    monkeypatch.setattr(card, "_usable_card", lambda number: H100)
    assert choice.fastest(job, 16).backend.name == "cuda"
    assert 2 < CudaBackend().cheapest(job)[1] / (job.items / cuda.power_ceiling(H100, 2048)) < 5
    assert choice.fastest(Job(Power, 2048, 1, 17), 16).backend.name != "cuda"
    assert CudaBackend().cheapest(Job(Power, 20_000, 10**7, 2048))[:2] == (None, math.inf)
    monkeypatch.undo()


def test_a_process_with_cached_kernels_never_loads_the_cuda_compiler(emulator):
    rsa_lab.powmod(2, 10, 1009, backend="cuda")
    script = (
        "import sys, rsa_lab; "
        "print(rsa_lab.powmod(2, 10, 1009, backend='cuda'), 'numba.cuda' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], env=emulator_environment())
    assert output.split() == [b"15", b"False"]
