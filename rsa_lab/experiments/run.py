"""The object through which a notebook measures, and saves its tables, figures and claims."""

import copy
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
from IPython.core.getipython import get_ipython

from rsa_lab.experiments.live import session
from rsa_lab.experiments.live.findings import Findings
from rsa_lab.experiments.live.origins import PARAMETERS, Origin, Origins, StaleInput
from rsa_lab.experiments.measure.columns import (
    Column,
    ColumnLike,
    as_column,
    follows_from,
    sweeps_in,
)
from rsa_lab.experiments.measure.control import Control, drift_of
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.machine import default_profile, describe_setting
from rsa_lab.experiments.measure.sweeps import Sweep, measure_sweep
from rsa_lab.experiments.measure.timing import Workload
from rsa_lab.experiments.measure.verdicts import Verdict, without_nan
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.tables import Table, published_frame
from rsa_lab.experiments.store.claims import KINDS, Claim
from rsa_lab.experiments.store.earlier import set_aside
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import Paper, find_paper
from rsa_lab.experiments.store.places import Place, check_file_name, refuse_links
from rsa_lab.experiments.store.records import (
    INTERACTIVE,
    describe_paper,
    for_profile,
    new_record,
    read_record,
    write_manifest,
)
from rsa_lab.experiments.store.samples import Label, SampleLog
from rsa_lab.resources import physical_cores, usable_cpus

PLACE_VARIABLE = "RSA_LAB_PLACE"
"""How `rsa-lab reproduce` tells the notebook's kernel which folders it has prepared."""
HOME_VARIABLE = "RSA_LAB_NOTEBOOK_FOLDER"
"""Where the notebook lies, and with it perhaps its paper and its modules."""
REQUIRED_VARIABLE = "RSA_LAB_REQUIRED"
"""How it passes on `--require`."""

Rule = TypeVar("Rule", bound=Callable[..., Verdict])
_by_hand: dict[Place, "Run"] = {}


def start_run(slug: str, profile: str = "quick", **parameters: Any) -> "Run":
    """Begin a notebook's results. A parameter may be a dict with a value for each profile.

    Outside `rsa-lab reproduce` they go to the run named "notebook". Under the same parameters
    that goes on as it was; under others, what it held is set aside.
    """
    chosen = copy.deepcopy(for_profile(parameters, profile))
    paper = find_paper(check_file_name(slug), Path(os.environ.get(HOME_VARIABLE, ".")).resolve())
    paper.check(chosen)
    if prepared := os.environ.get(PLACE_VARIABLE):
        place = Place(*map(Path, json.loads(prepared)))
        record = {**read_record(place.record), "profile": profile}
        return Run(paper, chosen, place, record, Origins())

    shell = get_ipython()
    record = json.loads(
        json.dumps(new_record(paper, profile, chosen, INTERACTIVE, describe_setting()))
    )
    record["notebook"] = session.notebook_name(shell)
    place = session.own_place(slug, record["notebook"])
    refuse_links(place.results.parent)
    earlier = session.result_to_go_on_from(place, record)
    origins, before = session.origins_of(shell), _by_hand.get(place)
    if earlier and before and before._origins is origins:
        before._paper, before.params = paper, SimpleNamespace(**chosen)
        run = before
    else:
        kept = before is not None and before._retire() and bool(before._sweeps)
        if not earlier:
            if place.holds_timings and not kept:
                print(set_aside(place))
            place.remove()
        place.create()
        run = Run(paper, chosen, place, earlier.record if earlier else record, origins, earlier)
        _by_hand[place] = run
    write_manifest(place.results.parent)
    print(f"Results go to {place}, and figures to the same name under figures/.")
    return run


