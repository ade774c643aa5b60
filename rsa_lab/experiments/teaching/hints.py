"""Hints for the slips that any exercise invites. An exercise's own hint is about its method."""

from itertools import pairwise
from typing import Any

from rsa_lab.experiments.teaching.exercises.case import (
    RUBBISH,
    Case,
    Function,
    as_written,
    plain,
    write_into,
)
from rsa_lab.experiments.teaching.own_code import Line, bodies

FOR_ERRORS = {
    IndexError: "that index is outside its array. Compare its range with the array's length.",
    UnboundLocalError: "give that variable a value before the line that reads it.",
    NameError: "check the spelling, and run the cell that defines or imports that name.",
}
ONE_ARRAY = "one array was passed twice, so a change to one operand is a change to the other."


def for_error(error: BaseException | None) -> str | None:
    return next((hint for kind, hint in FOR_ERRORS.items() if isinstance(error, kind)), None)


def for_result(function: Function, case: Case, given: Any) -> str | None:
    """A hint if the wrong result has the wrong form, or never reached the array for it."""
    given, expected = plain(given), plain(case.expected)
    if rebound := rebinding(function, case):
        return for_rebinding(*rebound)
    if isinstance(given, dict) and isinstance(expected, dict):
        hints = (_for_form(given.get(name), part) for name, part in expected.items())
        return next(filter(None, hints), None)
    return _for_form(given, expected)


def _for_form(given: Any, expected: Any) -> str | None:
    leaves = _leaves(given)
    if given is None:
        return (
            "the function returns nothing. Every way through it must end in `return` and a value."
        )
    if leaves and all(isinstance(leaf, int) and leaf == RUBBISH for leaf in leaves):
        return "nothing was written into out. Write with out[i] = …, in a loop that does run."
    if any(isinstance(leaf, float) for leaf in leaves):
        return "that is a float. `/` gives floats, and so does np.zeros(k) without np.int64."
    if isinstance(expected, list) and isinstance(given, int):
        return f"return {len(expected)} values, and not one."
    if isinstance(expected, int) and isinstance(given, list):
        return f"return one number, and not {len(given)} values."
    return None


def _leaves(value: Any) -> list[Any]:
    return [leaf for part in value for leaf in _leaves(part)] if type(value) is list else [value]


def rebinding(function: Function, case: Case) -> tuple[str, Line] | None:
    """Where the name of the array for the result, its first parameter, is given to another."""
    name, *_ = *as_written(function).__code__.co_varnames, ""
    before, after = plain(case.inputs.get(name)), plain(case.expected)
    in_place = isinstance(before, list) and isinstance(after, list) and len(before) == len(after)
    for last, step in pairwise(next(bodies(function), []) if name == "out" or in_place else []):
        stores = step.instruction.opname.startswith(("STORE_FAST", "STORE_DEREF"))
        is_update = last.instruction.opname == "BINARY_OP" and "=" in last.instruction.argrepr
        if stores and step.instruction.argrepr.split(",")[0] == name and not is_update:
            return name, step.line
    return None


def for_rebinding(name: str, line: Line) -> str:
    return f"line {line.number} gives the name {name} to something new. Instead, {write_into(name)}"
