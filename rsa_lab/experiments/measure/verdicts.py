"""What the rule of a claim returns."""

import re
from typing import NamedTuple

from rsa_lab.experiments.measure.answers import Answer, as_answer
from rsa_lab.experiments.store.claims import NOT_TESTABLE

_NOT_MEASURED = "A timing that the rule needs is missing from this run."


class Verdict(NamedTuple):
    """What a claim's rule returns: the verdict, what we found, and why that decides it."""

    verdict: str
    measured: str
    reason: str


def reproduced(measured: str, reason: str) -> Verdict:
    return Verdict("reproduced", measured, reason)


def reproduced_if(holds: bool | Answer, measured: str, reason: str) -> Verdict:
    """Reproduced or not; or for an answer of `exceeds`, perhaps inconclusive or not testable.

    The reason states what was found and then the rule, and so serves for each.
    """
    match as_answer(holds):
        case Answer.YES:
            return reproduced(measured, reason)
        case Answer.NO:
            return Verdict("not reproduced", measured, reason)
        case Answer.UNCLEAR:
            return inconclusive(measured, f"{reason} The threshold lies within this run's noise.")
    return without_nan(not_testable(_NOT_MEASURED, measured))


def inconclusive(measured: str, reason: str) -> Verdict:
    """For a claim whose threshold lies within the noise."""
    return Verdict("inconclusive", measured, reason)


def contradicted(measured: str, reason: str) -> Verdict:
    """For a claim refuted by the paper's own data, or by a counter-example that was run."""
    return Verdict("contradicted", measured, reason)


def not_testable(missing: str, measured: str = "") -> Verdict:
    """For a claim that needs what this run lacks. Name it."""
    return Verdict("not testable here", measured, missing)


def without_nan(verdict: Verdict) -> Verdict:
    """A rule that quotes a NaN has compared an empty cell, which decides nothing."""
    measured, reason = (re.search(r"\bnan\b", str(text)) for text in verdict[1:])
    if not measured and not reason:
        return verdict
    explained = verdict.verdict == NOT_TESTABLE and not reason
    return not_testable(
        verdict.reason if explained else _NOT_MEASURED, "" if measured else verdict.measured
    )
