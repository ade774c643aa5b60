"""Find what an exercise forbids in a student's code, however it is spelled."""

import dis
import re
import sys
from collections.abc import Callable, Collection
from numbers import Integral
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from rsa_lab.experiments.teaching.own_code import (
    UNKNOWN,
    Line,
    Step,
    bodies,
    is_own,
    is_own_function,
    unwrapped,
)

_POWERS = r"pow|(float_)?power|powmod\w*|mod_?(pow|exp)"
SPELLINGS = {
    "%": r"([cft]_?)?(div)?mod(_2exp)?|remainder|mulmod|powmod\w*",
    "//": r"floor_?div(ide)?|([cft]_)?divmod|[cft]_div|divexact",
    "/": r"(true_?)?div(ide)?|reciprocal|Fraction",
    "*": r"mul|multiply|mulmod|prod|square|dot|outer|convolve",
    "+": r"add|sum",
    "-": r"sub|subtract",
    "**": _POWERS,
    "pow": _POWERS,
}
"""The functions of Python, NumPy, gmpy2 and rsa_lab that do an operator's work."""


def short_cut(function: Callable[..., Any], forbids: Collection[str]) -> tuple[str, Line] | None:
    """The first forbidden thing that the function or its helpers use, and where."""
    for body in bodies(function) if forbids else ():
        for at, step in enumerate(body):
            if used := _operator(body, at, forbids) or _name(step, forbids):
                return used, step.line
    return None


def _operator(body: list[Step], at: int, forbids: Collection[str]) -> str | None:
    if body[at].instruction.opname != "BINARY_OP":
        return None
    symbol = body[at].instruction.argrepr.removesuffix("=")
    if symbol not in forbids and not (symbol == "**" and "pow" in forbids):
        return None
    left, right = _left_operand(body, at), body[at - 1].value
    if isinstance(left, str | bytes):  # A format, or other work on text.
        return None
    is_radix = isinstance(left, int | float) and (left == 10 or int(left).bit_count() == 1)
    is_square = isinstance(right, int) and right == 2
    return None if symbol == "**" and (is_radix or is_square) else symbol


def _left_operand(body: list[Step], at: int) -> Any:
    """Go back over the right operand, which leaves one value on the stack."""
    steps = [step.instruction for step in body[: at + 1]]
    depth, end = 0, steps[at].offset
    while at and depth < 1:
        at -= 1
        depth += dis.stack_effect(steps[at].opcode, steps[at].arg)
        if steps[at - 1].opname == "JUMP_FORWARD" and steps[at - 1].argval <= end:
            depth -= 1  # Of the two branches of `a if c else b`, only one counts.
        elif steps[at - 1].opname.startswith("POP_JUMP") and steps[at - 1].argval <= end:
            at, depth = at - 1, depth - 1  # Its condition is still to come.
    if depth > 1:  # One instruction loaded both operands.
        return body[at].value
    is_either = any(
        step.opname == "JUMP_FORWARD" and step.argval == steps[at].offset for step in steps
    )
    return UNKNOWN if is_either else body[at - 1].value


def _name(step: Step, forbids: Collection[str]) -> str | None:
    """A known value is judged by what it is, so an alias counts and a namesake does not."""
    kind, written, value = step.instruction.opname, step.instruction.argval, unwrapped(step.value)
    if not kind.startswith(("LOAD_", "IMPORT_")) or kind == "LOAD_CONST":
        return None
    is_variable = kind.startswith(("LOAD_FAST", "LOAD_DEREF"))
    if written in forbids and not is_variable:
        return str(written)
    if value is UNKNOWN:
        name = "" if is_variable or kind == "LOAD_GLOBAL" else str(written)
    elif callable(value) or isinstance(value, ModuleType):
        name = getattr(value, "__name__", "")
    else:
        return None
    if name in forbids or str(getattr(value, "__module__", "")).partition(".")[0] in forbids:
        return name
    spellings = "|".join(SPELLINGS[entry] for entry in forbids if entry in SPELLINGS)
    if spellings and not is_own_function(value) and not isinstance(value, ModuleType):
        return name if re.fullmatch(rf"(__)?[ir]?({spellings})(__)?", name) else None
    return None


def long_integer(attempt: Callable[[], Any]) -> str | None:
    """The plain function of a student that first holds an integer past 64 bits in this attempt."""
    found = []

    def is_long(value: Any) -> bool:
        if isinstance(value, list | tuple) or getattr(value, "dtype", None) is np.dtype(object):
            return any(map(is_long, value))
        return isinstance(value, Integral) and int(value).bit_length() > 64

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event != "return":
            return
        for owner in filter(None, (frame, frame.f_back)):
            held = [result, *frame.f_locals.values()] if owner is frame else [result]
            if is_own(owner.f_code, owner.f_globals) and is_long(held):
                found.append(owner.f_code.co_name)

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        attempt()
    finally:
        sys.setprofile(before)
    return next(iter(found), None)
