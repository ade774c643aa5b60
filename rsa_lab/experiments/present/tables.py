"""A table of ours, beside the published one."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rsa_lab.experiments.measure.columns import Column, Entry, Key, from_recipe, index_of
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.layout import (
    Layout,
    Subcolumn,
    as_text,
    common_notes,
    lay_out,
    parse,
)
from rsa_lab.experiments.store.csv_files import as_csv
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.samples import Sample


@dataclass(frozen=True, repr=False)
class Table:
    """`table["gpu_ms"]` is a column; `measured` and `published` are like DataFrames."""

    name: str
    title: str
    columns: Mapping[str, Column]
    printed: str = ""
    """The published CSV, digit for digit."""

    def __post_init__(self) -> None:
        if not self.columns or not self.axes:
            raise ValueError(f"{self.name} needs columns with at least one axis")
        if any(len(column.axes) != len(self.axes) for column in self.columns.values()):
            raise ValueError(f"the columns of {self.name} must have the same axes")
        if missing := [n for n in self._printed_header if n not in (*self.axes, *self.columns)]:
            raise ValueError(f"{self.name} lacks the published columns {', '.join(missing)}")

    def to_json(self) -> Json:
        recipes = {name: column.recipe for name, column in self.columns.items()}
        return {"title": self.title, "published": self.printed, "columns": recipes}

    @classmethod
    def from_json(cls, name: str, stored: Json, samples: Sequence[Sample]) -> "Table":
        columns = {key: from_recipe(recipe, samples) for key, recipe in stored["columns"].items()}
        return cls(name, stored["title"], columns, stored["published"])

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    @property
    def axes(self) -> tuple[str, ...]:
        """What labels the rows. An axis that the paper lacks becomes its first column."""
        axes, header = next(iter(self.columns.values())).axes, self._printed_header
        if header and len(axes) == 1 and axes[0] not in header and header[0] not in self.columns:
            return (header[0],)
        return axes

    @property
    def measured(self) -> pd.DataFrame:
        index = index_of(self.axes, self._keys)
        return pd.DataFrame({n: c.series.reindex(index) for n, c in self.columns.items()}, index)

    @property
    def published(self) -> pd.DataFrame:
        if not self.printed:
            raise ValueError(f"the paper has no {self.name}")
        return published_frame(self.printed, self.axes)

    def to_csv(self) -> str:
        """The published columns in their order, then ours, then the note."""
        header = list(dict.fromkeys([*self._printed_header, *self.axes, *self.columns]))
        rows = [[*header, "note"]]
        for key in self._keys:
            row = {name: as_text(entry, 6) for name, entry in self._row(key).items()}
            row = dict(zip(self.axes, map(str, key), strict=True)) | row
            rows.append([*(row[name] for name in header), self._note(key)])
        return as_csv(rows)

    def layout(self) -> Layout:
        return lay_out(
            self.axes, self.printed, {n: [Subcolumn(c)] for n, c in self.columns.items()}
        )

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def to_html(self) -> str:
        return render("table", title=self.title, layout=self.layout())

    def _ipython_display_(self) -> None:
        """Nothing: `run.table` has shown it, and may be the last line of its cell."""

    @cached_property
    def _printed_header(self) -> list[str]:
        return next(csv.reader(io.StringIO(self.printed)), [])

    @property
    def _keys(self) -> list[Key]:
        return list(dict.fromkeys(k for column in self.columns.values() for k in column.entries))

    @cached_property
    def _common_notes(self) -> set[str]:
        return common_notes(self.columns)

    def _row(self, key: Key) -> dict[str, Entry]:
        absent = Entry(notes=("not measured",))
        return {name: column.entries.get(key, absent) for name, column in self.columns.items()}

    def _note(self, key: Key) -> str:
        """Each remark on a row, after the columns that it is about unless it holds throughout."""
        about, common = defaultdict(list), self._common_notes
        for name, entry in self._row(key).items():
            for note in entry.notes:
                about[note].append(name)
        return "; ".join(
            note if note in common else f"{', '.join(names)}: {note}"
            for note, names in about.items()
        )


def published_frame(printed: str, axes: Sequence[str] = ()) -> pd.DataFrame:
    """A published CSV, indexed by `axes` or its first column. Long integers stay exact."""
    rows = list(csv.reader(io.StringIO(printed)))
    columns = {}
    for name, *texts in zip(*rows, strict=True):
        values = [parse(text) for text in texts]
        exact = any(isinstance(value, int) and value >> 63 for value in values)
        columns[name] = pd.Series(values, dtype=object if exact else None)
    return pd.DataFrame(columns).set_index([a for a in axes if a in columns] or rows[0][0])
