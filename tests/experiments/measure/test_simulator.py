"""A reader's CUDA kernel where there is no card: checked on the simulator, and never timed."""

import os
import subprocess
import sys
import threading

import pytest

import rsa_lab
from rsa_lab.experiments import Trial
from rsa_lab.experiments.measure.timing import SIMULATED, Timed, WrongResult
from rsa_lab.experiments.teaching import race


def simulated(bases, exponent, modulus):
    """With no NUMBA_ENABLE_CUDASIM. The simulator is imported as late as it can be."""
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    powers = []

    def kernel():
        powers.extend(pow(base, exponent, modulus) for base in bases)

    FakeCUDAKernel(kernel, device=False)[1, 1]()
    return powers


def on_a_thread(bases, exponent, modulus):
    powers = []
    work = (pow(base, exponent, modulus) for base in bases)
    (thread := threading.Thread(target=powers.extend, args=[work])).start()
    thread.join()
    return powers


def test_compare_leaves_its_cells_empty_with_the_reason_and_times_the_rest():
    result = rsa_lab.compare(
        {"sim": simulated, "cores": on_a_thread}, bits=16, batch=4, backends="gmp"
    )
    table = result.table.loc[16]
    assert table.loc["sim"].isna().all()
    assert (table.loc[["cores", "gmpy2"]] > 0).all(axis=None)
    assert f"sim ({SIMULATED})" in repr(result)
    assert "checked, not timed" in result._repr_html_()


def test_compare_draws_although_nothing_was_timed():
    assert "<img" in rsa_lab.compare({"sim": simulated}, bits=8, batch=1, backends=())._repr_html_()


def test_compare_still_checks_the_whole_batch_but_spares_it_the_long_exponent():
    exponents = set()

    def one_block(bases, exponent, modulus):
        exponents.update([exponent] * (len(bases) > 32))
        return simulated(bases[:32], exponent, modulus) + [0] * len(bases[32:])

    with pytest.raises(ValueError, match=r"sim is wrong .* it gave 0x0"):
        rsa_lab.compare({"sim": one_block}, bits=16, batch=33, backends=())
    assert exponents == {3}


def test_a_race_leaves_out_just_the_sizes_that_were_simulated():
    def large_ones(n):
        return simulated([n], 2, 101) if n > 2 else [n * n]

    result = race({"mixed": large_ones, "plain": lambda n: [n * n]}, n=[2, 3])
    assert result.seconds.isna().to_numpy().tolist() == [[False, False], [True, False]]
    assert f"mixed at 3 ({SIMULATED})" in repr(result)
    with pytest.raises(WrongResult):
        race({"plain": lambda n: [n], "sim": large_ones}, n=[3])


def test_a_sweep_stores_no_time_however_the_kernel_is_reached(run):
    def powers(backend, n):
        return Trial(lambda: rsa_lab.powmod([n], 2, 101, backend=backend), [n * n].__eq__)

    def call():
        return simulated([3], 2, 101)

    ways = {
        "function": simulated,
        "warmed up": lambda n: Trial(call, [9].__eq__, warm_up=int),
        "own clock": lambda n: Trial(lambda: Timed(call(), 1.0), [9].__eq__),
        "only in its check": lambda n: Trial(lambda: [9], lambda result: result == call()),
    }
    sweep = run.sweep("s", n=[3], implementations=ways, workload=powers, repeats=1)
    assert [s.implementation for s in sweep.samples if s.seconds] == ["only in its check"]
    assert {s.note for s in sweep.samples if not s.seconds} == {SIMULATED}


SCRIPT = """
import numpy as np, rsa_lab
from numba import cuda
from rsa_lab.experiments.teaching import race

@cuda.jit
def kernel(out, e, n):
    out[cuda.grid(1)] = pow(int(out[cuda.grid(1)]), e, n)

def mine(bases, e, n):
    out = cuda.to_device(np.array(bases))
    kernel[1, len(bases)](out, e, n)
    return out.copy_to_host().tolist()

functions = {"plain": lambda n: [n], "mine": lambda n: mine([n], 1, 7)}
print(race(functions, n=[2]))
print(rsa_lab.compare({"mine": mine, "pow": pow}, bits=8, batch=2, backends=()))
"""


def student(**variables):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | variables
    return subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True)


def test_under_the_simulators_variable_only_the_kernel_loses_its_time():
    done = student(NUMBA_ENABLE_CUDASIM="1")
    assert done.stdout.count(f"Not measured: mine ({SIMULATED}).") == 2, done.stderr


def test_without_a_card_the_cause_and_the_way_out_are_named():
    done = student(NUMBA_ENABLE_CUDASIM="0")
    assert "Not measured: mine (no CUDA device" in done.stdout
    assert "BackendUnavailable: no CUDA device" in (last := done.stderr.splitlines()[-1])
    assert "NUMBA_ENABLE_CUDASIM=1" in last
    assert "CudaSupportError" not in done.stderr
