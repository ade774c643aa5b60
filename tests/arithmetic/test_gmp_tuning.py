"""Each case runs in a process whose GMP is told, as by the CPU itself, which model it runs on."""

import ctypes
import json
import os
import shutil
import subprocess
import sys

import pytest

from rsa_lab.arithmetic.gmp import tuning
from rsa_lab.cluster import launcher
from rsa_lab.cluster.errors import ClusterError

CPUID = """
#include <cpuid.h>
#include <stdlib.h>
#include <string.h>
long __gmpn_cpuid(char *out, int leaf) {
    unsigned eax, rest[3];
    __cpuid_count(leaf, 0, eax, rest[0], rest[2], rest[1]);
    memcpy(out, leaf ? (char *)rest : getenv("VENDOR"), 12);
    return leaf == 1 ? strtol(getenv("SIGNATURE"), 0, 16) : eax;
}
"""
MODELS = {
    "Zen 2": ("AuthenticAMD", "830f10"),
    "Skylake": ("GenuineIntel", "50654"),
    "future": ("AuthenticAMD", "f00f00"),
}
PRELUDE = """
import json, gmpy2
from rsa_lab.arithmetic.gmp import tuning

def table():
    origin = tuning._address("cpuvec_init")
    return [entry - origin for entry in tuning._table()[:37]] + tuning._table()[37:]

def say(*values):
    print(json.dumps(values))
"""


@pytest.fixture(scope="module")
def run_on(tmp_path_factory):
    if tuning._table() is None or not tuning._for_this_cpu() or sys.platform != "linux":
        pytest.skip("needs Linux, a recent x86-64 CPU, and a GMP that is built for many")
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = tmp_path_factory.mktemp("cpuid") / "cpuid.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=CPUID, text=True, check=True)

    def run(model, program):
        vendor, signature = MODELS[model]
        settings = {"LD_PRELOAD": str(library), "VENDOR": vendor, "SIGNATURE": signature}
        command = [sys.executable, "-c", PRELUDE + program]
        return json.loads(subprocess.check_output(command, env=os.environ | settings))

    return run


@pytest.mark.parametrize(("model", "name"), [("Zen 2", "ZEN"), ("Skylake", "SKYLAKE")])
def test_an_unknown_cpu_gets_the_table_that_gmp_gives_to_a_known_one(run_on, model, name):
    program = f"""
tuning._for_this_cpu = lambda: tuning.{name}
say(tuning.gmp_is_generic(), tuning.tune_gmp(), tuning.tune_gmp(), tuning.gmp_is_generic(), table())
"""
    *known, gmps_own = run_on(model, program)
    *unknown, ours = run_on("future", program)
    assert known == [False, None, None, False]
    assert unknown == [True, name.title(), name.title(), False]
    assert ours == gmps_own


def test_the_description_follows_the_routines(run_on):
    program = """
from rsa_lab.experiments.measure.machine import describe_gmp
say(describe_gmp(), describe_gmp(), tuning.tune_gmp(), describe_gmp())
"""
    first, second, model, tuned = run_on("future", program)
    assert "generic" in first == second
    assert f"routines for {model}" in tuned
    assert "generic" not in tuned


def test_any_doubt_leaves_the_generic_table(run_on):
    program = """
import ctypes, llvmlite.binding
from unittest.mock import patch

idle = ctypes.CFUNCTYPE(ctypes.c_uint64)(lambda: 0)
address, generic = tuning._address, table()

def with_routine(symbol, value):
    return patch.object(tuning, "_address", lambda name: value if name == symbol else address(name))

def lacking(feature):
    features = {**llvmlite.binding.get_host_cpu_features(), feature: False}
    return patch("llvmlite.binding.get_host_cpu_features", lambda: features)

def is_refused(doubt):
    tuning._tune.cache_clear()
    with doubt:
        return tuning.tune_gmp() is None and table() == generic

doubts = {
    "no ADX": lacking("adx"),
    "no BMI2": lacking("bmi2"),
    "wrong power": patch("gmpy2.powmod", lambda *_: 0),
}
accepted = [name for name, doubt in doubts.items() if not is_refused(doubt)]
for each in tuning.ZEN, tuning.SKYLAKE:
    tuning._for_this_cpu = lambda: each
    for suffix, names in each.routines.items():
        for symbol in (f"{name}_{suffix}" for name in names.split()):
            for value in ctypes.cast(idle, ctypes.c_void_p).value, None:
                accepted += [] if is_refused(with_routine(symbol, value)) else [symbol]
say(accepted, is_refused(with_routine("", None)))
"""
    assert run_on("future", program) == [[], False]


def test_a_gmp_with_no_table_is_left_alone(monkeypatch):
    monkeypatch.setattr(tuning, "_library", lambda: ctypes.CDLL(None))
    assert (tuning._tune.__wrapped__(), tuning.gmp_is_generic()) == (None, False)


def test_threads_that_are_inside_gmp_go_on_getting_right_results(run_on):
    program = """
import threading
from concurrent.futures import ThreadPoolExecutor

done = threading.Event()

def work():
    cases = [(3 ** (40 * limbs), 65537, 7 ** (23 * limbs)) for limbs in (4, 17, 25, 31, 110)]
    expected = [[pow(*case)] for case in cases]
    started.set()
    while [gmpy2.powmod_base_list([a], e, n) for a, e, n in cases] == expected:
        if done.is_set():
            return True

started = threading.Event()
with ThreadPoolExecutor(3) as pool:
    right = pool.submit(work)
    started.wait()
    models = list(pool.map(lambda _: tuning.tune_gmp(), range(2)))
    done.set()
say(right.result(), len(set(models)), tuning.gmp_is_generic())
"""
    assert run_on("future", program) == [True, 1, False]


def test_the_compiled_loop_calls_the_gmp_that_is_tuned():
    from rsa_lab.arithmetic.textbook.split import _GMP

    assert _GMP._handle == tuning._library()._handle


def test_ranks_that_are_timed_tune_their_own_gmp(run_on):
    try:
        launcher.find_launcher()
    except ClusterError as error:
        pytest.skip(str(error))
    program = """
from rsa_lab.cluster import trials
from rsa_lab.cluster.world import World

with World(2) as world:
    before, _ = world.map(tuning.gmp_is_generic, [(), ()])
    world.run(trials.key_generation, 1, 256, 1, "gmp")
    say(before, world.map(tuning.gmp_is_generic, [(), ()])[0])
"""
    assert run_on("future", program) == [[True, True], [False, False]]
