"""A table, a figure or a claim as it is shown once what it came from has changed."""

from dataclasses import replace
from typing import TypeVar

from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.tables import Table
from rsa_lab.experiments.store.claims import STALE, Claim

Finding = TypeVar("Finding", Table, Figure, Claim)


def marked_stale(finding: Finding, why: str) -> Finding:
    """The mark goes wherever a number does: in each row of a CSV file, and on each picture."""
    if not why:
        return finding
    if isinstance(finding, Table):
        columns = {name: column.noting(f"stale: {why}") for name, column in finding.columns.items()}
        return replace(finding, title=f"STALE ({why}): {finding.title}", columns=columns)
    if isinstance(finding, Figure):
        plots = [replace(plot, title=f"STALE {plot.title}".strip()) for plot in finding.plots]
        return replace(finding, caption=f"STALE ({why}): {finding.caption}", plots=plots)
    if finding.verdict == STALE:
        return finding
    return finding._replace(verdict=STALE, reason=f"Judge it again: {why}.")
