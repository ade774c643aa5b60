"""The object through which a notebook measures, and saves its tables, figures and claims."""

import os
import shlex
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
from IPython.core.getipython import get_ipython

from rsa_lab.experiments.live.findings import Findings, Held, show
from rsa_lab.experiments.live.origins import Origins, StaleInput, leaves
from rsa_lab.experiments.live.watch import watch_of
from rsa_lab.experiments.measure.columns import Column, ColumnLike, Source, as_column
from rsa_lab.experiments.measure.control import drift_of
from rsa_lab.experiments.measure.digests import NOTEBOOK
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.ledger import Cell, Ledger
from rsa_lab.experiments.measure.settling import remedy, settle, time_limit
from rsa_lab.experiments.measure.sweeps import Plan, Sweep, rows_of
from rsa_lab.experiments.measure.timer import Rig
from rsa_lab.experiments.measure.timing import Host, Workload
from rsa_lab.experiments.measure.verdicts import Verdict
from rsa_lab.experiments.parameters import Parameters
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.stale import marked_stale, stale_notice
from rsa_lab.experiments.present.tables import Table, published_frame
from rsa_lab.experiments.store.claims import KINDS, Claim
from rsa_lab.experiments.store.earlier import keep_a_copy
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import Paper
from rsa_lab.experiments.store.places import Place, check_file_name
from rsa_lab.experiments.store.published import fitted
from rsa_lab.experiments.store.records import (
    INTERACTIVE,
    describe_paper,
)
from rsa_lab.experiments.store.samples import Label

PLACE_VARIABLE = "RSA_LAB_PLACE"
"""How `rsa-lab reproduce` tells the notebook's kernel which folders it has prepared."""
HOME_VARIABLE = "RSA_LAB_NOTEBOOK_FOLDER"
"""Where the notebook lies, and with it perhaps its paper and its modules."""
REQUIRED_VARIABLE = "RSA_LAB_REQUIRED"
"""How it passes on `--require`."""

_OUR_ROLES = ("measured", "projected")
Rule = TypeVar("Rule", bound=Callable[..., Verdict])


