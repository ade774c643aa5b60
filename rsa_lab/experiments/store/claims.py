"""claims.csv: the verdict on each of a paper's claims."""

from pathlib import Path
from typing import NamedTuple

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.store.csv_files import as_csv, read_csv

NOT_TESTABLE, STALE = "not testable here", "stale"
VERDICTS = ("reproduced", "not reproduced", "contradicted", "inconclusive", NOT_TESTABLE, STALE)
KINDS = ("main", "supporting", "erratum")


class Claim(NamedTuple):
    """A row of claims.csv. Format 1 ends with the reason."""

    id: str
    claim: str
    published: str
    measured: str
    verdict: str
    reason: str
    kind: str = "supporting"
    evidence: str = ""
    """The names of its tables and figures, separated by spaces."""


def read_claims(path: Path) -> list[Claim]:
    if not path.exists():
        return []
    header, *rows = read_csv(path, path.read_bytes()) or [[]]
    if tuple(header) not in (Claim._fields, Claim._fields[:6]):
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
