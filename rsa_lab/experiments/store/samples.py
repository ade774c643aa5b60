"""samples.csv: every raw timing, appended as it is taken."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.store.csv_files import as_csv, read_csv

Label = int | float | str
TOTAL = "total"
NOTE_SEPARATOR = " | "


class Sample(NamedTuple):
    """One timing of one cell, or of a part of it. With no seconds, `note` says why."""

    sweep: str
    row: str
    implementation: str
    repeat: int = 0
    part: str = TOTAL
    seconds: float | None = None
    calls: int = 0
    """How many calls ran inside the timer; `seconds` is the time of one."""
    note: str = ""
    round: int | None = None
    """Cells that took turns share this number. Formats 1 and 2 end with the note."""
    workers: int = 1
    cores: float | None = None
    """How many cores' worth the control job got just before, on as many threads as `workers`."""

    @property
    def name(self) -> str:
        return f"{self.implementation} in sweep {self.sweep!r} at {self.row}"


def format_row(row: Mapping[str, Label]) -> str:
    """{"key_bits": 1024, "messages": 50} as "key_bits=1024;messages=50"."""
    text = ";".join(f"{axis}={label}" for axis, label in row.items())
    if "\n" in text or parse_row(text) != row:
        raise ValueError(f"a row's labels must be numbers, or words with no ';': {dict(row)}")
    return text


def parse_row(text: str) -> dict[str, Label]:
    pairs = (pair.partition("=") for pair in text.split(";") if pair)
    return {axis: _parse_label(label) for axis, _, label in pairs}


def _parse_label(text: str) -> Label:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def read_samples(path: Path) -> list[Sample]:
    """The samples in a file. A last line cut short by a kill or a full disk is left out."""
    if not path.exists():
        return []
    header, *rows = read_csv(path, path.read_bytes().rpartition(b"\n")[0]) or [[*Sample._fields]]
    if tuple(header) not in (Sample._fields, Sample._fields[:8]):
        raise ValueError(f"{path} is damaged: its columns are not {', '.join(Sample._fields)}")
    try:
        return [_sample(*row) for row in rows]
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _sample(sweep: str, row: str, implementation: str, *texts: str) -> Sample:
    repeat, part, seconds, calls, note, *rest = texts
    round, workers, cores = rest or ("", "1", "")
    timing = int(repeat), part, _number(seconds), int(calls), note
    turn = int(round) if round else None, int(workers), _number(cores)
    return Sample(sweep, row, implementation, *timing, *turn)


def _number(text: str) -> float | None:
    if text and not math.isfinite(float(text)):
        raise ValueError(f"{text} is not a time")
    return float(text) if text else None


class SampleLog:
    """Samples as they are taken: in memory, and in a file if one is given."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._by_sweep: dict[str, list[Sample]] = defaultdict(list)
        self._keep(read_samples(path) if path else [])

    def add(self, samples: list[Sample]) -> None:
        if self.path:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(as_csv(samples))
        self._hold(samples)

    def replace(self, sweep: str, samples: Iterable[Sample]) -> None:
        self._by_sweep.pop(sweep, None)
        self._keep([*(sample for sample in self.samples if sample.sweep != sweep), *samples])

    def drop_unfinished(self) -> None:
        """Keep only whole timings, so that empty cells are tried again.

        The total of a timing is written after its parts, so it vouches for them.
        """
        whole = {s[:4] for s in self.samples if s.part == TOTAL and s.seconds is not None}
        self._keep([sample for sample in self.samples if sample[:4] in whole])

    def of(self, sweep: str) -> list[Sample]:
        """A list that gains the sweep's later samples too, until they are replaced."""
        return self._by_sweep[sweep]

    def totals(self, cell: Sample) -> list[Sample]:
        """The timings so far of the cell that `cell` names."""
        return self._totals[cell[:3]]

    def _keep(self, samples: list[Sample]) -> None:
        if self.path:
            write_atomically(self.path, as_csv([Sample._fields, *samples]))
        self.samples: list[Sample] = []
        self._totals: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
        for held in self._by_sweep.values():
            held.clear()
        self._hold(samples)

    def _hold(self, samples: list[Sample]) -> None:
        self.samples += samples
        for sample in samples:
            self._by_sweep[sample.sweep].append(sample)
            if sample.part == TOTAL:
                self._totals[sample[:3]].append(sample)
