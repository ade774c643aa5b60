"""Which timings a table, a figure or a verdict may have come from."""

from collections.abc import Iterator, Mapping
from typing import Any

from rsa_lab.experiments.measure.columns import Column, Source
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.present.tables import Table


class StaleInput(RuntimeError):
    """A result was to be made from timings or parameters that have been replaced."""


def leaves(evidence: Any) -> Iterator[Any]:
    """The timings behind its columns, and its plain values: all that no timing accounts for."""
    if isinstance(evidence, Column):
        yield from evidence.sources
        # Beside timings, a whole number is a unit or a label.
        yield from (x for x in _given(evidence.recipe) if not evidence.sources or x % 1)
    elif isinstance(evidence, Sweep):
        yield evidence.source
    elif isinstance(evidence, Table | Mapping | list | tuple):
        inner = evidence.columns if isinstance(evidence, Table) else evidence
        for part in inner.values() if isinstance(inner, Mapping) else inner:
            yield from leaves(part)
    else:
        yield evidence


class Origins:
    """A plain value may hold any timing that has been read out of its columns, as by `float`."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._read: dict[str, Source] = {}
        self._just_read: set[str] = set()  # Since a sweep was last timed.
        self._last: dict[object, tuple[Any, set[str]]] = {}

    def timed(self, source: Source) -> None:
        self.collect()
        self._sources.append(source)
        self._just_read.clear()

    def collect(self, *, discard: bool = False) -> None:
        for source in self._sources:
            if source.read and not discard:
                self._read[source.sweep] = source
                self._just_read.add(source.sweep)
            source.read = False

    def of(
        self, name: object, result: Any, found: list[Any], current: Mapping[str, Source]
    ) -> tuple[set[str], str]:
        """The sweeps behind a result with these leaves, and why it is stale already, if it is."""
        self.collect()
        plain = [leaf for leaf in found if type(leaf) is not Source]
        # Made again, it still stands above any sweep that came after it, unless it has changed.
        last, doubts = self._last.get(name, (result, {*self._read}))
        doubts = doubts if last == result else doubts | self._just_read
        self._last[name] = result, doubts
        sweeps = {leaf.sweep for leaf in found if type(leaf) is Source} | (
            doubts if plain else set()
        )
        measured = not all(isinstance(x, int | str | None) for x in plain)
        gone = [s for s in sorted(doubts) if measured and self._read[s] is not current.get(s)]
        return sweeps, f"it may hold values of {gone[0]}'s earlier timings" if gone else ""


def _given(recipe: Any) -> Iterator[Any]:
    match recipe:
        case ["given", list(), list(rows)]:
            yield from (row[-1] for row in rows if isinstance(row[-1], int | float))
        case list():
            for part in recipe:
                yield from _given(part)
