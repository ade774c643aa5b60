"""A table, a figure or a claim as it is shown once what it came from has changed."""

from collections.abc import Collection, Mapping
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
    return finding._replace(verdict=STALE, reason=f"Judge it again: {why}.", remedy="")


def stale_notice(parameter: str, sweeps: Mapping[str, str], findings: Mapping[str, str]) -> str:
    """One line on what is stale and what to run, from the reason for each; "" if nothing is."""
    if parameter:
        cure = "Run the cell that calls start_run, and the cells below it."
        return f"All results are stale: {parameter}. {cure}"
    if sweeps:
        why = next(iter(sweeps.values()))
        with_them = f", and with them {_listed(findings)}" if findings else ""
        first = "Restart the kernel, and run" if why.startswith("rsa-lab") else "Run"
        return (
            f"The timings of {_listed(sweeps)} are stale{with_them}: {why}. {first} the cells "
            "that use what has changed, those sweeps, and the cells below them."
        )
    if findings:
        return (
            f"Stale: {_listed(findings)}, since {next(iter(findings.values()))}. "
            "Run the cells below that sweep."
        )
    return ""


def _listed(names: Collection[str]) -> str:
    shown = [*names][:8]
    return ", ".join(shown) + f" and {len(names) - len(shown)} more" * (len(names) > len(shown))
