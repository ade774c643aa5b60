"""Verdicts on a paper's claims, and claims.csv."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rsa_lab.experiments.storage import write_atomically

VERDICTS = ("reproduced", "not reproduced", "contradicted", "not testable here")


class Verdict(NamedTuple):
    """What a claim's rule returns: the verdict, what we found, and why that decides it."""

    verdict: str
    measured: str
    reason: str


def reproduced(measured: str, reason: str) -> Verdict:
    return Verdict("reproduced", measured, reason)


def reproduced_if(holds: bool, measured: str, reason: str) -> Verdict:
    """Reproduced, or not. The reason states the rule, and so serves for both."""
    return Verdict("reproduced" if holds else "not reproduced", measured, reason)


def contradicted(measured: str, reason: str) -> Verdict:
    """For a claim refuted by the paper's own data, or by a counter-example that was run."""
    return Verdict("contradicted", measured, reason)


def not_testable(missing: str, measured: str = "") -> Verdict:
    """For a claim that needs what this run lacks. Name it."""
    return Verdict("not testable here", measured, missing)


class Claim(NamedTuple):
    """A row of claims.csv."""

    id: str
    claim: str
    published: str
    measured: str
    verdict: str
    reason: str


def read_claims(path: Path) -> list[Claim]:
    if not path.exists():
        return []
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    if tuple(rows.columns) != Claim._fields:
        raise ValueError(f"{path} is damaged: its columns are not {', '.join(Claim._fields)}")
    return [Claim(*row) for row in rows.itertuples(index=False)]


def write_claims(path: Path, claims: list[Claim]) -> None:
    """In the order of the numbers that end their ids."""
    ordered = sorted(claims, key=lambda claim: (len(claim.id), claim.id))
    write_atomically(path, pd.DataFrame(ordered, columns=list(Claim._fields)).to_csv(index=False))
