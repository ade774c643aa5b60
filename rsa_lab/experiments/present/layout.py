"""A table as readers see it: published beside measured, or beside several runs and their ratios."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from rsa_lab.experiments.measure.columns import Column, Entry, sweeps_in

Labels = tuple[int | float | str, ...]
"""A row's labels as values, so that a printed 1.0 meets a measured 1."""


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


def lay_out(axes: Sequence[str], printed: str, runs: Mapping[str, Mapping[str, Column]]) -> Layout:
    """`runs` has each run's columns; a run on its own is named ""."""
    reader = csv.DictReader(io.StringIO(printed))
    published = {_labels(row.get(axis, "") for axis in axes): row for row in reader}
    header = reader.fieldnames or ()
    texts = {labels: tuple(row.get(a, "") for a in axes) for labels, row in published.items()}
    for columns in runs.values():
        for key in (key for column in columns.values() for key in column.entries):
            texts.setdefault(_labels(key), tuple(map(str, key)))
    order = _in_order(list(texts), len(published))
    common = set.intersection(*map(common_notes, runs.values()))
    marks: dict[str, str] = {}

    def show(entry: Entry) -> Shown:
        notes = (note for note in entry.notes if note not in common)
        letters = [marks.setdefault(note, _letters(len(marks))) for note in notes]
        return Shown(as_text(entry, 3), _spread(entry), ",".join(letters))

    headings, cells = [], []
    for name in dict.fromkeys([*header, *(name for columns in runs.values() for name in columns)]):
        if name in axes:
            continue
        ours = _sources({run: columns.get(name) for run, columns in runs.items()}, order)
        sources = {source: list(map(show, entries)) for source, entries in ours.items()}
        theirs = [Shown(published.get(row, {}).get(name, ""), published=True) for row in order]
        beside = bool(published) and name in header
        headings.append((name, ["published"] * beside + list(sources)))
        cells += [theirs] * beside + list(sources.values())
    footnotes = {letter: note for note, letter in marks.items()}
    if common:
        footnotes[""] = "All timings: " + "; ".join(sorted(common))
    rows = [(texts[labels], [column[at] for column in cells]) for at, labels in enumerate(order)]
    return Layout(tuple(axes), headings, rows, footnotes)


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


def _sources(versions: Mapping[str, Column | None], order: list[Labels]) -> dict[str, list[Entry]]:
    """One column in each run; then, if it was timed, each later run's ratio to the first."""
    timed = [run for run, column in versions.items() if column and sweeps_in(column.recipe)]
    absent = Entry(notes=("not in this run",))
    sources = {}
    for run, column in versions.items():
        entries = {_labels(key): entry for key, entry in column.entries.items()} if column else {}
        source = run or ("measured" if timed else "computed")
        sources[source] = [entries.get(labels, absent) for labels in order]
    for run in timed[1:]:
        sources[f"{run} ÷ {timed[0]}"] = list(map(_ratio, sources[run], sources[timed[0]]))
    return sources


def _ratio(above: Entry, below: Entry) -> Entry:
    if not (above.low > 0 and below.low > 0):  # Also for an empty cell or a text: theirs is NaN.
        return Entry()
    return Entry(above.value / below.value, above.low / below.high, above.high / below.low)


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


def _spread(entry: Entry) -> str:
    """Half the range of the repeats, as a share of the value."""
    if entry.empty or not entry.high > entry.low or not entry.value:
        return ""
    return f"±{(entry.high - entry.low) / 2 / abs(entry.value):.0%}"