class Run:
    """One notebook's results. `params` holds its parameters, as chosen for `profile`."""

    def __init__(
        self,
        paper: Paper,
        parameters: Json,
        place: Place,
        record: Json,
        origins: Origins,
        earlier: Result | None = None,
    ) -> None:
        self.profile = record["profile"]
        self.params = SimpleNamespace(**parameters)
        self.cores, self.physical_cores = usable_cpus(), physical_cores()
        self.has_gpu = default_profile() == "paper"
        self._paper, self._place, self._origins = paper, place, origins
        self._record = record = {**record, "paper": describe_paper(paper)}
        self._by_hand = record["status"] == INTERACTIVE
        self._control = Control(record["control"])
        self._log = SampleLog(place.samples)
        self._findings = Findings(place, record, origins)
        self._sweeps: set[str] = set()
        self._set_aside: set[str] = set()
        """The sweeps whose present samples also lie in a copy."""
        if earlier:
            self._sweeps = {sample.sweep for sample in earlier.samples}
            origins.stamps |= {self._findings.source(name): object() for name in self._sweeps}
            self._findings.take_over(earlier)
        else:
            self._log.drop_unfinished()
        self._findings.save()
        origins.after_cell[self] = self._after_cell

    @property
    def drift(self) -> float:
        """How much the control job's time has varied so far: 0.08 is 8%."""
        return drift_of(self._control.seconds) or 0.0

    def sweep(
        self,
        name: str,
        *,
        implementations: Mapping[str, Implementation | Workload],
        workload: Workload | None = None,
        repeats: int | None = None,
        across_rows: bool = False,
        **axes: Iterable[Label],
    ) -> Sweep:
        """Time each implementation at every combination of the axes' labels, the first slowest.

        A cell's trial is `workload(backend, **row)`; where the implementation is a plain function,
        it is `implementation(**row)`. `repeats` defaults to the parameter of that name, or 5.
        The cells of a row take turns. With `across_rows` all the cells do, which is for a sweep
        whose rows are to be compared with one another.
        """
        self._origin()
        again, log, start = name in self._sweeps, self._log, time.monotonic()
        if not again:
            self._sweeps.add(name)
            self._origins.renew(self._findings.source(name))
        elif self._by_hand:  # Until it has finished, it replaces nothing.
            self._place.unfinished.unlink(missing_ok=True)
            log = SampleLog(self._place.unfinished)
        else:
            raise ValueError(f"two sweeps are named {name!r}")
        sweep = measure_sweep(
            name,
            implementations,
            axes,
            repeats=getattr(self.params, "repeats", 5) if repeats is None else repeats,
            workload=workload,
            across_rows=across_rows,
            log=log,
            control=self._control,
            note="" if self.profile == "paper" else f"reduced ({self.profile} profile)",
            needs_gpu="cuda" in os.environ.get(REQUIRED_VARIABLE, "").split(),
            progress=self._by_hand,
        )
        if self._by_hand:
            self._record["seconds"] = round(self._record["seconds"] + time.monotonic() - start, 2)
        try:
            if again:
                self._replace(sweep)
        finally:
            self._findings.save()
        return sweep

    def published(self, number: int) -> pd.DataFrame:
        """One of the paper's tables, indexed by its first column."""
        if printed := self._paper.printed(f"table{number}"):
            return published_frame(printed)
        raise ValueError(f"{self._paper.slug} has no published table {number}")

    def table(
        self,
        number: int | str,
        data: Sweep | pd.DataFrame | Mapping[str, ColumnLike],
        *,
        title: str = "",
        unit: str = "ms",
    ) -> Table:
        """Save and show the paper's table of that number, or a further table by name.

        A sweep gives a column "<implementation>_<unit>" for each implementation.
        """
        name = f"table{number}" if isinstance(number, int) else check_file_name(number)
        if isinstance(data, Sweep):
            data = {f"{key}_{unit}": column for key, column in data.columns(unit).items()}
        if isinstance(number, int):
            title = f"Table {number}. {title or self._paper.tables.get(str(number), '')}"
        columns = {str(key): as_column(values) for key, values in data.items()}
        origin = self._origin(columns.values())
        table = shown = Table(name, title or name, columns, self._paper.printed(name))
        if theirs := self._paper.other_setting(name, vars(self.params)):
            title = f"{table.title} (the published values are for {theirs}, and are left out)"
            shown = replace(table, title=title, printed=table.printed.partition("\n")[0])
        self._findings.add("tables", name, shown, origin)
        return table

    def figure(self, number: int | str, *plots: Plot, caption: str) -> None:
        """Save and show the paper's figure of that number, or a further figure by name."""
        name = f"fig{number}" if isinstance(number, int) else check_file_name(number)
        caption = f"Fig. {number}. {caption}" if isinstance(number, int) else caption
        origin = self._origin(column for plot in plots for _, _, column in plot.lines())
        if theirs := self._paper.other_setting(name, vars(self.params)):
            caption += f" The published values are for {theirs}, and are left out."
            plots = tuple(replace(plot, published={}) for plot in plots)
        self._findings.add("figures", name, Figure(name, caption, plots), origin)

    def claim(
        self,
        id: str,
        claim: str,
        published: str,
        kind: str = "supporting",
        shown_in: str | Iterable[str] = (),
        /,
        **evidence: Any,
    ) -> Callable[[Rule], Rule]:
        """Decorate a rule: it is called with the evidence, and its verdict is saved and shown.

        `shown_in` names the tables and figures in which a reader can see that evidence.
        """
        if kind not in KINDS:
            raise ValueError(f"the kind of {id} must be one of {', '.join(KINDS)}, not {kind!r}")
        names = shown_in if isinstance(shown_in, str) else " ".join(shown_in)

        def judge(rule: Rule) -> Rule:
            origin = self._origin()
            self._refuse_replaced(value for value in evidence.values() if isinstance(value, Column))
            verdict = rule(**evidence)
            if not isinstance(verdict, Verdict):
                raise TypeError(f"the rule of {id} returned {verdict!r}, not a verdict")
            found = without_nan(verdict)._asdict()
            judged = Claim(id, claim, published, **found, kind=kind, evidence=names)
            self._findings.add("claims", id, judged, origin)
            return rule

        return judge

    def _origin(self, columns: Iterable[Column] = ()) -> Origin:
        """What a result made now comes from. Raises StaleInput if any of that is out of date."""
        followed, columns = self._origins.now(), list(columns)
        if not self._findings.on_disk:
            raise StaleInput("start_run has since been called again; use the run that it gave")
        self._refuse_replaced(columns)
        sweeps = sweeps_in([column.recipe for column in columns]) & self._sweeps
        if followed is None:  # No shell tells us what else it read, so it may have been anything.
            followed, sweeps = frozenset(), sweeps or self._sweeps
        return followed | self._origins.of(map(self._findings.source, sweeps))

    def _refuse_replaced(self, columns: Iterable[Column]) -> None:
        """A column is stale if its recipe gives other values on the present samples."""
        for column in columns if self._by_hand else ():
            if (sweeps := sweeps_in(column.recipe)) and not follows_from(column, self._log.samples):
                raise StaleInput(
                    f"These values are from timings of {', '.join(sorted(sweeps))} that this run "
                    "no longer holds. First run the cells that make them."
                )

    def _replace(self, sweep: Sweep) -> None:
        """Put a sweep's new samples in place of its old ones, after marking what used those."""
        self._keep_a_copy({sweep.name})
        self._origins.renew(self._findings.source(sweep.name))
        self._findings.refresh()
        self._set_aside.discard(sweep.name)
        self._log.replace(sweep.name, sweep.samples)
        self._place.unfinished.unlink()

    def _keep_a_copy(self, sweeps: set[str]) -> None:
        if sweeps & {sample.sweep for sample in self._log.samples} - self._set_aside:
            print(set_aside(self._place, copy=True))
            self._set_aside = {*self._sweeps}

    def _after_cell(self) -> None:
        if self._findings.on_disk and not self._place.record.exists():  # Someone has removed it.
            self._retire()
        if any(source.scope == PARAMETERS for source in self._findings.changes()):
            self._keep_a_copy(self._sweeps if self._findings.on_disk else set())
        self._findings.refresh()

    def _retire(self) -> bool:
        """Give up the folder. Returns whether a copy holds all that was timed."""
        self._findings.on_disk = False
        for name in self._sweeps:
            self._origins.stamps.pop(self._findings.source(name), None)
        return self._sweeps <= self._set_aside

    def __repr__(self) -> str:
        return f"<run of {self._paper.slug}, {self.profile} profile>"

    def _repr_html_(self) -> str:
        machine = self._record["machine"]
        text = f"{machine['cpu']}, {self.physical_cores} cores; GPU: {machine['gpu']}."
        return render("caption", text=f"Profile {self.profile}, on {text}")
