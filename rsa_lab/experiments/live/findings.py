"""A notebook's tables, figures and claims, kept true to their origins on screen and on disk."""

import base64
import secrets
from dataclasses import dataclass, field
from typing import Any

from IPython.display import display

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.live.origins import PARAMETERS, Origin, Origins, Source, describe
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.stale import marked_stale
from rsa_lab.experiments.store.claims import write_claims
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.places import Place
from rsa_lab.experiments.store.records import SECTIONS
from rsa_lab.experiments.store.seals import write_record


@dataclass(eq=False)
class _Held:
    section: str
    name: str
    finding: Any
    origin: Origin
    stale_for_good: str = ""
    """The reason, if it was stale when an earlier kernel left it."""
    stale: str = ""
    published: str | None = ""
    """The value of `stale` that its files and its display show."""
    display_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def marked(self) -> Any:
        return marked_stale(self.finding, self.stale)


class Findings:
    """Writes the record, and the files of each finding."""

    def __init__(self, place: Place, record: Json, origins: Origins) -> None:
        self._place, self._record, self._origins = place, record, origins
        self._held: dict[tuple[str, str], _Held] = {}
        self._replaced: list[_Held] = []
        """Earlier versions, which another cell's output may still show."""
        self._styles: dict[str, int] = {}
        self.on_disk = True
        """Cleared once the folder belongs to a newer run."""

    def source(self, sweep: str) -> Source:
        return Source(str(self._place.results), sweep)

    def take_over(self, result: Result) -> None:
        """Go on from what an earlier kernel left. Only its sweeps and parameters are known."""
        parameters = {Source(PARAMETERS, name) for name in ("profile", *self._record["parameters"])}
        set_up = self._origins.of(parameters & self._origins.stamps.keys())
        claims = {claim.id: claim for claim in result.claims}
        sections: list[dict[str, Any]] = [result.tables, result.figures, claims]
        for section, findings in zip(SECTIONS, sections, strict=True):
            for name, finding in findings.items():
                sweeps = map(self.source, result.record["sweeps"].get(section, {}).get(name, []))
                origin = set_up.union((s, self._origins.stamps.get(s, "lost")) for s in sweeps)
                why = result.record["stale"].get(section, {}).get(name, "")
                self._held[section, name] = _Held(section, name, finding, origin, why, why, why)

    def add(self, section: str, name: str, finding: Any, origin: Origin) -> None:
        """Save and show a finding, in place of any other of its name."""
        if earlier := self._held.get((section, name)):
            self._replaced.append(earlier)
        held = self._held[section, name] = _Held(section, name, finding, origin, published=None)
        self.save()
        if section == "figures":
            self._restyle(held)
        self._publish(held, update=False)

    def refresh(self) -> None:
        """Mark what has gone stale, and unmark what is current again.

        The record comes first, being quick. If drawing is interrupted, the next call finishes it.
        """
        everything = [*self._held.values(), *self._replaced]
        for held in everything:
            changed = self._origins.changed(held.origin)
            why = describe(changed) if changed else "" if self.on_disk else "the set-up has changed"
            held.stale = held.stale_for_good or (why and (held.stale or why))
        if waiting := [held for held in everything if held.stale != held.published]:
            self.save()
            for held in waiting:
                self._publish(held, update=True)

    def changes(self) -> set[Source]:
        """The sources whose change the next refresh will mark."""
        fresh = (held for held in self._held.values() if not held.stale)
        return {source for held in fresh for source in self._origins.changed(held.origin)}

    def save(self) -> None:
        """Write claims.csv and the record."""
        if not self.on_disk:
            return
        record, scope = self._record, self.source("").scope
        record |= {"tables": {}, "figures": {}}
        record |= {key: {section: {} for section in SECTIONS} for key in ("sweeps", "stale")}
        for (section, name), held in self._held.items():
            if section != "claims":
                record[section][name] = held.finding.to_json()
            if sweeps := sorted(source.name for source, _ in held.origin if source.scope == scope):
                record["sweeps"][section][name] = sweeps
            if held.stale:
                record["stale"][section][name] = held.stale
        try:
            if claims := self._of("claims"):
                write_claims(self._place.claims, [held.marked for held in claims])
        finally:
            write_record(self._place, record)

    def _of(self, section: str) -> list[_Held]:
        return [held for held in self._held.values() if held.section == section]

    def _restyle(self, new: _Held) -> None:
        """A new neighbour can make a label change colour in the other figures."""
        from rsa_lab.experiments.present.drawing import assign_styles  # Loads matplotlib.

        figures = self._of("figures")
        before, self._styles = self._styles, assign_styles(held.finding for held in figures)
        restyled = {label for label in before if before[label] != self._styles.get(label)}
        for held in figures:
            if held is not new and restyled.intersection(held.finding.labels):
                self._publish(held, update=True)

    def _publish(self, held: _Held, *, update: bool) -> None:
        finding = held.marked
        has_files = self.on_disk and self._held[held.section, held.name] is held
        if held.section == "tables":
            if has_files:
                write_atomically(self._place.results / f"{held.name}.csv", finding.to_csv())
            shown = {"text/html": finding.to_html(), "text/plain": repr(finding)}
        elif held.section == "figures":
            text = finding.text
            png = self._draw(held) if has_files else b""
            if not update or png or held.stale:
                picture = {"image/png": base64.b64encode(png).decode()} if png else {}
                _show({"text/plain": ""} | picture, f"{held.display_id}-picture", update)
            shown = {"text/html": render("caption", text=text), "text/plain": text}
        else:
            html = render("claims", claims=[finding])
            shown = {"text/html": html, "text/plain": f"{finding.id}: {finding.verdict}"}
        _show(shown, held.display_id, update)
        held.published = held.stale

    def _draw(self, held: _Held) -> bytes:
        from rsa_lab.experiments.present.drawing import assign_styles, save_figure

        self._styles = self._styles or assign_styles(each.finding for each in self._of("figures"))
        return save_figure(held.marked, self._styles, self._place.figures)


def _show(by_media_type: dict[str, str], display_id: str, update: bool) -> None:
    display(by_media_type, raw=True, display_id=display_id, update=update)  # type: ignore[no-untyped-call]
