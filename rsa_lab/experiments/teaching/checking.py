"""`check`: hold a student's function to an exercise's cases, and name the first that fails."""

from collections.abc import Callable
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from dis import get_instructions
from html import escape
from itertools import islice
from textwrap import indent
from typing import Any

import numpy as np

from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.experiments.teaching import hints
from rsa_lab.experiments.teaching.exercises import EXERCISES
from rsa_lab.experiments.teaching.exercises.case import (
    LONG_INTEGERS,
    Case,
    Exercise,
    Function,
    Slip,
    as_written,
    plain,
    uncompiled,
)
from rsa_lab.experiments.teaching.numba_errors import explained, is_from_compiling
from rsa_lab.experiments.teaching.own_code import Line, raised_at
from rsa_lab.experiments.teaching.printing import Printed
from rsa_lab.experiments.teaching.short_cuts import long_integer, short_cut


class WrongAnswer(AssertionError):
    """A student's function failed one of its exercise's cases."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the checker's frames, which would help nobody."""
        return str(self).splitlines()


@dataclass(frozen=True, repr=False)
class Outcome:
    """True if the function passed, and false if it was not tried."""

    passed: bool
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        colour = "#009E73" if self.passed else "#999999"
        style = f"border-left: 5px solid {colour}; padding: 4px 10px"
        verdict, _, printed = escape(self.text).partition("\n")
        return f'<div style="{style}">{verdict}{f"<pre>{printed}</pre>" * bool(printed)}</div>'


def check(exercise: str, function: Callable[..., Any]) -> Outcome:
    """Try `function` on the exercise's inputs, smallest first. A wrong answer raises.

    A function that still holds its `raise NotImplementedError` is not run. What it prints is
    shown for one input: the failing one, or else the first for which it prints.
    """
    if exercise not in EXERCISES:
        raise ValueError(f"no exercise {exercise!r}: choose from {', '.join(EXERCISES)}")
    if not hasattr(as_written(function), "__code__"):
        raise TypeError(f"pass the function itself, as in check({exercise!r}, {exercise})")
    if any(step.argval == "NotImplementedError" for step in get_instructions(as_written(function))):
        advice = "Put your code in place of the line that raises, and run the cell again."
        return Outcome(False, f"{exercise} is not yet attempted. {advice}")
    if found := short_cut(function, EXERCISES[exercise].forbids):
        raise WrongAnswer(f"{exercise} must do without `{found[0]}`, which is on\n  {found[1]}")
    try:
        return _tried(exercise, function)
    except ClusterError as error:
        return Outcome(False, f"{exercise} cannot be checked here: {error}")


def _tried(name: str, function: Function) -> Outcome:
    exercise, first, count = EXERCISES[name], "", 0
    earlier: Case | None = None
    with closing(exercise.cases(function)) as smallest_first:
        for count, case in enumerate(smallest_first, 1):
            printed = Printed()
            try:
                with redirect_stdout(printed), redirect_stderr(printed):
                    fault, hint = _fault(name, function, case, count)
            except KeyboardInterrupt:  # The printing may show why a loop never ended.
                print(_shown(printed, "the input that was interrupted").strip())
                raise
            if fault:
                if earlier and _twins(case) and plain(earlier.inputs) == plain(case.inputs):
                    hint = hints.ONE_ARRAY
                heading = f"{name} is wrong. The smallest failing input that was tried:"
                lines = [heading, *_aligned(case, fault), *[f"Hint: {hint}"] * bool(hint)]
                raise WrongAnswer("\n".join(lines) + _shown(printed, "this input"))
            if not first and str(printed):
                first = _shown(printed, f"the input {case.show(dict(case.inputs))[:200]},")
            earlier = case
        if earlier and LONG_INTEGERS in exercise.forbids:
            with redirect_stdout(Printed()), redirect_stderr(Printed()):
                holder = long_integer(earlier.attempt)
            if holder:
                cause = f"must do without {LONG_INTEGERS}, and {holder} holds one"
                raise WrongAnswer(f"{name} {cause}. Work on one limb at a time.")
    return Outcome(True, f"{name} is right on all {count:,} inputs.{first}")


def _fault(
    name: str, function: Function, case: Case, count: int
) -> tuple[dict[str, str], str | None]:
    """What went wrong, or nothing; and the hint that fits."""
    exercise = EXERCISES[name]
    try:
        given = case.attempt()
    except Slip as slip:
        return {"yours": slip.args[0]}, slip.args[1]
    except RankFailed as failure:
        if not (line := getattr(failure.__cause__, "line", None)):
            return {"failure": str(failure)}, exercise.hint
        return {"failure": str(failure), "on": str(line)}, hints.for_error(failure.__cause__)
    except Exception as error:
        if is_from_compiling(error):
            raise WrongAnswer(_not_compiled(name, function, case, error)) from None
        fault = {"it raised": f"{type(error).__name__}: {error}".removesuffix(": ")}
        if line := raised_at(error) or _in_plain_python(exercise, function, count, error):
            fault["on"] = str(line)
        rebound = hints.rebinding(function, case)
        return fault, hints.for_rebinding(*rebound) if rebound else hints.for_error(error)
    if case.accepts(given):
        return {}, None
    fault = {"expected": case.show(case.expected), "yours": case.show(given)}
    return fault, hints.for_result(function, case, given) or exercise.hint


def _not_compiled(name: str, function: Function, case: Case, error: Exception) -> str:
    lines, cause = explained(error, function)
    rows = [f"Numba cannot compile {name}:", *(f"  {line}" for line in lines), f"Cause: {cause}"]
    if rebound := hints.rebinding(function, case):
        rows.append(f"Hint: {hints.for_rebinding(*rebound)}")
    return "\n".join(rows)


def _in_plain_python(
    exercise: Exercise, function: Function, count: int, error: Exception
) -> Line | None:
    """Compiled code does not say which line raised, so that case is tried again without it."""
    if as_written(function) is function:
        return None
    try:
        with (
            closing(exercise.cases(uncompiled(function))) as cases,
            redirect_stdout(Printed()),
            np.errstate(all="ignore", divide="raise", invalid="raise"),
        ):
            next(islice(cases, count - 1, None)).attempt()
    except (type(error), FloatingPointError) as again:
        return raised_at(again)
    except Exception:  # Some kernels do not run as plain Python at all.
        return None
    return None


def _shown(printed: Printed, which: str) -> str:
    text = str(printed).rstrip("\n")
    return f"\nFor {which} it printed:\n{indent(text, '  ')}" if text else ""


def _twins(case: Case) -> dict[str, str]:
    """The inputs that are the very array of an earlier one."""
    names: dict[int, str] = {}
    return {
        name: f"the same array as {names[id(value)]}"
        for name, value in case.inputs.items()
        if isinstance(value, np.ndarray) and names.setdefault(id(value), name) != name
    }


def _aligned(case: Case, fault: dict[str, str]) -> list[str]:
    rows = {name: case.show(value) for name, value in case.inputs.items()} | _twins(case) | fault
    width = max(map(len, rows))
    return [f"  {name:>{width}}: {text}" for name, text in rows.items()]
