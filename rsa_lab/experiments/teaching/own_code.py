"""What a student's function, and the helpers that it reaches, are made of.

This reads bytecode, as a function need not have a source file, and so sees no comment or docstring.
"""

import builtins
import dis
import inspect
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from traceback import walk_tb
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

UNKNOWN = object()


class Line(NamedTuple):
    file: str
    number: int
    function: str

    def __str__(self) -> str:
        """Its number within its cell, and its text."""
        text = linecache.getline(self.file, self.number).strip()
        return f"line {self.number}, in {self.function}" + f": {text}" * bool(text)

    @classmethod
    def of(cls, code: CodeType, number: int | None) -> "Line":
        return cls(code.co_filename, number or code.co_firstlineno, code.co_name)


@dataclass(frozen=True)
class Step:
    """An instruction, with the value that it loads if that is known before the function runs."""

    instruction: dis.Instruction
    value: Any
    line: Line


def raised_at(error: BaseException) -> Line | None:
    """The last of a student's own lines on the way to the error."""
    lines = [
        Line.of(frame.f_code, number)
        for frame, number in walk_tb(error.__traceback__)
        if is_own(frame.f_code, frame.f_globals)
    ]
    return lines[-1] if lines else None


def is_own(code: CodeType, names: dict[str, Any]) -> bool:
    """Whether code with these globals is a student's: neither Python's, ours nor installed."""
    package = str(names.get("__name__")).partition(".")[0]
    known = package in sys.stdlib_module_names or package in ("rsa_lab", "rsa_kernels")
    known |= package.startswith("namedtuple_")  # The constructors that `collections` writes.
    return not known and "-packages" not in str(names.get("__file__", code.co_filename))


def unwrapped(value: Any) -> Any:
    """The function under any decorators, `partial` or method."""
    while isinstance(value, partial) or inspect.ismethod(value):
        value = value.func if isinstance(value, partial) else value.__func__
    return inspect.unwrap(getattr(value, "py_func", value)) if callable(value) else value


def is_own_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_own(value.__code__, value.__globals__)


def bodies(function: Any) -> Iterator[list[Step]]:
    """The steps of the function, then of each helper, method and inner function that it reaches."""
    waiting, seen = [function], set()
    while waiting:
        value = unwrapped(waiting.pop(0))
        if id(value) in seen:
            continue
        seen.add(id(value))
        if is_own_function(value):
            for body in _bodies(value.__code__, value.__globals__, _bound(value)):
                yield body
                waiting += [step.value for step in body]
        elif (kind := value if isinstance(value, type) else type(value)).__module__ == "__main__":
            waiting += vars(kind).values()


def _bound(function: FunctionType) -> dict[str, Any]:
    """Its defaults, and the variables that it takes from an enclosing function."""
    code = function.__code__
    defaults = reversed(function.__defaults__ or ())
    found = dict(zip(reversed(code.co_varnames[: code.co_argcount]), defaults, strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found | (function.__kwdefaults__ or {})


def _bodies(code: CodeType, names: dict[str, Any], bound: dict[str, Any]) -> Iterator[list[Step]]:
    body: list[Step] = []
    bound = dict(bound)
    for instruction in dis.get_instructions(code):
        kind, name, value = instruction.opname, instruction.argval, UNKNOWN
        last = body[-1].value if body else UNKNOWN
        if kind in ("EXTENDED_ARG", "NOT_TAKEN"):
            continue
        if kind in ("LOAD_CONST", "LOAD_SMALL_INT"):
            value = name
        elif kind in ("LOAD_GLOBAL", "LOAD_NAME"):
            value = names.get(name, getattr(builtins, name, UNKNOWN))
        elif kind in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(last, ModuleType):
            value = getattr(last, name, UNKNOWN)
        elif kind.startswith(("LOAD_FAST", "LOAD_DEREF")):
            # Since Python 3.13 one instruction may load two variables.
            value = bound.get(name[0] if isinstance(name, tuple) else name, UNKNOWN)
        elif kind in ("STORE_FAST", "STORE_DEREF"):
            bound[name] = last if isinstance(last, str | ModuleType) else UNKNOWN
        number = instruction.positions.lineno if instruction.positions else None
        body.append(Step(instruction, value, Line.of(code, number)))
    yield body
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _bodies(inner, names, {n: bound.get(n, UNKNOWN) for n in inner.co_freevars})
