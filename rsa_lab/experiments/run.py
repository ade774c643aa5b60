"""The object through which a notebook measures, and saves its tables, figures and claims."""

import base64
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
from IPython.display import display
from tqdm import tqdm

from rsa_lab.arithmetic.threads import usable_cpus
from rsa_lab.experiments.claims import Claim, Verdict, write_claims
from rsa_lab.experiments.columns import ColumnLike, as_column
from rsa_lab.experiments.html import render
from rsa_lab.experiments.implementations import Implementation
from rsa_lab.experiments.papers import find_paper
from rsa_lab.experiments.plots import Figure, Plot
from rsa_lab.experiments.records import for_profile, new_record, write_manifest
from rsa_lab.experiments.samples import Label, Sample, SampleLog
from rsa_lab.experiments.storage import (
    Place,
    check_file_name,
    default_root,
    read_json,
    write_atomically,
    write_json,
)
from rsa_lab.experiments.sweeps import Sweep
from rsa_lab.experiments.tables import Table, published_frame
from rsa_lab.experiments.timing import Workload, measure_rows

PLACE_VARIABLE = "RSA_LAB_PLACE"
"""How `rsa-lab reproduce` tells the notebook's kernel which folders it has prepared."""
INTERACTIVE_RUN = "notebook"

Rule = TypeVar("Rule", bound=Callable[..., Verdict])


def start_run(slug: str, profile: str = "quick", **parameters: Any) -> "Run":
    """Begin a notebook's results. A parameter may be a dict with a value for each profile.

    Outside `rsa-lab reproduce` they go to the run named "notebook", and so replace no other.
    """
    chosen = for_profile(parameters, profile)
    if prepared := os.environ.get(PLACE_VARIABLE):
        return Run(slug, profile, chosen, Place(*map(Path, json.loads(prepared))), managed=True)
    place = Place.of(default_root(), INTERACTIVE_RUN, check_file_name(slug))
    place.remove()
    place.create()
    write_json(place.record, new_record(slug, profile, chosen, "interactive"))
    write_manifest(place.results.parent)
    return Run(slug, profile, chosen, place, managed=False)


class Run:
    """One notebook's results. `params` holds its parameters, as chosen for `profile`."""

    def __init__(
        self, slug: str, profile: str, parameters: dict[str, Any], place: Place, *, managed: bool
    ) -> None:
        self.profile = profile
        self.params = SimpleNamespace(**parameters)
        self.cores = usable_cpus()
        self._paper, self._place, self._managed = find_paper(slug), place, managed
        self._record = {**read_json(place.record), "tables": {}, "figures": {}}
        self._log = SampleLog(place.samples)
        self._log.drop_unfinished()
        self._sweeps: set[str] = set()
        self._figures: dict[str, Figure] = {}
        self._styles: dict[str, int] = {}
        self._claims: dict[str, Claim] = {}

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
        repeats = getattr(self.params, "repeats", 5) if repeats is None else repeats
        if repeats < 1:
            raise ValueError(f"repeats must be at least 1, not {repeats}")
        if name in self._sweeps:
            if self._managed:
                raise ValueError(f"two sweeps are named {name!r}")
            self._log.forget(name)  # The reader has run the cell again.
        self._sweeps.add(name)
        labels = (dict.fromkeys(values) for values in axes.values())
        rows = [dict(zip(axes, row, strict=True)) for row in itertools.product(*labels)]
        if not rows:
            raise ValueError(f"sweep {name!r} has an axis with no labels")
        note = "" if self.profile == "paper" else f"reduced ({self.profile} profile)"
        groups = [rows] if across_rows else [[row] for row in rows]
        for group in tqdm(
            groups, name, leave=False, file=sys.stdout, disable=self._managed, delay=1
        ):
            blank = Sample(name, "", "", note=note)
            measure_rows(self._log, blank, group, implementations, workload, repeats)
        samples = [sample for sample in self._log.samples if sample.sweep == name]
        return Sweep(name, tuple(implementations), samples)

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
        table = Table(name, title or name, columns, self._paper.printed(name))
        write_atomically(self._place.results / f"{name}.csv", table.to_csv())
        self._save("tables", name, table.to_json())
        _show({"text/html": table.to_html(), "text/plain": repr(table)})
        return table

    def figure(self, number: int | str, *plots: Plot, caption: str) -> None:
        """Save and show the paper's figure of that number, or a further figure by name."""
        from rsa_lab.experiments.drawing import assign_styles, save_figure  # Loads matplotlib.

        name = f"fig{number}" if isinstance(number, int) else check_file_name(number)
        caption = f"Fig. {number}. {caption}" if isinstance(number, int) else caption
        self._figures[name] = Figure(name, caption, plots)
        before, self._styles = self._styles, assign_styles(self._figures.values())
        restyled = {label for label in before if before[label] != self._styles.get(label)}
        for figure in self._figures.values():  # A new neighbour can make a label change colour.
            if figure.name == name or restyled.intersection(figure.labels):
                png = save_figure(figure, self._styles, self._place.figures)
                shown = {"image/png": base64.b64encode(png).decode(), "text/plain": figure.caption}
                _show(shown, display_id=f"{id(self)}-{figure.name}", update=figure.name != name)
        self._save("figures", name, self._figures[name].to_json())

    def claim(
        self, id: str, claim: str, published: str, /, **evidence: Any
    ) -> Callable[[Rule], Rule]:
        """Decorate a rule: it is called with the evidence, and its verdict is saved and shown."""

        def judge(rule: Rule) -> Rule:
            verdict = rule(**evidence)
            if not isinstance(verdict, Verdict):
                raise TypeError(f"the rule of {id} returned {verdict!r}, not a verdict")
            self._claims[id] = Claim(id, claim, published, **verdict._asdict())
            write_claims(self._place.claims, list(self._claims.values()))
            html = render("claims", claims=[self._claims[id]])
            _show({"text/html": html, "text/plain": f"{id}: {verdict.verdict}"})
            return rule

        return judge

    def _save(self, kind: str, name: str, stored: dict[str, Any]) -> None:
        self._record[kind][name] = stored
        write_json(self._place.record, self._record)

    def __repr__(self) -> str:
        return f"<run of {self._paper.slug}, {self.profile} profile>"

    def _repr_html_(self) -> str:
        machine = self._record["machine"]
        text = f"{machine['cpu']}, {self.cores} cores; GPU: {machine['gpu']}."
        return render("caption", text=f"Profile {self.profile}, on {text}")


def _show(by_media_type: dict[str, str], **options: Any) -> None:
    display(by_media_type, raw=True, **options)  # type: ignore[no-untyped-call]
