"""A notebook's tables, figures and claims, kept the same on screen and on disk."""

import base64
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.saved import Result, write_figure, write_table
from rsa_lab.experiments.present.stale import marked_stale
from rsa_lab.experiments.store.claims import write_claims
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.places import Place
from rsa_lab.experiments.store.records import SECTIONS
from rsa_lab.experiments.store.samples import Sample
from rsa_lab.experiments.store.seals import write_record

_KEYS = ("sweeps", "replaced", "stale")


@dataclass(eq=False)
class Held:
    section: str
    name: str
    finding: Any
    sweeps: Collection[str]
    replaced: str = ""
    """Why it is stale until it is made again, whatever else is put back."""
    stale: str = ""
    shown: str | None = None
    """The mark that its files and its display have; None if they are to be made afresh."""
    displayed: bool = False
    display_id: str = field(default_factory=lambda: secrets.token_hex(8))


class Findings:
    """Writes the record, and the files of each finding. `place` is None once they are another's."""

    def __init__(self, place: Place, record: Json, earlier: Result | None) -> None:
        self.place: Place | None = place
        self._record, self._styles = record, dict[str, int]()
        self.held: dict[tuple[str, str], Held] = {}
        self._superseded: list[Held] = []  # Another cell's output may still show one.
        for section, name, finding in earlier.findings if earlier else ():
            sweeps, replaced, stale = (record[key].get(section, {}).get(name, "") for key in _KEYS)
            held = Held(section, name, finding, sweeps, replaced, stale, stale, True)
            self.held[section, name] = held

    def of(self, section: str) -> list[Held]:
        return [held for held in self.held.values() if held.section == section]

    def add(self, new: Held) -> None:
        """In place of any other of its name. The next refresh saves and shows it."""
        self._superseded += filter(None, [self.held.get((new.section, new.name))])
        self.held[new.section, new.name] = new

    def outdate(self, sweep: str) -> None:
        for held in (*self.held.values(), *self._superseded):
            if sweep in held.sweeps:
                held.replaced = held.replaced or f"the timings of {sweep} have been replaced"

    def rebuild(self, sweeps: set[str], samples: Sequence[Sample]) -> None:
        """Follow the recipes again, after more rounds of these sweeps."""
        for held in (*self.of("tables"), *self.of("figures")):
            if sweeps & {*held.sweeps} and not held.replaced:
                held.finding = held.finding.from_json(held.name, held.finding.to_json(), samples)
                held.shown = None

    def refresh(self, why_stale: Callable[[Collection[str]], str]) -> None:
        """Mark and unmark, the record first. If drawing is cut short, the next call ends it."""
        everything = [*self.held.values(), *self._superseded]
        for held in everything:
            held.stale = why_stale(sorted(held.sweeps)) or held.replaced
        self._restyle()
        if waiting := [held for held in everything if held.shown != held.stale]:
            self.save()
            for held in waiting:
                self._publish(held)

    def save(self) -> None:
        """Write claims.csv and the record."""
        record = self._record
        record |= {key: {section: {} for section in SECTIONS} for key in _KEYS}
        record |= {key: {h.name: h.finding.to_json() for h in self.of(key)} for key in SECTIONS[:2]}
        for (section, name), held in self.held.items():
            for key, value in zip(
                _KEYS, (sorted(held.sweeps), held.replaced, held.stale), strict=True
            ):
                record[key][section] |= {name: value} if value else {}
        if self.place:
            try:
                if claims := [marked_stale(h.finding, h.stale) for h in self.of("claims")]:
                    write_claims(self.place.claims, claims)
            finally:
                write_record(self.place, record)

    def _restyle(self) -> None:
        """A new neighbour can make a label change colour in the other figures."""
        if figures := self.of("figures"):
            from rsa_lab.experiments.present.drawing import assign_styles  # Loads matplotlib.

            before, self._styles = self._styles, assign_styles(held.finding for held in figures)
            restyled = {label for label in before if before[label] != self._styles.get(label)}
            for held in figures:
                held.shown = None if restyled & {*held.finding.labels} else held.shown

    def _publish(self, held: Held) -> None:
        finding, update = marked_stale(held.finding, held.stale), held.displayed
        place = self.place if self.held[held.section, held.name] is held else None
        if held.section == "tables":
            if place:
                write_table(place, finding)
            shown: Any = {"text/html": finding.to_html(), "text/plain": repr(finding)}
        elif held.section == "figures":
            png, shown = write_figure(place, finding, self._styles) if place else b"", finding.text
            picture = {"image/png": base64.b64encode(png).decode()} if png else {}
            show({"text/plain": ""} | picture, f"{held.display_id}-picture", update=update)
        else:
            html = render("claims", claims=[finding])
            shown = {"text/html": html, "text/plain": f"{finding.id}: {finding.verdict}"}
        show(shown, held.display_id, update=update)
        held.shown, held.displayed = held.stale, True


def show(what: str | dict[str, str], display_id: str, *, update: bool = False) -> None:
    """Display a sentence, or content by its media type."""
    if isinstance(what, str):
        what = {"text/html": render("caption", text=what), "text/plain": what}
    if get_ipython():
        display(what, raw=True, display_id=display_id, update=update)  # type: ignore[no-untyped-call]
    elif what["text/plain"] and not update:
        print(what["text/plain"])
