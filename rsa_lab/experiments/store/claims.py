"""claims.csv: the verdict on each of a paper's claims."""

from pathlib import Path
from typing import NamedTuple

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.store.csv_files import as_csv, read_csv

INCONCLUSIVE, NOT_TESTABLE, STALE = "inconclusive", "not testable here", "stale"
VERDICTS = ("reproduced", "not reproduced", "contradicted", INCONCLUSIVE, NOT_TESTABLE, STALE)
KINDS = ("main", "supporting", "erratum", "doubtful")
"""A doubtful slip may be a fault of our copy of the paper, where an erratum is the paper's own."""


class Claim(NamedTuple):
    """A row of claims.csv. Format 1 ends with the reason, and format 2 with the evidence."""

    id: str
    claim: str
    published: str
    measured: str
    verdict: str
    reason: str
    kind: str = "supporting"
    evidence: str = ""
    """The names of its tables and figures, separated by spaces."""
    remedy: str = ""
    """What would decide a claim that is still open. A command stands between backticks."""


def read_claims(path: Path) -> list[Claim]:
    if not path.exists():
        return []
    header, *rows = read_csv(path, path.read_bytes()) or [[]]
    if tuple(header) not in (Claim._fields[:length] for length in (6, 8, 9)):
        raise ValueError(f"{path} is damaged: its columns are not {', '.join(Claim._fields)}")
    claims = [Claim(*row) for row in rows]
    for claim in claims:
        if claim.verdict not in VERDICTS or claim.kind not in KINDS:
            raise ValueError(f"{path} is damaged: {claim.id!r:.40} has no known verdict and kind")
    return claims


def write_claims(path: Path, claims: list[Claim]) -> None:
    """In the order of the numbers that end their ids."""
    ordered = sorted(claims, key=lambda claim: (len(claim.id), claim.id))
    write_atomically(path, as_csv([Claim._fields, *ordered]))
