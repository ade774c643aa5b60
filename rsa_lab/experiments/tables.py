"""A table of ours, beside the published one."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import NamedTuple

import pandas as pd

from rsa_lab.experiments.columns import Column, Entry, Key, from_recipe, index_of, sweeps_in
from rsa_lab.experiments.html import render
from rsa_lab.experiments.samples import Sample
from rsa_lab.experiments.storage import Json


class Shown(NamedTuple):
    """One cell as a reader sees it."""

    text: str
    spread: str = ""
    marks: str = ""
    published: bool = False


class Layout(NamedTuple):
    """A table ready for HTML or LaTeX: each column's name and sources, the rows, the footnotes."""

    axes: tuple[str, ...]
    headings: list[tuple[str, list[str]]]
    rows: list[tuple[tuple[str, ...], list[Shown]]]
    footnotes: dict[str, str]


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
        text = io.StringIO()
        writer = csv.DictWriter(text, [*header, "note"], lineterminator="\n")
        writer.writeheader()
        for key in self._keys:
            values = {name: _text(entry, 6) for name, entry in self._row(key).items()}
            labels = dict(zip(self.axes, key, strict=True))
            writer.writerow({**labels, **values, "note": self._note(key)})
        return text.getvalue()

    def layout(self, others: Mapping[str, "Table"] | None = None) -> Layout:
        """Published beside measured; or beside the same table from each of several runs."""
        tables = others or {"": self}
        printed = {
            tuple(row.get(axis, "") for axis in self.axes): row
            for row in csv.DictReader(io.StringIO(self.printed))
        }
        keys = {tuple(map(str, key)): key for table in tables.values() for key in table._keys}
        every_name = (name for table in tables.values() for name in table.columns)
        names = [
            n for n in dict.fromkeys([*self._printed_header, *every_name]) if n not in self.axes
        ]
        common = set.intersection(*(table._common_notes for table in tables.values()))
        marks: dict[str, str] = {}

        def show(entry: Entry) -> Shown:
            notes = [note for note in entry.notes if note not in common]
            letters = [marks.setdefault(note, ascii_lowercase[len(marks) % 26]) for note in notes]
            return Shown(_text(entry, 3), _spread(entry), ",".join(letters))

        rows = []
        for labels in dict.fromkeys([*printed, *keys]):
            cells = []
            for name in names:
                if name in self._printed_header:
                    cells.append(Shown(printed.get(labels, {}).get(name, ""), published=True))
                for table in tables.values():
                    key = keys.get(labels)
                    measured = key is not None and key in table._keys and name in table.columns
                    absent = Entry(notes=("not in this run",))
                    cells.append(show(table._row(key)[name] if key and measured else absent))
            rows.append((labels, cells))
        headings = []
        for name in names:
            ours = list(others or ["measured" if name in self._timed else "computed"])
            headings.append((name, ["published"] * (name in self._printed_header) + ours))
        footnotes = {letter: note for note, letter in marks.items()}
        if common:
            footnotes[""] = "All timings: " + "; ".join(sorted(common))
        return Layout(self.axes, headings, rows, footnotes)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def to_html(self) -> str:
        return render("table", title=self.title, layout=self.layout())

    def _ipython_display_(self) -> None:
        """Nothing: `run.table` has shown it, and may be the last line of its cell."""

    @property
    def _printed_header(self) -> list[str]:
        return next(csv.reader(io.StringIO(self.printed)), [])

    @property
    def _keys(self) -> list[Key]:
        return list(dict.fromkeys(k for column in self.columns.values() for k in column.entries))

    @property
    def _timed(self) -> list[str]:
        """The columns that come from samples."""
        return [name for name, column in self.columns.items() if sweeps_in(column.recipe)]

    @property
    def _common_notes(self) -> set[str]:
        timed = (self.columns[name] for name in self._timed)
        notes = [set(e.notes) for column in timed for e in column.entries.values() if not e.empty]
        return set.intersection(*notes) if notes else set()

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
        values = [_parse(text) for text in texts]
        exact = any(isinstance(value, int) and value >> 63 for value in values)
        columns[name] = pd.Series(values, dtype=object if exact else None)
    return pd.DataFrame(columns).set_index([a for a in axes if a in columns] or rows[0][0])


def _parse(text: str) -> int | float | str:
    try:
        return int(text) if text.isdecimal() else float(text or "nan")
    except ValueError:
        return text


def _text(entry: Entry, digits: int) -> str:
    """A float to `digits` significant digits, never dropping any before the point."""
    if entry.empty:
        return ""
    if not isinstance(entry.value, float):
        return str(entry.value)
    whole = 10 ** (digits - 1) <= abs(entry.value) < 1e15
    return f"{entry.value:.0f}" if whole else f"{entry.value:.{digits}g}"


def _spread(entry: Entry) -> str:
    """Half the range of the repeats, as a share of the value."""
    if entry.empty or not entry.high > entry.low or not entry.value:
        return ""
    return f"±{(entry.high - entry.low) / 2 / abs(entry.value):.0%}"
