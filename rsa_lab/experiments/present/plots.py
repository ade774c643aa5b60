"""What a figure shows, apart from how it is drawn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from rsa_lab.experiments.measure.columns import Column, ColumnLike, as_column, from_recipe
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.present.vocabulary import spelled
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.samples import Sample

Lines = Mapping[str, ColumnLike]
Kind = Literal["lines", "bars", "stacked"]
ROLES = ("measured", "published", "projected", "ideal")


@dataclass(frozen=True)
class Plot:
    """One panel. A line is a column with one axis, a Series, {x: y}, or a number for a level.

    Lines of the same label share a colour. The role sets the style: measured is solid, published
    dashed, projected dash-dotted, and ideal dotted.

    Points timed with more workers than cores show only the scheduler, and are left out unless
    `crowded` is set. Panels share each axis that they label alike, unless `share` is cleared.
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
    crowded: bool = False
    share: bool = True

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

    def drawn(self) -> Iterator[tuple[str, str, Column]]:
        """The lines that have points to draw, with only those points."""
        for role, label, column in self.lines():
            whole = self.crowded or role == "published"
            entries = {
                key: entry
                for key, entry in column.entries.items()
                if not entry.empty and (whole or CROWDED not in entry.notes)
            }
            if entries:
                yield role, label, replace(column, entries=entries)

    @property
    def empty(self) -> bool:
        """Whether it has only levels to draw, or only ideals in place of what it was to measure."""
        drawn = list(self.drawn())
        unmeasured = bool(self.measured) and all(role == "ideal" for role, _, _ in drawn)
        return unmeasured or not any(column.axes for _, _, column in drawn)

    @property
    def notes(self) -> list[str]:
        """The marks on the points that are drawn."""
        entries = (entry for _, _, column in self.drawn() for entry in column.entries.values())
        return [note for entry in entries for note in entry.notes]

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
        return cls(**{"crowded": True, **stored, **lines})  # Format 1 drew every point.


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
    def panels(self) -> list[Plot]:
        """The plots to draw. With none, the figure is left out and its remarks say why."""
        return [plot for plot in self.plots if not plot.empty]

    @property
    def labels(self) -> list[str]:
        """The labels that need a colour. Ideal lines are grey."""
        return [name for plot in self.plots for role, name, _ in plot.lines() if role != "ideal"]

    @property
    def remarks(self) -> list[str]:
        """Which measured lines lack points, and why; and what marks the points that are there."""
        missing: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        crowded = False
        for plot in self.plots:
            for label, values in plot.measured.items():
                entries = as_column(values).entries
                whole = all(entry.empty for entry in entries.values())
                for key, entry in entries.items():
                    if entry.empty and entry.notes:
                        missing[entry.notes[0]][spelled(str(label))] += map(
                            str, () if whole else key
                        )
                    crowded |= not (entry.empty or plot.crowded) and CROWDED in entry.notes
        remarks = [] if self.panels else ["Not drawn: this run measured nothing that it can show."]
        for why, lines in missing.items():
            names = (
                f"{label} at {', '.join(dict.fromkeys(places))}" if places else label
                for label, places in lines.items()
            )
            remarks.append(f"Not measured: {'; '.join(names)} ({why}).")
        if crowded:
            remarks.append(f"Points with {CROWDED} are left out.")
        notes = dict.fromkeys(note for plot in self.panels for note in plot.notes)
        return remarks + [f"Notes on the timings: {'; '.join(notes)}."] * bool(notes)

    @property
    def text(self) -> str:
        """All that stands under the picture."""
        return " ".join([self.caption, *self.remarks])
