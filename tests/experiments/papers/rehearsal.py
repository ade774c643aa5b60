"""A paper's notebook, run in this process on an invented machine.

Every call is really made and checked, at smoke size. Only the clock, the cores and the card are
invented, so a test can show that a verdict follows from the timings, whichever way they fall.
"""

import contextlib
from dataclasses import dataclass

import pytest

from rsa_lab import experiments
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.timing import Cell
from rsa_lab.experiments.run import Run
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.store.samples import TOTAL, parse_row
from tests.notebooks import Result

YES, NO, REFUTED = "reproduced", "not reproduced", "contradicted"
UNCLEAR, UNTESTED = "inconclusive", "not testable here"


@dataclass
class Rehearsal(Result):
    names: dict
    """The notebook's globals."""
    plots: dict
    """Each figure's panels, by its number or name. Nothing is drawn."""

    def points(self, figure, panel=0):
        """Where each measured line of a panel has its points."""
        lines = self.plots[figure][panel].drawn()
        return {label: list(c.series.index) for role, label, c in lines if role == "measured"}


class NoCard(Implementation):
    def backend(self):
        raise experiments.EmptyCell("no CUDA device")


def rehearse(slug, folder, clock, *, cores, card=False, own_function=False, **parameters):
    """`clock(sweep, implementation, **row)` gives a call's seconds, or {part: seconds}."""
    really_time, plots, names = Cell._time, {}, {}

    def invented_time(cell, trial, _):
        really_time(cell, trial, 1)
        sample = cell._blank
        seconds = clock(sample.sweep, sample.implementation, **parse_row(sample.row))
        parts = seconds if isinstance(seconds, dict) else {}
        return parts | {TOTAL: sum(parts.values()) or seconds}

    def start_run(*arguments, **chosen):
        run = really_start(*arguments, **chosen)
        run.physical_cores, run.has_gpu = cores, card
        return run

    def on_gpu(**_):
        return (Implementation if card else NoCard)("cpu", 1, {})

    really_start = experiments.start_run
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.setattr(Cell, "_time", invented_time)
        patch.setattr("rsa_lab.experiments.measure.timing.physical_cores", lambda: cores)
        patch.setattr(Run, "drift", 0.02)
        patch.setattr(Run, "figure", lambda _, name, *panels, caption: plots.update({name: panels}))
        patch.setattr(experiments, "start_run", start_run)
        patch.setattr(experiments, "on_gpu", on_gpu)
        for cell in Notebook.find(slug).code_cells:
            shown = '# functions["mine"] = pow'
            exec(cell.source.replace(shown, shown[2:]) if own_function else cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= {"profile": "smoke", **parameters}
    return Rehearsal(folder / "results/notebook" / slug, folder, names, plots)


def assert_kinds(result, prefix, *, main, errata, count):
    """Each claim has its kind, and points to tables or figures that exist."""
    claims = result.claims
    kinds = dict.fromkeys(range(1, count + 1), "supporting")
    kinds |= dict.fromkeys(main, "main") | dict.fromkeys(errata, "erratum")
    assert claims.kind.to_dict() == {f"{prefix}-{number}": kind for number, kind in kinds.items()}
    made = {path.stem for path in result.results.glob("*.csv")}
    made |= {f"fig{name}" if isinstance(name, int) else name for name in result.plots}
    for evidence in claims.evidence:
        assert set() < set(evidence.split()) <= made
