"""`check`: hold a student's function to an exercise's cases, and name the first that fails."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from dis import get_instructions
from html import escape
from typing import Any

from numba.core.errors import NumbaError

from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.experiments.teaching.exercises import EXERCISES
from rsa_lab.experiments.teaching.exercises.case import LONG_INTEGERS, Case, Slip, as_written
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
        return f'<div style="{style}">{escape(self.text)}</div>'


def check(exercise: str, function: Callable[..., Any]) -> Outcome:
    """Try `function` on the exercise's inputs, smallest first. A wrong answer raises.

    A function that still holds its `raise NotImplementedError` is not run.
    """
    if exercise not in EXERCISES:
        raise ValueError(f"no exercise {exercise!r}: choose from {', '.join(EXERCISES)}")
    if not hasattr(as_written(function), "__code__"):
        raise TypeError(f"pass the function itself, as in check({exercise!r}, {exercise})")
    if any(step.argval == "NotImplementedError" for step in get_instructions(as_written(function))):
        advice = "Put your code in place of the line that raises, and run the cell again."
        return Outcome(False, f"{exercise} is not yet attempted. {advice}")
    cases, hint = EXERCISES[exercise].cases, EXERCISES[exercise].hint
    count, forbids = 0, EXERCISES[exercise].forbids
    if found := short_cut(function, forbids):
        raise WrongAnswer(f"{exercise} must do without {found[0]}, and uses it on {found[1]}")
    try:
        with closing(cases(function)) as smallest_first:
            for case in smallest_first:
                if fault := _fault(case):
                    heading = f"{exercise} is wrong. The smallest failing input that was tried:"
                    lines = [heading, *_aligned(case, fault), f"Hint: {hint}"]
                    raise WrongAnswer("\n".join(lines))
                count += 1
            if LONG_INTEGERS in forbids and (where := long_integer(case.attempt)):
                raise WrongAnswer(f"{exercise} must do without {LONG_INTEGERS}: {where}")
    except NumbaError as error:
        raise WrongAnswer(f"Numba cannot compile {exercise}:\n{error}") from None
    except ClusterError as error:
        return Outcome(False, f"{exercise} cannot be checked here: {error}")
    return Outcome(True, f"{exercise} is right on all {count:,} inputs.")


def _fault(case: Case) -> dict[str, str]:
    """What went wrong, or nothing."""
    try:
        given = case.attempt()
    except NumbaError:
        raise
    except Slip as slip:
        return {"yours": slip.args[0]}
    except RankFailed as error:
        return {"failure": str(error)}
    except Exception as error:
        return {"it raised": f"{type(error).__name__}: {error}"}
    if case.accepts(given):
        return {}
    return {"expected": case.show(case.expected), "yours": case.show(given)}


def _aligned(case: Case, fault: dict[str, str]) -> list[str]:
    rows = {name: case.show(value) for name, value in case.inputs.items()} | fault
    width = max(map(len, rows))
    return [f"  {name:>{width}}: {text}" for name, text in rows.items()]
