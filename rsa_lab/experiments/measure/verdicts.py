"""What the rule of a claim returns."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rsa_lab.experiments.measure.answers import Answer, as_answer
from rsa_lab.experiments.store.claims import INCONCLUSIVE, NOT_TESTABLE

_NOT_MEASURED = "A timing that the rule needs is missing from this run."


class Needs(NamedTuple):
    """The hardware and the parameters that would decide a claim."""

    gpu: bool = False
    cores: int = 0
    mpi: bool = False
    parameters: Mapping[str, Any] = {}


class Verdict(NamedTuple):
    """What a claim's rule returns: the verdict, what we found, and why that decides it."""

    verdict: str
    measured: str
    reason: str
    needs: Needs = Needs()


def reproduced(measured: str, reason: str) -> Verdict:
    return Verdict("reproduced", measured, reason)


def reproduced_if(holds: bool | Answer, measured: str, reason: str) -> Verdict:
    """Reproduced or not; or for an answer of `exceeds`, perhaps inconclusive or not testable.

    The reason says what is compared and by which rule, and so serves for each.
    """
    match as_answer(holds):
        case Answer.YES:
            return reproduced(measured, reason)
        case Answer.NO:
            return Verdict("not reproduced", measured, reason)
        case Answer.UNCLEAR:
            return inconclusive(measured, reason)
    return without_nan(not_testable(_NOT_MEASURED, measured))


def inconclusive(measured: str, reason: str) -> Verdict:
    """For a claim whose threshold lies within the noise."""
    return Verdict(INCONCLUSIVE, measured, reason)


def contradicted(measured: str, reason: str) -> Verdict:
    """For a claim refuted by the paper's own data, or by a counter-example that was run."""
    return Verdict("contradicted", measured, reason)


def not_testable(
    missing: str,
    measured: str = "",
    *,
    gpu: bool = False,
    cores: int = 0,
    mpi: bool = False,
    **parameters: Any,
) -> Verdict:
    """For a claim that needs what this run lacks: name it, and what would decide the claim."""
    return Verdict(NOT_TESTABLE, measured, missing, Needs(gpu, cores, mpi, parameters))


def without_nan(verdict: Verdict) -> Verdict:
    """A rule that quotes a NaN has compared an empty cell, which decides nothing."""
    measured, reason = (re.search(r"\bnan\b", str(text)) for text in verdict[1:3])
    if not measured and not reason:
        return verdict
    explained = verdict.verdict == NOT_TESTABLE and not reason
    return Verdict(
        NOT_TESTABLE,
        "" if measured else verdict.measured,
        verdict.reason if explained else _NOT_MEASURED,
        verdict.needs,
    )
