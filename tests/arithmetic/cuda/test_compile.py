"""The machine code that a card would be given: where its numbers live, and what its loops do."""

from itertools import product

import pytest

from rsa_kernels.cuda import build
from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda.costs import PEAK_KERNEL
from rsa_lab.arithmetic.cuda.shapes import best_shape
from tests.arithmetic.cuda.emulator import skip_or_fail
from tests.arithmetic.cuda.sass import (
    LIMB_COUNTS,
    REDUCTIONS,
    MachineCode,
    disassembler,
    wide_multiplies,
    wide_share,
)

H100, A100, T4 = (9, 0), (8, 0), (7, 5)
LEAST_SHARE = {"montgomery": 0.5, "barrett": 0.4}
BITS = range(1024, 16385, 512)  # The sizes for which those shares are demanded.
LOOPS_IN_A_PRODUCT = {"montgomery": 1, "barrett": 3}
PRODUCTS_IN = {"multiply": 1, "weighted_sum": 1, "products_of_runs": 1, "power": 3}


@pytest.fixture(autouse=True)
def tools(emulator):
    if not disassembler():
        skip_or_fail("nvdisasm is not installed: pip install -e '.[test-cuda]'")


def assert_all_in_registers(code):
    assert code.attribute("FRAME_SIZE") == 0
    assert not [name for name in code.opcodes if name.startswith(("LDL", "STL"))]


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(
    ("name", "limbs", "card"),
    [
        *product(["multiply", "power"], LIMB_COUNTS, [H100]),
        *product(["multiply", "power"], [16], [A100, T4]),
        *product(["weighted_sum", "products_of_runs"], [16], [H100]),
    ],
)
def test_products_stay_in_registers_and_mostly_multiply(name, reduction, limbs, card):
    code = MachineCode.of(Kernel("groups.modular", name, (reduction, limbs)), card)
    assert_all_in_registers(code)
    assert "BRA.DIV" not in code.opcodes  # No shuffle has a slow path for diverged warps.
    assert len(code.product_loops) >= PRODUCTS_IN[name] * LOOPS_IN_A_PRODUCT[reduction]
    shapes = [best_shape(bits, count, reduction, 1) for bits in BITS for count in (1, 10**6)]
    if limbs in {shape.limbs for shape in shapes}:
        assert min(map(wide_share, code.product_loops)) >= LEAST_SHARE[reduction]


@pytest.mark.parametrize("limbs", LIMB_COUNTS)
def test_sums_and_constants_stay_in_registers(limbs):
    constants = [Kernel("groups.constants", reduction, (limbs,)) for reduction in REDUCTIONS]
    for kernel in Kernel("groups.modular", "add_or_subtract", (limbs,)), *constants:
        assert_all_in_registers(MachineCode.of(kernel, H100))


def test_sixteen_warps_of_the_widest_montgomery_kernel_fit_a_multiprocessor():
    code = MachineCode.of(Kernel("groups.modular", "power", ("montgomery", 16)), H100)
    assert 16 * 32 * code.attribute("REGCOUNT") <= 65536


def test_local_memory_would_be_noticed():
    with pytest.raises(AssertionError):
        assert_all_in_registers(MachineCode.of(Kernel("per_message", "power", (128,)), H100))


def test_a_thread_for_each_message_spends_few_instructions_on_a_multiply():
    code = MachineCode.of(Kernel("per_message", "power", (128,)), H100)
    loops = [loop for loop in code.inner_loops(least_multiplies=2) if loop["LDL"] >= 12]
    assert len(loops) == 2  # The squaring's and the multiplication's.
    assert all(loop.total() <= 8 * wide_multiplies(loop) for loop in loops)


def test_the_peak_kernel_does_the_multiplies_that_it_is_credited_with():
    (loop, *_), (limbs,) = MachineCode.of(PEAK_KERNEL, H100).product_loops, PEAK_KERNEL.options
    assert wide_multiplies(loop) % limbs**2 == 0
    assert wide_share(loop) >= 0.8


def test_a_cached_kernel_is_not_compiled_again_unless_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_LAB_CACHE", str(tmp_path))
    kernel = Kernel("rows", "gather")
    assert not build.is_cached(kernel, H100)
    cubin = build.machine_code(kernel, H100)
    assert build.is_cached(kernel, H100)
    (path,) = tmp_path.rglob("*.cubin")
    path.write_bytes(path.read_bytes()[:-100])
    assert build.machine_code(kernel, H100) == cubin
    monkeypatch.setattr(build, "_link", None)
    assert build.machine_code(kernel, H100) == cubin
