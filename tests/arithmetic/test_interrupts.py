"""After Ctrl-C at any moment the next call works, and Ctrl-C itself is neither late nor lost."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rsa_kernels import cache
from rsa_lab.arithmetic import probe
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.costs import MODULAR_PRODUCT
from rsa_lab.arithmetic.gmp.mpz import Mpz

PRELUDE = """
import inspect, itertools, os, signal, sys, threading, time
import rsa_lab
from rsa_lab.arithmetic.threads import in_pieces
signal.signal(signal.SIGINT, signal.default_int_handler)
N = 2**521 - 1

def ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

def is_stopped(call):
    try:
        call()
    except KeyboardInterrupt:
        return True
    return False

def in_the_emulator(frame):  # It is Python, but stands for a driver that is not.
    while frame and "emulator" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame

def stopped_at(point, call):
    '''Whether the call has that many places where Python looks for signals. It must stop there.'''
    def count(frame, event, _):
        nonlocal point
        starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        counts = (starts or event == "c_return") and not in_the_emulator(frame)
        if counts and (point := point - 1) == 0:
            signal.raise_signal(signal.SIGINT)
    def watched():
        sys.setprofile(count)
        call()
        sys.setprofile(None)
    stopped = is_stopped(watched)
    assert stopped == (point <= 0), "Ctrl-C was lost"
    return stopped

def two_run_together():
    barrier = threading.Barrier(2, timeout=100)
    return sum(in_pieces(lambda *_: barrier.wait(), 2, threads=2, seconds_each=1)) == 1

def powers_are_right(backend="cpu"):
    return rsa_lab.powmod(range(2, 66), N - 2, N, backend=backend) == [
        pow(x, -1, N) for x in range(2, 66)
    ]
"""


def run(code, environment=os.environ, status=0):
    """What a new process prints. It must write no error. The time allows for a cold cache."""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + code]
    done = subprocess.run(command, env=environment, text=True, capture_output=True, timeout=600)
    assert (done.returncode, done.stderr) == (status, ""), done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("pool", ["pass", "threads._forget_workers()"], ids=["warm", "new"])
def test_the_pool_survives_ctrl_c_at_every_point(pool):
    code = f"""
from rsa_lab.arithmetic import threads
running = set()
def work(start, stop):
    if threading.current_thread() is not threading.main_thread():
        running.add(start)
        time.sleep(0.002)
        running.remove(start)
    else:
        time.sleep(0.0005)
for point in itertools.count(1):
    {pool}
    if not stopped_at(point, lambda: in_pieces(work, 4, threads=2, seconds_each=1)):
        break
    assert not running, "a worker outlived its call"
    assert two_run_together() and not threads._wanted
print(point, len(threads._workers))
"""
    points, workers = map(int, run(code))
    assert points > 20
    assert workers == 1


def test_every_operation_loads_in_shelter_and_is_right_after_ctrl_c():
    code = """
from rsa_kernels.loading import load
from rsa_lab.arithmetic import choice, ring
key, x, y = rsa_lab.generate_key(1024, seed=1, backend="gmp"), 3**40_000, 5**30_000
def calls(**on):
    def fhe():
        public, secret = rsa_lab.fhe.generate_keys(64, seed=1, **on)
        return secret.decrypt(public.encrypt(1) & public.encrypt(1))
    return [
        lambda: rsa_lab.powmod(range(64), N - 2, N, **on),
        lambda: rsa_lab.powmod(3, range(2**99, 2**99 + 300), N, **on),
        lambda: rsa_lab.mulmod(range(64), N - 2, N, **on),
        lambda: rsa_lab.multiply(x, y, **on),
        lambda: (rsa_lab.Residues(range(1, 64), N, **on).inverse() + 1).prod(),
        lambda: list(rsa_lab.is_prime(range(N - 9, N + 9), **on)),
        lambda: rsa_lab.generate_key(512, seed=3, **on).n,
        lambda: key.decrypt_raw(range(9), **on),
        fhe,
    ]
