"""The timings of one sweep, and the columns that can be drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from rsa_lab.experiments.columns import IMPLEMENTATION, Column, from_samples
from rsa_lab.experiments.samples import TOTAL, Label, Sample

UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True, repr=False)
class Sweep:
    """`sweep["gpu"]` is a column of median seconds. The other methods narrow what it holds."""

    name: str
    implementations: tuple[str, ...]
    samples: Sequence[Sample]
    _part: str = TOTAL
    _statistic: str | int = "median"
    _labels: dict[str, Label] = field(default_factory=dict)

    def at(self, **labels: Label) -> "Sweep":
        """Only the rows with these labels."""
        return replace(self, _labels={**self._labels, **labels})

    def part(self, name: str) -> "Sweep":
        """One of the parts that the calls reported, in place of the whole."""
        return replace(self, _part=name)

    def mean(self) -> "Sweep":
        """The mean of the repeats, in place of their median."""
        return replace(self, _statistic="mean")

    def repeat(self, number: int) -> "Sweep":
        """A single repeat, counted from 0."""
        return replace(self, _statistic=number)

    @property
    def seconds(self) -> Column:
        """All the cells as one column, whose last axis is "implementation"."""
        column = from_samples(self.samples, self.name, self._part, self._statistic)
        return column.at(**self._labels) if self._labels else column

    def __getitem__(self, implementation: str) -> Column:
        if implementation not in self.implementations:
            raise KeyError(f"{implementation!r} is none of {', '.join(self.implementations)}")
        return self.seconds.at(**{IMPLEMENTATION: implementation})

    def columns(self, unit: str = "s") -> dict[str, Column]:
        """A column for each implementation, in "s", "ms", "us" or "ns"."""
        return {name: self[name] * UNITS[unit] for name in self.implementations}

    @property
    def frame(self) -> pd.DataFrame:
        """Seconds, with a column for each implementation and NaN where a cell is empty."""
        return pd.DataFrame({name: self[name].series for name in self.implementations})

    def __repr__(self) -> str:
        return f"{self.name}, in seconds\n{self.frame!r}"
