"""A table as readers see it: published beside measured, in blocks that fit a page."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from rsa_lab.experiments.measure.columns import Column, Entry, sweeps_in
from rsa_lab.experiments.present.vocabulary import heading

Labels = tuple[int | float | str, ...]
"""A row's labels as values, so that a printed 1.0 meets a measured 1."""
_LONG_TEXT = 24
"""A text of more characters may be broken over lines."""
_INTERVALS = (
    "Two percentages reach down and up to the ends of a 95% interval, "
    "or with fewer than 8 rounds to the least and the greatest value."
)
_RANGES = "± is half the range of the repeats."


class Subcolumn(NamedTuple):
    """One set of values under a column's name: one run's, or a ratio between runs."""

    column: Column
    name: str = ""
    """Left out for a run on its own."""
    has_intervals: bool = True
    """Formats 1 and 2 have the range of the repeats instead."""

    @property
    def heading(self) -> str:
        return self.name or ("measured" if sweeps_in(self.column.recipe) else "computed")

    @property
    def empty(self) -> bool:
        return all(entry.empty for entry in self.column.entries.values())


class Shown(NamedTuple):
    """One entry as a reader sees it."""

    text: str
    spread: str = ""
    marks: str = ""
    published: bool = False

    @property
    def long(self) -> bool:
        return len(self.text) > _LONG_TEXT


class Layout(NamedTuple):
    """A table ready for HTML or LaTeX: each column's name and sources, the rows, the footnotes."""

    axes: tuple[str, ...]
    headings: list[tuple[str, list[str]]]
    rows: list[tuple[tuple[str, ...], list[Shown]]]
    footnotes: dict[str, str]
    """By their marks. The one with no mark is about the whole table."""
    legend: tuple[str, ...]
    """How to read the percentages."""

    def blocks(self, characters: int, *, wrapped: bool = True) -> list["Layout"]:
        """The columns in as few even blocks as are no wider than that, each with the rows' labels.

        `wrapped` says whether headings and long texts may be broken over lines.
        """

        def width(title: str, texts: Iterable[str] = ()) -> int:
            words = title.split() if wrapped else [title]
            lengths = (min(len(text), _LONG_TEXT if wrapped else 2 * _LONG_TEXT) for text in texts)
            return 2 + max([*map(len, words), *lengths], default=0)

        starts = [0, *accumulate(len(sources) for _, sources in self.headings)]
        widths = []
        for (name, sources), start in zip(self.headings, starts, strict=False):
            under = (
                width(source, (" ".join(row[at][:3]).strip() for _, row in self.rows))
                for at, source in enumerate(sources, start)
            )
            widths.append(max(width(heading(name)), sum(under)))
        room = characters - sum(
            width(heading(axis), (labels[at] for labels, _ in self.rows))
            for at, axis in enumerate(self.axes)
        )
        while room > 0 and len(_cuts(widths, room - 1)) == len(_cuts(widths, room)):
            room -= 1
        blocks = []
        for first, stop in _cuts(widths, room):
            rows = ((labels, row[starts[first] : starts[stop]]) for labels, row in self.rows)
            filled = [(labels, row) for labels, row in rows if any(s.text or s.marks for s in row)]
            blocks.append(self._replace(headings=self.headings[first:stop], rows=filled))
        return blocks