class Watch:  # What cannot survive Ctrl-C must not happen where that is raised.
    def find_spec(self, name="LLVM", *_):
        if threading.current_thread() is threading.main_thread():
            print("unsheltered", name, file=sys.stderr)
load("llvmlite.binding.ffi").register_lock_callback(Watch().find_spec, lambda: None)
sys.meta_path.insert(0, Watch())
for call, by_gmp in zip(calls(backend="cpu", threads=2), calls(backend="gmp")):
    expected, point = by_gmp(), 1
    assert call() == expected
    while ring._remembered.clear() or stopped_at(point, call):
        assert call() == expected
        point += 7 + point // 2
print(len(choice._resting_until))
"""
    assert run(code) == ["0"]


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("llvmlite.binding.targets", "powers_are_right()"),
        ("numba.core.typing.npydecl", "powers_are_right('textbook')"),
        ("rsa_kernels.cpu.machine.simd", "rsa_lab.multiply(N, 2, backend='cpu') == 2 * N"),
        ("pandas.core.frame", "callable(rsa_lab.load_run)"),
    ],
)
def test_ctrl_c_in_a_first_import_gets_through_and_spoils_nothing(module, call):
    code = f"""
heard = threading.Event()
class Stall:
    def __getattr__(self, name):
        return getattr(self.loader, name)
    def find_spec(self, name, path, target=None):
        if name == {module!r}:
            sys.meta_path.remove(self)
            spec = sys.modules["importlib.machinery"].PathFinder.find_spec(name, path)
            self.loader, spec.loader = spec.loader, self
            return spec
    def exec_module(self, module):
        ctrl_c()
        assert heard.wait(100)
        self.loader.exec_module(module)
sys.meta_path.insert(0, Stall())
print(is_stopped(lambda: {call}))
heard.set()
print({call})
"""
    assert run(code) == ["True", "True"]


STALLED_KERNEL = """
import numpy as np
from rsa_kernels import jit
from rsa_kernels.textbook.sums import add_rows
begun, heard = threading.Event(), threading.Event()
def read_entry(*entry, read=jit.read_entry):
    begun.set()
    while not heard.is_set():
        time.sleep(0.001)
    return read(*entry)
jit.read_entry = read_entry
def five_and_five(*_):
    total = np.array([[5, 0]], np.uint32)
    add_rows(total, total.copy(), np.array([[7, 0]], np.uint32))
    return total[0, 0]
threading.Thread(target=lambda: begun.wait() and ctrl_c(), daemon=True).start()
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_does_not_wait_for_a_compilation(threads):
    code = f"""{STALLED_KERNEL}
call = lambda: in_pieces(five_and_five, 3, threads={threads}, seconds_each=1)
print(is_stopped(call))
heard.set()
print(*call())
"""
    assert run(code) == ["True", "3", "3", "3"]


def test_a_process_ends_without_finishing_the_compilation_that_it_gave_up():
    call = "in_pieces(five_and_five, 3, threads=3, seconds_each=1)"
    run(f"{STALLED_KERNEL}\nsys.exit(129 + is_stopped(lambda: {call}))", status=130)


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_cache_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_LAB_CACHE", str(tmp_path))
    cache.write_entry(b"old", "entry")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cache.write_entry(b"new", "entry")
    assert list(tmp_path.iterdir()) == [tmp_path / "entry"]
    assert cache.read_entry("entry") == b"old"


def test_an_interrupted_probe_leaves_its_rate_as_it_was(monkeypatch):
    rate, before = MODULAR_PRODUCT, MODULAR_PRODUCT.value
    monkeypatch.setattr(rate, "value", before)
    monkeypatch.setattr(probe, "_time", lambda *_: 1.0)
    monkeypatch.setattr(Mpz, "seconds", lambda *_: 1.0 if rate.value == before else interrupt())
    with pytest.raises(KeyboardInterrupt):
        probe._fit(rate, rate.probe, GmpBackend(), Mpz)
    assert rate.value == before
