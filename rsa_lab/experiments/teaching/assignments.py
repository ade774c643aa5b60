"""What an assignment's test cells call. Released assignments import it, so its name stays."""

import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import Any

from IPython.display import display

from rsa_lab.experiments.teaching.checking import WrongAnswer, check


def assert_right(exercise: str, function: Callable[..., Any]) -> None:
    """As `check`, but a function that was not tried raises too, since nbgrader counts errors."""
    with redirect_stderr(sys.stdout):  # It would also count a warning as one.
        outcome = check(exercise, function)
    if not outcome:
        raise WrongAnswer(outcome.text)
    display(outcome)  # type: ignore[no-untyped-call]
