"""Cycles by the compiler's schedule. As a module it prints the table of docs/rns.md."""

import re
import subprocess
import tempfile
from collections import Counter
from typing import NamedTuple

from rsa_kernels.cuda.build import Kernel, machine_code
from rsa_kernels.cuda.rns.plan import PLANS, WARP
from rsa_lab.arithmetic.cuda.rns.powers import power_kernel
from rsa_lab.arithmetic.cuda.shapes import shapes_for
from tests.arithmetic.cuda.sass import MachineCode, disassembler

H100 = (9, 0)
_INSTRUCTION = r"\s+/\*\w+\*/\s+(?:@!?U?P\w )?([A-Z][\w.]+)(.*);\s*/\* 0x\w+ \*/\s*/\* (0x\w+) \*/"
_STALL_BIT = 41
"""Four bits of an instruction's upper half say how long its warp waits before the next."""


class Loop(NamedTuple):
    opcodes: Counter
    cycles: int


def innermost_loops(kernel, capability):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(machine_code(kernel, capability))
        cubin.flush()
        command = [disassembler(), "--no-dataflow", "--print-instruction-encoding", cubin.name]
        text = subprocess.check_output(command, text=True)
    body, labels = [], {}
    for label, opcode, operands, upper in re.findall(rf"\n(\.L_x_\d+):|{_INSTRUCTION}", text):
        if label:
            labels[label] = len(body)
            continue
        body.append((opcode, int(upper, 16) >> _STALL_BIT & 15))
        target = re.search(r"\.L_x_\d+", operands)
        if opcode.startswith("BRA") and target and target[0] in labels:
            loop = body[labels[target[0]] :]
            yield Loop(Counter(name for name, _ in loop), sum(stall for _, stall in loop))
            labels.clear()


def squaring_loop(plan, capability=H100):
    """The innermost loop that has a whole product and touches no table."""
    loops = innermost_loops(power_kernel(plan), capability)
    (loop,) = [
        loop
        for loop in loops
        if count(loop, "IMMA") == mmas_in_a_product(plan) and not count(loop, "LDG")
    ]
    return loop


def count(loop, prefix):
    return sum(number for name, number in loop.opcodes.items() if name.startswith(prefix))


def mmas_in_a_product(plan):
    return (2 * plan.slots + 1) * -(-plan.slots // 2) * plan.rows


def cycles_for_a_message(plan):
    return squaring_loop(plan).cycles / plan.tile


def usual_cycles_for_a_message(bits):
    """Only the product's inner loop, which runs once for each thread of a group: a lower bound."""
    shape = shapes_for(bits)[-1]
    loops = innermost_loops(Kernel("groups.modular", "power", ("montgomery", shape.limbs)), H100)
    rounds = [loop for loop in loops if count(loop, "IMAD.WIDE") == 2 * shape.limbs**2]
    return min(loop.cycles for loop in rounds) * shape.threads / (WARP // shape.threads)


if __name__ == "__main__":
    print("| Bits | Registers | Instructions | `mma` | Cycles | Usual kernel's cycles | Share |")
    print("| --- " * 7 + "|")
    for plan in PLANS[1:]:
        loop, registers = (
            squaring_loop(plan),
            MachineCode.of(power_kernel(plan), H100).attribute("REGCOUNT"),
        )
        ours, usual = cycles_for_a_message(plan), usual_cycles_for_a_message(plan.bits)
        counts = (
            plan.bits,
            registers,
            loop.opcodes.total(),
            count(loop, "IMMA"),
            round(ours),
            round(usual),
        )
        print("|", " | ".join(f"{number:,}" for number in counts), f"| {ours / usual:.0%} |")
