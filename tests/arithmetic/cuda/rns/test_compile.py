"""The machine code that an H100 would be given. Cycles are the compiler's schedule, not timings."""

import pytest

from rsa_kernels.cuda.rns.plan import PLANS, WARP
from rsa_lab.arithmetic.cuda.rns.powers import LEAST_CAPABILITY, WARPS, plan_for, power_kernel
from tests.arithmetic.cuda.rns import schedule
from tests.arithmetic.cuda.sass import MachineCode
from tests.arithmetic.cuda.test_compile import assert_all_in_registers, tools  # noqa: F401


@pytest.mark.parametrize(
    ("plan", "card"),
    [*((plan, schedule.H100) for plan in PLANS), (PLANS[0], LEAST_CAPABILITY)],
    ids=str,
)
def test_nothing_spills_and_a_block_fits_a_multiprocessor(plan, card):
    code = MachineCode.of(power_kernel(plan), card)
    assert_all_in_registers(code)
    assert WARPS * WARP * code.attribute("REGCOUNT") <= 65536
    assert "BRA.DIV" not in code.opcodes


@pytest.mark.parametrize("bits", [1024, 2048])
def test_a_squaring_is_scheduled_in_two_fifths_of_the_usual_kernels_cycles(bits):
    plan = plan_for(bits)
    loop = schedule.squaring_loop(plan)
    assert loop.cycles >= loop.opcodes.total()
    assert not schedule.count(loop, ("SHFL", "VOTE"))
    assert schedule.cycles_for_a_message(plan) <= 0.4 * schedule.usual_cycles_for_a_message(bits)
