"""What a figure shows, apart from how it is drawn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from rsa_lab.experiments.columns import Column, ColumnLike, as_column, from_recipe
from rsa_lab.experiments.samples import Sample
from rsa_lab.experiments.storage import Json

Lines = Mapping[str, ColumnLike]
Kind = Literal["lines", "bars", "stacked"]
ROLES = ("measured", "published", "projected", "ideal")


@dataclass(frozen=True)
class Plot:
    """One panel. A line is a column with one axis, a Series, {x: y}, or a number for a level.

    Lines of the same label share a colour. The role sets the style: measured is solid, published
    dashed, projected dash-dotted, and ideal dotted.
    """

    measured: Lines
    x: str
    y: str
    title: str = ""
    log: Literal["", "x", "y", "xy"] = ""
    kind: Kind = "lines"
    published: Lines = field(default_factory=dict)
    projected: Lines = field(default_factory=dict)
    ideal: Lines = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, not {self.kind!r}")
        for _, label, column in self.lines():
            if len(column.axes) > 1:
                raise ValueError(
                    f"line {label!r} has axes {column.axes}: fix all but one with at()"
                )

    def lines(self) -> Iterator[tuple[str, str, Column]]:
        """Each line's role, label and values."""
        for role in ROLES:
            for label, values in getattr(self, role).items():
                yield role, str(label), as_column(values)

    @property
    def notes(self) -> list[str]:
        """The marks on the measured points."""
        entries = (e for line in self.measured.values() for e in as_column(line).entries.values())
        return [note for entry in entries if not entry.empty for note in entry.notes]

    def to_json(self) -> Json:
        stored: Json = {f.name: getattr(self, f.name) for f in fields(self)}
        stored |= {role: {} for role in ROLES}
        for role, label, column in self.lines():
            stored[role][label] = column.recipe
        return stored

    @classmethod
    def from_json(cls, stored: Json, samples: Sequence[Sample]) -> "Plot":
        lines: dict[str, Any] = {
            role: {label: from_recipe(recipe, samples) for label, recipe in stored[role].items()}
            for role in ROLES
        }
        return cls(**{**stored, **lines})


@dataclass(frozen=True)
class Figure:
    """Panels under one caption."""

    name: str
    caption: str
    plots: Sequence[Plot]

    def to_json(self) -> Json:
        return {"caption": self.caption, "plots": [plot.to_json() for plot in self.plots]}

    @classmethod
    def from_json(cls, name: str, stored: Json, samples: Sequence[Sample]) -> "Figure":
        return cls(name, stored["caption"], [Plot.from_json(p, samples) for p in stored["plots"]])

    @property
    def labels(self) -> list[str]:
        """The labels that need a colour. Ideal lines are grey."""
        return [name for plot in self.plots for role, name, _ in plot.lines() if role != "ideal"]

    @property
    def remarks(self) -> list[str]:
        """Which measured lines lack points, and why; and what marks the points that are there."""
        missing: dict[str, dict[str, None]] = defaultdict(dict)
        for label, values in (line for plot in self.plots for line in plot.measured.items()):
            entries = as_column(values).entries
            whole = all(entry.empty for entry in entries.values())
            for key, entry in entries.items():
                if entry.empty and entry.notes:
                    missing[entry.notes[0]][str(label) if whole else f"{label} at {key[0]}"] = None
        remarks = [f"Not measured: {', '.join(names)} ({why})." for why, names in missing.items()]
        notes = dict.fromkeys(note for plot in self.plots for note in plot.notes)
        return remarks + [f"Notes on the timings: {'; '.join(notes)}."] * bool(notes)
