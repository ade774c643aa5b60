"""Cards as a cluster has them: shared, exclusive, full, and several to a node."""

import subprocess
import sys
import time

import pytest

import rsa_lab
from rsa_kernels.cuda.build import Kernel
from rsa_lab import BackendUnavailable
from rsa_lab.arithmetic.cuda.runtime import card, device
from rsa_lab.arithmetic.cuda.runtime.card import find_card
from rsa_lab.arithmetic.cuda.runtime.device import Device
from tests.arithmetic.cuda.emulator import emulator_environment

N = 2**255 - 19
GATHER = Kernel("rows", "gather")


def test_an_exclusive_card_serves_one_process(emulator, tmp_path):
    emulator.hardware.exclusive = tmp_path
    Device(find_card())
    script = "from rsa_lab.arithmetic.cuda.runtime.device import current_device; current_device()"

    def another_process(visible):
        env = emulator_environment(exclusive=tmp_path) | {"CUDA_VISIBLE_DEVICES": visible}
        return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True)

    assert b"another process has exclusive use" in another_process("0,1").stderr
    assert another_process("1").returncode == 0


@pytest.mark.parametrize(("state", "cause"), [("busy", "exclusive use"), ("full", "out of memory")])
def test_a_card_that_is_taken_names_the_cause(emulator, monkeypatch, state, cause):
    setattr(emulator.hardware, state, [0])
    with pytest.raises(BackendUnavailable, match=f"{cause}.*CUDA_VISIBLE_DEVICES"):
        Device(find_card())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert Device(find_card()).allocate(8).size == 8


@pytest.mark.parametrize(("visible", "count"), [("3,1", 2), ("2,9,0", 1), ("", 0), ("-1", 0)])
def test_only_visible_cards_count(emulator, monkeypatch, visible, count):
    emulator.hardware.cards = 4
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if count:
        assert find_card().device_count == count
    else:
        with pytest.raises(BackendUnavailable, match="sees none"):
            find_card()


def test_memory_may_run_out_at_any_step_of_a_job_and_come_back(emulator):
    assert rsa_lab.powmod(2, 3, N, backend="cuda") == 8
    for left in range(3):
        emulator.hardware.allocations_left = left
        with pytest.raises(BackendUnavailable, match="out of memory"):
            rsa_lab.powmod([2, 3], 5, N, backend="cuda")
    emulator.hardware.allocations_left = None
    assert rsa_lab.powmod([2, 3], 5, N, backend="cuda") == [32, 243]


def test_an_idle_card_gets_its_memory_back(emulator, monkeypatch):
    monkeypatch.setattr(device, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(device, "SPARE_BYTES", 1 << 20)
    ours = Device(find_card())
    others = emulator._bytes_after_waiting()
    kept, freed = ours.allocate(2 << 20), ours.allocate(64 << 20)
    assert emulator.pool.reserved >= others + (66 << 20)
    janitor = ours._janitor
    del freed
    deadline = time.monotonic() + 60
    while emulator.pool.reserved > others + kept.size and time.monotonic() < deadline:
        time.sleep(0.01)
    assert emulator.pool.reserved == others + kept.size
    del kept
    janitor.join(60)
    assert not janitor.is_alive()


def test_a_block_may_have_all_the_shared_memory_that_the_card_offers(gpu):
    ours = device.current_device()
    assert gpu.shared_bytes >= 64 << 10
    assert ours.resident_threads(GATHER, 64, gpu.shared_bytes) == 64 * gpu.multiprocessors
    assert ours.resident_threads(GATHER, 64, gpu.shared_bytes + 1) == 0


def test_a_kernel_is_refused_by_a_card_older_than_it_needs(gpu):
    with pytest.raises(BackendUnavailable, match=r"needs compute capability 99\.0"):
        device.current_device().resident_threads(GATHER._replace(least_capability=(99, 0)), 32)


def test_a_leftover_cuda_13_is_not_taken_for_cuda_12(emulator, monkeypatch):
    monkeypatch.setattr(card, "version", lambda package: "12.9.11")
    emulator.hardware.compute_capability_major = 7
    with pytest.raises(
        BackendUnavailable, match="CUDA 13 does not support; run `make setup CUDA=12"
    ):
        find_card()


def test_numbas_simulator_is_named_as_the_reason_that_our_kernels_cannot_run(emulator, monkeypatch):
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    with pytest.raises(BackendUnavailable, match=r"NUMBA_ENABLE_CUDASIM is set.*unset it"):
        rsa_lab.powmod(2, 3, N, backend="cuda")


def test_an_emulated_card_is_checked_and_not_timed_whoever_launches_on_it(emulator):
    def mine(bases, exponent, modulus):
        return rsa_lab.powmod(bases, exponent, modulus, backend="cuda")

    result = rsa_lab.compare({"mine": mine}, bits=8, batch=2, backends=["cuda", "gmp"])
    assert result.table.seconds.isna().tolist() == [True, True, False]
    assert "mine; cuda (emulated: checked, not timed)" in repr(result)
