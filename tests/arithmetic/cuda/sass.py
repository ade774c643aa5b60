"""Reads machine code. `python -m tests.arithmetic.cuda.sass` prints the table of docs/cuda.md."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import distributions

from rsa_kernels.cuda.build import Kernel, machine_code
from rsa_lab.arithmetic.cuda.shapes import SHAPES

LIMB_COUNTS = sorted({shape.limbs for shape in SHAPES})
REDUCTIONS = ("montgomery", "barrett")


def disassembler():
    """The path of nvdisasm, or None."""
    files = [file for found in distributions(name="nvidia-cuda-nvdisasm") for file in found.files]
    return next((file.locate() for file in files if file.name == "nvdisasm"), None)


@dataclass
class MachineCode:
    text: str

    @classmethod
    def of(cls, kernel, capability):
        with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
            cubin.write(machine_code(kernel, capability))
            cubin.flush()
            return cls(
                subprocess.check_output([disassembler(), "--no-dataflow", cubin.name], text=True)
            )

    def attribute(self, name):
        """The largest value of an attribute among the kernel and what it calls."""
        values = re.findall(rf"EIATTR_{name}\n(?:.*\n)+?.*\.word\s+(0x\w+)", self.text)
        return max(int(value, 16) for value in values)

    @property
    def opcodes(self):
        return _opcodes(self.text)

    @property
    def product_loops(self):
        """The opcodes of each innermost loop that is mostly about multiplying."""
        return self.inner_loops(least_multiplies=32)

    def inner_loops(self, least_multiplies):
        loops = []
        for branch in re.finditer(r"BRA.*`\((\.L_x_\d+)\)", self.text):
            start = self.text.find(f"\n{branch[1]}:", 0, branch.start())
            if start < 0 or any(start <= other for other, _ in loops):
                continue
            opcodes = _opcodes(self.text[start : branch.end()])
            # A jump back across EXIT is no loop: it returns from a path for diverged warps.
            if wide_multiplies(opcodes) >= least_multiplies and "EXIT" not in opcodes:
                loops.append((start, opcodes))
        return [opcodes for _, opcodes in loops]


def _opcodes(text):
    return Counter(re.findall(r"\*/\s+(?:@!?U?P\w )?([A-Z][\w.]+)", text))


def wide_multiplies(opcodes):
    return sum(count for name, count in opcodes.items() if name.startswith("IMAD.WIDE"))


def wide_share(opcodes):
    return wide_multiplies(opcodes) / opcodes.total()


if __name__ == "__main__":
    print("| Reduction | Limbs | Registers | Inner loop | Wide multiplies | Shuffles | Share |")
    print("| --- " * 7 + "|")
    for reduction in REDUCTIONS:
        for limbs in LIMB_COUNTS:
            code = MachineCode.of(Kernel("groups.modular", "power", (reduction, limbs)), (9, 0))
            loop = min(code.product_loops, key=wide_share)
            counts = limbs, code.attribute("REGCOUNT"), loop.total(), wide_multiplies(loop)
            cells = reduction.title(), *counts, loop["SHFL.IDX"], f"{wide_share(loop):.0%}"
            print("|", " | ".join(map(str, cells)), "|")