def lay_out(
    axes: Sequence[str],
    printed: str,
    columns: Mapping[str, Sequence[Subcolumn]],
    remarks: Iterable[str] = (),
) -> Layout:
    """Each column's published values, then its sources. One with no values becomes a remark."""
    reader = csv.DictReader(io.StringIO(printed))
    published = {_labels(row.get(axis, "") for axis in axes): row for row in reader}
    header = reader.fieldnames or ()
    texts = {labels: tuple(row.get(a, "") for a in axes) for labels, row in published.items()}
    by_run: dict[str, dict[str, Column]] = defaultdict(dict)
    for name, sources in columns.items():
        for source in sources:
            by_run[source.name][name] = source.column
            for key in source.column.entries:
                texts.setdefault(_labels(key), tuple(map(str, key)))
    order = _in_order(list(texts), len(published))
    common = {run: common_notes(its_columns) for run, its_columns in by_run.items()}
    marks: dict[str, str] = {}
    legend: dict[str, None] = {}

    def show(source: Subcolumn) -> list[Shown]:
        entries, shown = {_labels(key): e for key, e in source.column.entries.items()}, []
        for entry in (entries.get(labels, Entry()) for labels in order):
            notes = (note for note in entry.notes if note not in common[source.name])
            letters = ",".join(marks.setdefault(note, _letters(len(marks))) for note in notes)
            shown.append(Shown(as_text(entry, 3), _spread(entry, source), letters))
        if any(each.spread for each in shown):
            legend[_INTERVALS if source.has_intervals else _RANGES] = None
        return shown

    headings, values = [], []
    for name in dict.fromkeys([*header, *columns]):
        under = [(s.heading, show(s)) for s in columns.get(name, ()) if not s.empty]
        if published and name in header:
            theirs = [Shown(published.get(row, {}).get(name, ""), published=True) for row in order]
            under.insert(0, ("published", theirs))
        if under and name not in axes:
            headings.append((name, [source for source, _ in under]))
            values += [shown for _, shown in under]
    footnotes = {letter: note for note, letter in marks.items()}
    runs_with: dict[str, list[str]] = defaultdict(list)
    for run, notes in common.items():
        runs_with["; ".join(sorted(notes))] += [run] if run else []
    throughout = (
        f"All timings{' in ' * bool(runs)}{' and '.join(runs)}: {notes}"
        for notes, runs in runs_with.items()
        if notes
    )
    if general := ". ".join([*_not_measured(columns), *throughout, *remarks]):
        footnotes[""] = general
    rows = [(texts[labels], [column[at] for column in values]) for at, labels in enumerate(order)]
    return Layout(tuple(axes), headings, rows, footnotes, tuple(legend))


def common_notes(columns: Mapping[str, Column]) -> set[str]:
    """The notes that every timing has."""
    timed = (column for column in columns.values() if sweeps_in(column.recipe))
    notes = [set(e.notes) for column in timed for e in column.entries.values() if not e.empty]
    return set.intersection(*notes) if notes else set()


def parse(text: str) -> int | float | str:
    try:
        return int(text) if text.isdecimal() else float(text or "nan")
    except ValueError:
        return text


def as_text(entry: Entry, digits: int) -> str:
    """A float to `digits` significant digits, never dropping any before the point."""
    if entry.empty:
        return ""
    if not isinstance(entry.value, float):
        return str(entry.value)
    whole = 10 ** (digits - 1) <= abs(entry.value) < 1e15
    return f"{entry.value:.0f}" if whole else f"{entry.value:.{digits}g}"


def _not_measured(columns: Mapping[str, Sequence[Subcolumn]]) -> list[str]:
    """The columns with no values, in a sentence for each run and reason."""
    missing = defaultdict(list)
    for name, sources in columns.items():
        for source in (source for source in sources if source.empty):
            reasons = dict.fromkeys(e.notes[0] for e in source.column.entries.values() if e.notes)
            missing[source.name, "; ".join(reasons)].append(heading(name))
    return [
        f"Not measured{run and f' in {run}'}{why and f' ({why})'}: {', '.join(names)}"
        for (run, why), names in missing.items()
    ]


def _cuts(widths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """Where each block starts and stops, if each takes as many columns as it has room for."""
    starts, used = [], math.inf
    for at, width in enumerate(widths):
        if (used := used + width) > room:
            starts.append(at)
            used = width
    return list(pairwise([*starts, len(widths)]))


def _labels(key: Iterable[object]) -> Labels:
    pairs = ((text, parse(text)) for text in map(str, key))
    return tuple(t if isinstance(v, float) and math.isnan(v) else v for t, v in pairs)


def _in_order(rows: list[Labels], printed: int) -> list[Labels]:
    """Numbers ascending, then words as they come; unless the paper's rows have another order."""
    words: dict[int, dict[str, int]] = defaultdict(dict)
    ranks = {
        row: [
            (1, words[axis].setdefault(x, len(words[axis]))) if isinstance(x, str) else (0, x)
            for axis, x in enumerate(row)
        ]
        for row in rows
    }
    ascending = sorted(rows[:printed], key=ranks.__getitem__) == rows[:printed]
    return sorted(rows, key=ranks.__getitem__) if ascending else rows


def _letters(number: int) -> str:
    """a to z, then a2 to z2, and so on."""
    round_, letter = divmod(number, len(ascii_lowercase))
    return ascii_lowercase[letter] + (str(round_ + 1) if round_ else "")


def _spread(entry: Entry, source: Subcolumn) -> str:
    """How far the interval reaches to each side, or half the range, as shares of the value."""
    if entry.empty or not entry.high > entry.low or not entry.value:
        return ""
    down, up = ((end - entry.value) / abs(entry.value) for end in (entry.low, entry.high))
    if not source.has_intervals:
        return f"±{(up - down) / 2:.0%}"
    return f"{down or -0.0:+.0%} {up:+.0%}".replace("-", "−")