class Run:
    """One notebook's results. `params` holds its parameters, as chosen for `profile`.

    It works alike by hand and under `rsa-lab reproduce`. There the notebook runs once from the top,
    so nothing is watched, and samples that it finds are kept if their code is unchanged.
    """

    def __init__(
        self, place: Place, record: Json, earlier: Result | None, host: Host, before: "Run | None"
    ) -> None:
        self._place, self._record, self._by_hand = place, record, record["status"] == INTERACTIVE
        self.cores, self.physical_cores = host.cores, host.physical_cores
        self.has_gpu = host.has_gpu()
        needs_gpu = "cuda" in os.environ.get(REQUIRED_VARIABLE, "").split()
        rig = Rig(host, needs_gpu=needs_gpu, drift=record["control"])
        self._findings = Findings(place, record, earlier)
        self._ledger = Ledger(place, record, rig, self._findings.save)
        self._origins: Origins = before._origins if before else Origins()
        self._watch = watch_of(shell) if self._by_hand and (shell := get_ipython()) else None
        self._summary: list[Claim] | None = None
        """The claims as `summary` now shows them."""
        if not earlier:
            self._ledger.log.drop_unfinished()
            for path in place.findings(record):
                path.unlink()

    def _set_up(self, paper: Paper, profile: str, parameters: Json) -> None:
        self._paper, self._record["paper"] = paper, describe_paper(paper)
        self.profile, self.params = profile, SimpleNamespace(**parameters)
        self._ledger.rig.note = "" if profile == "paper" else f"reduced ({profile} profile)"
        self._parameters = Parameters(paper, profile, parameters)
        self._findings.save()
        if self._watch:
            self._watch.listeners[self._place] = self._after_cell
        elif self._by_hand and (notice := self._mark()):
            print(notice)

    @property
    def drift(self) -> float:
        """How much the control job's time has varied so far: 0.08 is 8%."""
        return drift_of(self._record["control"]) or 0.0

    def sweep(
        self,
        name: str,
        *,
        implementations: Mapping[str, Implementation | Workload],
        workload: Workload | None = None,
        repeats: int | None = None,
        across_rows: bool = False,
        **axes: Iterable[Label] | Label,
    ) -> Sweep:
        """Time each implementation at every combination of the axes' labels, the first slowest.

        A cell's trial is `workload(backend, **row)`; where the implementation is a plain function,
        it is `implementation(**row)`. `repeats` defaults to the parameter of that name, or 5.
        The cells of a row take turns. With `across_rows` all the cells do, which is for a sweep
        whose rows are to be compared with one another.
        """
        self._refuse_if_set_up_anew()
        repeats = getattr(self.params, "repeats", 5) if repeats is None else repeats
        plan = Plan(name, dict(implementations), rows_of(axes), repeats, workload, across_rows)
        frame = sys._getframe(1)
        caller = frame.f_code if frame.f_globals.get("__name__") == NOTEBOOK else None
        cell = self._watch.cell() if self._watch else Cell()
        with self._counting_seconds():
            source = self._ledger.time(plan, caller, cell, self._outdate, resume=not self._by_hand)
        self._origins.timed(source)
        self._mark(look=False)
        return Sweep(name, tuple(implementations), source)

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
        axes = next((column.axes for column in columns.values()), ())
        printed = fitted(self._paper.printed(name), axes, columns)
        table = Table(name, title or name, columns, printed)
        found, shown = self._checked(table), _renewed(table)
        if theirs := self._paper.other_setting(name, vars(self.params)):
            title = f"{table.title} (the published values are for {theirs}, and are left out)"
            shown = replace(shown, title=title, printed=table.printed.partition("\n")[0])
        self._add("tables", name, shown, found)
        return table

    def figure(self, number: int | str, *plots: Plot, caption: str) -> None:
        """Save and show the paper's figure of that number, or a further figure by name."""
        name = f"fig{number}" if isinstance(number, int) else check_file_name(number)
        caption = f"Fig. {number}. {caption}" if isinstance(number, int) else caption
        lines = (line for plot in plots for line in plot.lines())
        found = self._checked([c for role, _, c in lines if c.sources or role in _OUR_ROLES])
        if theirs := self._paper.other_setting(name, vars(self.params)):
            caption += f" The published values are for {theirs}, and are left out."
            plots = tuple(replace(plot, published={}) for plot in plots)
        stored = Figure(name, caption, plots).to_json()
        self._add("figures", name, Figure.from_json(name, stored, self._ledger.log.samples), found)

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

        While it is inconclusive its cells get more rounds, and it is called again.
        `shown_in` names the tables and figures in which a reader can see that evidence.
        """
        if kind not in KINDS:
            raise ValueError(f"the kind of {id} must be one of {', '.join(KINDS)}, not {kind!r}")
        names = shown_in if isinstance(shown_in, str) else " ".join(shown_in)

        def judge(rule: Rule) -> Rule:
            def apply() -> Verdict:
                if not isinstance(verdict := rule(**_renewed(evidence)), Verdict):
                    raise TypeError(f"the rule of {id} returned {verdict!r}, not a verdict")
                return verdict

            drift = self.drift
            found = [x for x in self._checked(evidence) if type(x) is not float or x != drift]
            with self._counting_seconds(), self._ledger.further(self._findings.rebuild) as plan_of:
                limit = time_limit(self.profile, kind)
                verdict = settle(apply, plan_of, self._ledger.rig, self._ledger.log, limit)
            said = verdict.measured, verdict.verdict, verdict.reason
            judged = Claim(id, claim, published, *said, kind, names, self._remedy(verdict))
            self._add("claims", id, judged, [*found, "whatever else the rule reads"])
            return rule

        return judge

    def summary(self) -> None:
        """Show the main claims with their verdicts so far; or all, if none is marked as main."""
        self._summary = self._main_claims()
        self._show_summary(update=False)

    def _main_claims(self) -> list[Claim]:
        claims = [marked_stale(held.finding, held.stale) for held in self._findings.of("claims")]
        return [claim for claim in claims if claim.kind == "main"] or claims

    def _show_summary(self, *, update: bool) -> None:
        text = "\n".join(f"{claim.id}: {claim.verdict}" for claim in self._summary or ())
        shown = {"text/html": render("summary", claims=self._summary), "text/plain": text}
        show(shown, f"summary-{self._record['id']}", update=update)

    def _remedy(self, verdict: Verdict) -> str:
        notebook = Path(self._record.get("notebook") or self._paper.slug).name
        run = self._place.results.parent.name
        command = ["rsa-lab", "reproduce", notebook, *["--run", run] * (run != "local"), "--resume"]
        again = "run its cell again" if self._by_hand else f"run `{shlex.join(command)}`"
        return remedy(verdict, notebook, again, self._ledger.rig.host)

    def _checked(self, evidence: Any) -> list[Any]:
        """Its leaves, unless one is a timing that this run no longer holds."""
        self._refuse_if_set_up_anew()
        found, current = list(leaves(evidence)), self._ledger.current
        if gone := {x.sweep for x in found if type(x) is Source and x is not current.get(x.sweep)}:
            raise StaleInput(
                f"These values are from timings of {', '.join(sorted(gone))} that have been "
                "replaced. First run the cells that time those and work out the values."
            )
        return found

    def _refuse_if_set_up_anew(self) -> None:
        if not self._findings.place:
            raise StaleInput("This run has been replaced. Run the cell that calls start_run.")
        if self._watch and (why := self._parameters.edited()):
            raise StaleInput(f"{why}. First run the cell that calls start_run.")

    def _add(self, section: str, name: str, finding: Any, found: list[Any]) -> None:
        stored = finding if section == "claims" else finding.to_json()
        origin = self._origins.of((section, name), stored, found, self._ledger.current)
        self._findings.add(Held(section, name, finding, *origin))
        self._mark(look=not self._watch)

    def _outdate(self, sweep: str) -> None:
        self._findings.outdate(sweep)
        self._mark(look=False)

    def _mark(self, *, look: bool = True) -> str:
        """Mark what is stale, and say so. With `look`, after comparing the code with what ran."""
        ledger, findings = self._ledger, self._findings
        if look and self._by_hand:
            ledger.compare(inherited_only=not self._watch)
        if edited := self._parameters.edited() if self._watch else "":
            keep_a_copy(self._place, ledger.log.samples)
        old = ledger.out_of_date
        self._refresh(lambda sweeps: edited or next((old[s] for s in sweeps if s in old), ""))
        stale = {held.name: held.stale for held in findings.held.values() if held.stale}
        return stale_notice(edited, old, stale)

    def _refresh(self, why_stale: Callable[[Collection[str]], str]) -> None:
        self._findings.refresh(why_stale)
        if self._summary not in (None, claims := self._main_claims()):
            self._summary = claims
            self._show_summary(update=True)

    def _after_cell(self, assigned: set[str], only_looked: bool) -> str:
        self._origins.collect(discard=only_looked)
        if not self._place.record.exists():  # Someone has removed it.
            self._retire()
        self._parameters.follow(assigned)
        return self._mark() if self._findings.place else ""

    def _retire(self) -> None:
        """Give up the folder."""
        self._findings.place = None
        self._refresh(lambda _: "the set-up has changed")

    @contextmanager
    def _counting_seconds(self) -> Iterator[None]:
        """By hand, a result's seconds are those spent timing. Else the runner counts them."""
        start = self._ledger.rig.host.now()
        yield
        spent = self._ledger.rig.host.now() - start if self._by_hand else 0
        self._record["seconds"] = round(self._record["seconds"] + spent, 2)

    def _content_(self) -> Json:
        """What a workload that reads the run depends on; see measure/digests.py."""
        return vars(self.params)

    def __repr__(self) -> str:
        return f"<run of {self._paper.slug}, {self.profile} profile>"

    def _repr_html_(self) -> str:
        machine = self._record["machine"]
        text = f"{machine['cpu']}, {self.physical_cores} cores; GPU: {machine['gpu']}."
        return render("caption", text=f"Profile {self.profile}, on {text}")


def _renewed(evidence: Any) -> Any:
    """With the rounds that have been added since, and in columns that are ours to read."""
    if isinstance(evidence, Column):
        return evidence.renewed()
    if isinstance(evidence, Sweep):
        return replace(evidence, source=replace(evidence.source))
    if isinstance(evidence, Table):
        return replace(evidence, columns=_renewed(evidence.columns))
    if type(evidence) is dict:
        return {name: _renewed(part) for name, part in evidence.items()}
    if type(evidence) in (list, tuple):
        return type(evidence)(map(_renewed, evidence))
    return evidence
