"""A paper's notebook, run in this process on an invented machine.

By default every call is really made and checked, at smoke size. The clock, the cores and the card
are invented, so a test can show that a verdict follows from the timings, whichever way they fall.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from rsa_lab import experiments
from rsa_lab.experiments.measure.timing import Host
from rsa_lab.experiments.run import Run
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.start import start_run_on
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


@dataclass(kw_only=True)
class InventedHost(Host):
    """`clock(sweep, implementation, **row)` gives a call's seconds, or {part: seconds}.

    The card is the CPU under another name. `free` is how many cores the control job finds.
    Without `calls`, trials are prepared but never called, which allows the paper's own sizes.
    """

    clock: Callable
    card: bool = False
    free: float | None = None
    calls: bool = True

    def __post_init__(self):
        self._checked, self._now = set(), 0.0

    def has_gpu(self):
        return self.card

    def backend(self, way):
        if way.name == "cuda" and not self.card:
            raise experiments.EmptyCell("no CUDA device")
        return (experiments.on_cpu(1) if way.name == "cuda" else way).backend()

    def emulates(self, way):
        return False

    def now(self):
        return self._now

    def control_seconds(self):
        return 0.005

    def cores_given(self, threads):
        return min(threads, self.free or threads)

    def time(self, cell, trial, calls):
        if self.calls and cell[:3] not in self._checked:  # Once shows that the call is right.
            super().time(cell, trial, 1)
            self._checked.add(cell[:3])
        seconds = self.clock(cell.sweep, cell.implementation, **parse_row(cell.row))
        parts = seconds if isinstance(seconds, dict) else {}
        total = sum(parts.values()) or seconds
        self._now += min(total, 0.001)  # So that a claim gets its rounds even at smoke size.
        return parts | {TOTAL: total}


def rehearse(
    slug,
    folder,
    clock,
    *,
    cores,
    card=False,
    free=None,
    own_function=False,
    calls=True,
    until=None,
    **parameters,
):
    """Run the notebook at smoke size on an InventedHost, to its end or to the claim `until`."""
    host = InventedHost(cores, cores, clock=clock, card=card, free=free, calls=calls)
    plots, names = {}, {}
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.setattr(Run, "figure", lambda _, name, *panels, caption: plots.update({name: panels}))
        patch.setattr(experiments, "start_run", partial(start_run_on, host))
        for cell in Notebook.find(slug).code_cells:
            shown = '# functions["mine"] = pow'
            exec(cell.source.replace(shown, shown[2:]) if own_function else cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= {"profile": "smoke", **parameters}
            if until and f'"{until}"' in cell.source:
                break
    return Rehearsal(folder / "results/notebook" / slug, folder, names, plots)
