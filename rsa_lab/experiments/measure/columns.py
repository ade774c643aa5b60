"""Columns: figures that carry their rounds, their notes, and the recipe that made them.

Tables and plots are stored as recipes, which is how a report rebuilds them from samples.csv.
A recipe is a JSON list, the name of a step and then its arguments, and runs no stored code.
"""

import math
import operator
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from rsa_lab.experiments.measure.rounds import BUSY, Round, counted, interval, mostly_busy
from rsa_lab.experiments.measure.timing import CROWDED, TIMED_ONCE
from rsa_lab.experiments.store.samples import NOTE_SEPARATOR, TOTAL, Label, Sample, parse_row

Key = tuple[Label, ...]
Recipe = list[Any]
ColumnLike: TypeAlias = "Column | pd.Series[Any] | Mapping[Any, Any] | float"
IMPLEMENTATION = "implementation"
_SPEED_UP = [(1, 1.0), (1, 0.5)]

_ARITHMETIC: dict[str, Callable[[Any, Any], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else math.nan,
}


class Entry(NamedTuple):
    """A value, its interval, and remarks. NaN is empty."""

    value: Any = math.nan
    low: float = math.nan
    high: float = math.nan
    notes: tuple[str, ...] = ()
    rounds: Mapping[int, Round] = {}
    """Its value in each round that timed all of its cells."""
    cells: frozenset[tuple[str, str, str]] = frozenset()
    """The sweep, row and implementation of each."""
    longest: float = 0.0
    """The seconds that the slowest of them takes."""
    on_whole_cores: float = 1.0
    """The factor by which a whole core for each worker could at most change the value."""
    at_twice_the_pace: float = 1.0
    """The factor by which it would change if all cells with several workers took half the time."""
    is_speed_up: bool = False
    """Whether it is just a time on one worker over a time on several."""
    averaged: bool = False
    """Whether the value is a mean, which a median of the rounds must not replace."""

    @property
    def empty(self) -> bool:
        return isinstance(self.value, float) and math.isnan(self.value)


@dataclass(eq=False)
class Source:
    """One timing of a sweep. Timing the sweep again makes another."""

    sweep: str
    samples: list[Sample]
    read: bool = False
    """Whether its numbers have left their columns, and so could be in any plain value."""


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Entries by the labels of some axes. With no axes left, it is one number."""

    axes: tuple[str, ...]
    entries: Mapping[Key, Entry]
    recipe: Recipe
    sources: frozenset[Source] = field(default=frozenset(), compare=False)

    __array_ufunc__ = None  # NumPy and pandas operands leave the arithmetic to this class.
    __pandas_priority__ = 5000

    @property
    def series(self) -> "pd.Series[Any]":
        """The values, with NaN where a cell is empty."""
        self.note_read()
        values = [entry.value for entry in self.entries.values()]
        dtype = object if any(isinstance(v, int) and abs(v) >> 63 for v in values) else None
        return pd.Series(values, index_of(self.axes, self.entries), dtype)

    def at(self, **labels: Label) -> "Column":
        """The entries with these labels, without those axes."""
        if unknown := labels.keys() - set(self.axes):
            raise ValueError(f"no axis {unknown.pop()!r}: the axes are {', '.join(self.axes)}")
        rest = tuple(axis for axis in self.axes if axis not in labels)
        entries = {
            self._project(key, rest): entry
            for key, entry in self.entries.items()
            if self._project(key, labels) == tuple(labels.values())
        }
        plain = {axis: _plain(label) for axis, label in labels.items()}
        return Column(rest, entries, ["at", self.recipe, plain], self.sources)

    def labels(self, axis: str) -> "Column":
        """The labels along an axis as values: messages / time is a throughput."""
        labels = dict.fromkeys(self._project(key, [axis]) for key in self.entries)
        return _given((axis,), [(key, key[0]) for key in labels])

    def with_mean(self, label: str) -> "Column":
        """A further row that holds the mean of the others."""
        rows = list(self.entries.values())
        mean = _joined(rows, lambda *values: statistics.fmean(values))._replace(averaged=True)
        recipe = ["with_mean", self.recipe, label]
        return Column(self.axes, {**self.entries, (label,): mean}, recipe, self.sources)

    def noting(self, note: str) -> "Column":
        """The same values with a remark on each, which its recipe does not record."""
        entries = {key: e._replace(notes=(*e.notes, note)) for key, e in self.entries.items()}
        return replace(self, entries=entries)

    def renewed(self) -> "Column":
        """With the rounds that its sweeps have gained since. Reading the copy is not noted."""
        samples = [sample for source in self.sources for sample in source.samples]
        return from_recipe(self.recipe, samples) if self.sources else self

    def note_read(self) -> None:
        for source in self.sources:
            source.read = True

    def _project(self, key: Key, axes: Iterable[str]) -> Key:
        return tuple(key[self.axes.index(axis)] for axis in axes)

    def __float__(self) -> float:
        if len(self.entries) > 1:
            raise TypeError(f"this column has many values: pick one with at({self.axes[0]}=...)")
        self.note_read()
        return float(next(iter(self.entries.values()), Entry()).value)

    def __repr__(self) -> str:
        shown = replace(self, sources=frozenset())
        return repr(shown.series if self.axes else float(shown))

    def __add__(self, other: ColumnLike) -> "Column":
        return _combine("+", self, as_column(other, self.axes))

    def __sub__(self, other: ColumnLike) -> "Column":
        return _combine("-", self, as_column(other, self.axes))

    def __mul__(self, other: ColumnLike) -> "Column":
        return _combine("*", self, as_column(other, self.axes))

    def __truediv__(self, other: ColumnLike) -> "Column":
        return _combine("/", self, as_column(other, self.axes))

    def __rsub__(self, other: ColumnLike) -> "Column":
        return _combine("-", as_column(other, self.axes), self)

    def __rtruediv__(self, other: ColumnLike) -> "Column":
        return _combine("/", as_column(other, self.axes), self)

    __radd__ = __add__
    __rmul__ = __mul__


def stack(axis: str, columns: Mapping[Any, ColumnLike]) -> Column:
    """Like columns, or single numbers, one under another along a new first axis."""
    parts = [(_plain(label), as_column(column)) for label, column in columns.items()]
    entries = {(label, *key): e for label, part in parts for key, e in part.entries.items()}
    recipe = ["stack", axis, [[label, part.recipe] for label, part in parts]]
    sources = frozenset(source for _, part in parts for source in part.sources)
    return Column((axis, *parts[0][1].axes), entries, recipe, sources)


def as_column(values: ColumnLike, axes: Sequence[str] = ("row",)) -> Column:
    """A column from calculated values. `axes` names an index that has no names of its own."""
    if isinstance(values, Column):
        return values
    if not isinstance(values, pd.Series | Mapping):
        return _given((), [((), values)])
    if isinstance(values, pd.Series) and None not in values.index.names:
        axes = [str(name) for name in values.index.names]
    pairs = [(key if isinstance(key, tuple) else (key,), value) for key, value in values.items()]
    return _given(axes, pairs)


def from_samples(samples: Iterable[Sample], sweep: str, part: str, statistic: str | int) -> Column:
    """Seconds by row and implementation: the "median", the "mean", or the repeat of that number."""
    cells: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.sweep == sweep:
            cells[sample.row, sample.implementation].append(sample)
    axes: tuple[str, ...] = ()
    entries = {}
    for (row, implementation), taken in cells.items():
        labels = parse_row(row)
        axes = tuple(labels)
        entries[*labels.values(), implementation] = _summarize(taken, part, statistic)
    return Column((*axes, IMPLEMENTATION), entries, ["samples", sweep, part, statistic])


def from_recipe(recipe: Recipe, samples: Sequence[Sample]) -> Column:
    """Follow a stored recipe again."""
    match recipe:
        case ["samples", sweep, part, statistic]:
            return from_samples(samples, sweep, part, statistic)
        case ["given", axes, rows]:
            return _given(axes, [(row[:-1], row[-1]) for row in rows])
        case ["at", inner, labels]:
            return from_recipe(inner, samples).at(**labels)
        case ["with_mean", inner, label]:
            return from_recipe(inner, samples).with_mean(label)
        case ["stack", axis, parts]:
            return stack(axis, {label: from_recipe(part, samples) for label, part in parts})
        case [sign, left, right] if sign in _ARITHMETIC:
            return _combine(sign, from_recipe(left, samples), from_recipe(right, samples))
    raise ValueError(f"unknown recipe {recipe!r:.60}")


def sweeps_in(stored: Any) -> set[str]:
    """The sweeps that the recipes anywhere inside `stored` draw on."""
    match stored:
        case ["samples", str(sweep), _, _]:
            return {sweep}
        case dict():
            return sweeps_in(list(stored.values()))
        case list():
            return set().union(*map(sweeps_in, stored))
    return set()


def index_of(axes: Sequence[str], keys: Iterable[Key]) -> "pd.Index[Any]":
    if len(axes) > 1:
        return pd.MultiIndex.from_tuples(list(keys), names=list(axes))
    return pd.Index([key[0] if key else "" for key in keys], name=axes[0] if axes else None)


def _summarize(taken: list[Sample], part: str, statistic: str | int) -> Entry:
    if reasons := [sample.note for sample in taken if sample.seconds is None]:
        return Entry(notes=(reasons[-1],))
    one_repeat = isinstance(statistic, int)
    chosen = [s for s in taken if s.part == part and (not one_repeat or s.repeat == statistic)]
    if not chosen:
        return Entry(notes=("fewer repeats" if part == TOTAL else f"no part named {part}",))
    times = [sample.seconds or 0.0 for sample in chosen]
    notes = dict.fromkeys(note for s in chosen for note in s.note.split(NOTE_SEPARATOR) if note)
    if len(times) > 1:
        notes.pop(TIMED_ONCE, None)
    rounds = {
        s.round: Round(time) if s.cores is None else Round(time, s.workers, s.cores)
        for s, time in zip(chosen, times, strict=True)
        if s.round is not None
    }
    values = counted(rounds.values()) or times
    value = statistics.fmean(times) if statistic == "mean" else statistics.median(values)
    low, high = interval(values) if rounds else (min(times), max(times))
    given = statistics.median([min(r.cores / r.workers, 1) for r in rounds.values()] or [1])
    if rounds and mostly_busy(rounds.values()):
        notes[BUSY] = None
    return Entry(
        value,
        min(low, value),
        max(high, value),
        tuple(notes),
        rounds,
        frozenset([chosen[0][:3]]),
        longest=value,
        on_whole_cores=1 / chosen[0].workers if CROWDED in notes else given,
        at_twice_the_pace=0.5 if chosen[0].workers > 1 else 1.0,
        averaged=statistic == "mean",
    )


def _given(axes: Sequence[str], pairs: Iterable[tuple[Sequence[Any], Any]]) -> Column:
    rows = [[*map(_plain, key), _plain(value)] for key, value in pairs]
    entries = {}
    for *key, value in rows:
        bound = value if isinstance(value, int | float) else math.nan
        entries[tuple(key)] = Entry() if value is None else Entry(value, bound, bound)
    return Column(tuple(axes), entries, ["given", list(axes), rows])


def _plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    if isinstance(value, bool | str):
        return value
    if hasattr(value, "__index__"):
        return int(value)
    if hasattr(value, "item"):
        return _plain(value.item())
    return None if pd.isna(value) or math.isinf(value) else float(value)


def _combine(sign: str, left: Column, right: Column) -> Column:
    """Entry by entry; the column with fewer axes repeats along the other's."""
    wide, narrow = (left, right) if len(left.axes) >= len(right.axes) else (right, left)
    if not set(narrow.axes) <= set(wide.axes):
        raise ValueError(f"columns over {left.axes} and {right.axes} cannot be combined")
    apply, entries = _ARITHMETIC[sign], {}
    for key, entry in wide.entries.items():
        other = narrow.entries.get(wide._project(key, narrow.axes), Entry(notes=("not measured",)))
        a, b = (entry, other) if wide is left else (other, entry)
        if a.empty or b.empty:
            entries[key] = Entry(notes=_notes_of(e for e in (a, b) if e.empty))
        elif isinstance(a.value, str) or isinstance(b.value, str):
            raise TypeError(f"{sign} needs numbers, not {a.value!r:.30} and {b.value!r:.30}")
        else:
            entries[key] = _joined([a, b], apply, is_ratio=sign == "/")
            if a == b and a.cells and sign in "-/":  # As in the first row of a speed-up.
                value = entries[key].value
                entries[key] = entries[key]._replace(low=value, high=value)
    recipe = [sign, left.recipe, right.recipe]
    return Column(wide.axes, entries, recipe, left.sources | right.sources)


def _joined(
    operands: Sequence[Entry], apply: Callable[..., float], *, is_ratio: bool = False
) -> Entry:
    """A function of entries, round by round where they took turns, and else from their extremes."""
    timed = [entry for entry in operands if entry.cells]
    rounds = {}
    for number in set.intersection(*({*e.rounds} for e in timed)) if timed else ():
        value = apply(*(e.rounds[number].value if e.cells else e.value for e in operands))
        poorest = min((e.rounds[number] for e in timed), key=lambda r: (r.workers == 1, r.share))
        if not math.isnan(value):
            rounds[number] = poorest._replace(value=value)
    value = apply(*(entry.value for entry in operands))

    def factor(field: str) -> float:
        changed = (e.value * getattr(e, field) if e.cells else e.value for e in operands)
        return apply(*changed) / value if timed and value else 1.0

    whole, paced = factor("on_whole_cores"), factor("at_twice_the_pace")
    is_speed_up = is_ratio and [(len(e.cells), e.at_twice_the_pace) for e in timed] == _SPEED_UP
    averaged = any(entry.averaged for entry in operands)
    if rounds:
        values = counted(rounds.values())
        if is_ratio and len(timed) == 2 and not averaged:
            value = statistics.median(values)
        bounds = [*interval(values), value]
    else:
        first, *others = operands
        ends = [entry.low for entry in others], [entry.high for entry in others]
        bounds = [apply(end, *rest) for end in (first.low, first.high) for rest in ends]
    cells = frozenset(cell for entry in timed for cell in entry.cells)
    longest = max(entry.longest for entry in operands)
    spread = min(bounds), max(bounds), _notes_of(operands)
    return Entry(value, *spread, rounds, cells, longest, whole, paced, is_speed_up, averaged)


def _notes_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for entry in entries for note in entry.notes))
