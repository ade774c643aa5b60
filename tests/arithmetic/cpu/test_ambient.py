"""The kernels rely on no floating-point mode and no alignment that they do not set."""

import ctypes
import ctypes.util
import math
import platform
import random
import runpy
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import gmpy2
import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir

import rsa_lab
from rsa_kernels.cpu.machine.mode import Fpcr
from rsa_kernels.cpu.ntt import plan
from rsa_lab.arithmetic import threads
from rsa_lab.arithmetic.cpu import transform
from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.cpu.spread import Spread
from rsa_lab.arithmetic.host import transform as host

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
ON_ARM = platform.machine() in ("arm64", "aarch64")
MODES = [mode << (22 if ON_ARM else 10) for mode in range(4)]


@contextmanager
def rounding(mode):
    assert LIBM.fesetround(mode) == 0
    try:
        before = how_it_rounds()
        yield
        assert how_it_rounds() == before
    finally:
        LIBM.fesetround(0)


def how_it_rounds():
    """By arithmetic, since `fegetround` on x86 asks the x87 unit, which we never touch."""
    tiny = math.ldexp(3, -54)
    return 1 + tiny, -1 - tiny


def check_every_kernel():
    source = random.Random(1)
    host._remembered.cache_clear()  # The tables are made in this mode too.
    a, b, n = (source.getrandbits(400_000) for _ in range(3))
    assert rsa_lab.multiply([a, b] * 8, b, backend="cpu", threads=2) == [a * b, b * b] * 8
    assert rsa_lab.mulmod(a, b, n, backend="cpu") == gmpy2.mul(a, b) % n
    for n in (2**255 - 19, 3**640, 6**300):
        bases, e = [source.randrange(n) for _ in range(256)], source.getrandbits(200)
        powers = gmpy2.powmod_base_list(bases, e, n)
        assert rsa_lab.powmod(bases, e, n, backend="cpu", threads=2) == powers
        assert rsa_lab.mulmod(bases, e, n, backend="cpu") == [x * e % n for x in bases]
        ring = CpuBackend().make_ring([n], "auto")
        assert ring.to_ints(ring.using(Spread).power(ring.from_ints(bases[:1]), [e])) == powers[:1]


@pytest.mark.parametrize("mode", MODES)
def test_results_are_right_in_each_rounding_mode_and_every_thread_keeps_its_own(mode, monkeypatch):
    with ThreadPoolExecutor(1, initializer=LIBM.fesetround, initargs=[mode]) as pool:
        monkeypatch.setattr(threads, "_requests", SimpleNamespace(put=pool.submit))
        monkeypatch.setattr(threads, "_workers", [pool] * threads._MOST_THREADS)
        with rounding(mode):
            check_every_kernel()
            assert pool.submit(how_it_rounds).result() == how_it_rounds()


def test_the_mode_is_read_and_written_on_arm64():
    function = ir.Function(ir.Module(), ir.FunctionType(Fpcr.default.type, []), "swap")
    builder = ir.IRBuilder(function.append_basic_block())
    found = Fpcr().read(builder)
    Fpcr().write(builder, Fpcr.default)
    builder.ret(found)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    code = " ".join(machine.emit_assembly(llvm.parse_assembly(str(function.module))).split())
    assert code.index("mrs x0, FPCR") < code.index("msr FPCR")


def test_the_four_modes_differ():
    seen = set()
    for mode in MODES:
        with rounding(mode):
            seen.add(how_it_rounds())
    assert len(seen) == 4


@pytest.mark.parametrize("mode", MODES)
def test_constants_do_not_depend_on_the_mode_in_which_they_were_imported(mode):
    with rounding(mode):
        reciprocals = runpy.run_path(plan.__file__)["RECIPROCALS"]
    assert reciprocals == tuple(1 / p for p in plan.PRIMES)


@pytest.mark.parametrize("offset", [1, 2, 4])
def test_the_transform_needs_no_alignment(offset, monkeypatch):
    def misaligned(*shape):
        count = math.prod(shape)
        memory = plan.empty_vectors(count + 1).reshape(-1)
        return memory[offset : offset + count * plan.LANES].reshape(*shape, plan.LANES)

    monkeypatch.setattr(transform, "empty_vectors", misaligned)
    a, b = 3**20_000, 5**13_000
    made = transform.CpuTransform(transform.CpuTransform.rounded_up(70_000))
    left, right = (made.prepare(host.as_limbs(x)[None], 1) for x in (a, b))
    (total,) = made.sums_of_products(left, right, np.ones((1, 1, 1), bool), 1)
    for product in (total, made.multiply(host.as_limbs(a), host.as_limbs(b), 1)):
        assert int.from_bytes(product.tobytes(), "little") == a * b
