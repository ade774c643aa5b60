"""The races of the lesson on tuning: each rung against the one before, GMP and `cpu`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from importlib.resources import files
from typing import Any

from numba.extending import is_jitted

from rsa_lab.arithmetic.operations.modular import powmod
from rsa_lab.experiments.bench.comparison import compare
from rsa_lab.experiments.teaching.checking import check
from rsa_lab.experiments.teaching.pictures.canvas import Picture
from rsa_lab.experiments.teaching.pictures.tuning import speeds
from rsa_lab.experiments.teaching.tuning.rungs import Rung

LEAST_GAIN = 1.05
"""Less than this is within the noise of a short race."""
_MULTIPLY = re.compile(r"^\s+(\w*(?:mul|madd|msub|ml[as])[\w.]*)\s+([^\n]*)", re.MULTILINE)
_REGISTERS = {"zmm": 512, "ymm": 256, "xmm": 128, ".2d": 128, ".4s": 128}


def multiplies(kernel: Any) -> Counter[str]:
    """How often each multiply instruction stands in the kernel's latest machine code."""
    if not is_jitted(kernel) or not kernel.signatures:
        return Counter()

    def name(instruction: str, operands: str) -> str:
        widths = [bits for mark, bits in _REGISTERS.items() if mark in instruction + operands]
        return f"{instruction} on {max(widths)}-bit vectors" if widths else instruction

    code = kernel.inspect_asm(kernel.signatures[-1])
    return Counter(name(*found) for found in _MULTIPLY.findall(code))


@dataclass(frozen=True, repr=False)
class Step:
    """A rung's race, above the library's file that does the same. That unfolds on a click."""

    race: Picture
    ours: str

    def __repr__(self) -> str:
        return repr(self.race)

    def _repr_html_(self) -> str:
        source = (files("rsa_kernels") / self.ours).read_text(encoding="utf-8")
        title = f"Read the library's version, <code>rsa_kernels/{escape(self.ours)}</code>"
        folded = f"<details><summary>{title}</summary><pre>{escape(source)}</pre></details>"
        return self.race._repr_html_() + folded


class Ladder:
    """The rungs climbed so far, in the order of their names, above the `textbook` back end."""

    def __init__(self, bits: int, batch: int) -> None:
        self.bits, self.batch = bits, batch
        self.rungs: dict[str, Rung] = {}

    def climb(
        self,
        name: str,
        rung: Rung,
        *,
        needs: Sequence[Callable[..., Any]],
        ours: str,
        if_no_gain: str,
    ) -> Step | None:
        """Check the exercises that the rung `needs`, and race it against the rung before.

        `ours` is the file of `rsa_kernels` that does the same.
        """
        self.rungs.pop(name, None)
        if missing := [f.__name__ for f in needs if not check(f.__name__, f)]:
            print(f"Finish exercise {' and '.join(missing)}, and run this cell again to race.")
            return None
        if plain := [f.__name__ for f in (*needs, rung.product, rung.power) if not is_jitted(f)]:
            print(f"Give {plain[0]} its @njit line back: as plain Python it is too slow to race.")
            return None
        before = max((other for other in self.rungs if other < name), default="textbook")
        below = self.rungs.get(before, partial(powmod, backend="textbook", threads=1))
        seconds, method = self._race({before: below, name: rung})
        self.rungs[name] = rung
        gain = seconds[before] / seconds[name]
        verdict = f"“{name}” runs {gain:.2f} times as fast as “{before}”."
        if gain < LEAST_GAIN:
            scalar = not any("vectors" in found for found in multiplies(rung.product))
            cause = "Its machine code has no vector multiply. " * (scalar and rung.digit_bits < 32)
            verdict += " That is no gain. If no other program disturbed the race, this is why. "
            verdict += cause + if_no_gain
        return Step(speeds(seconds, [name]).saying(f"{verdict} {method}"), ours)

    def race(self) -> Picture | None:
        """Every rung in one race."""
        if not self.rungs:
            print("Finish exercise interleaved, at least, and run its race and then this cell.")
            return None
        textbook = partial(powmod, backend="textbook", threads=1)
        seconds, method = self._race({"textbook": textbook, **dict(sorted(self.rungs.items()))})
        return speeds(seconds, list(self.rungs)).saying(method)

    def _race(self, functions: dict[str, Any]) -> tuple[dict[str, float], str]:
        """The seconds of one exponentiation, and how they were measured."""
        found = compare(functions, bits=self.bits, batch=self.batch, backends=("gmp", "cpu"))
        rows = found.table.droplevel("bits")["seconds"].items()
        seconds = {str(name): time / self.batch for name, time in rows}
        return seconds, f"Measured here, at {self.bits} bits. {found.caption}"
