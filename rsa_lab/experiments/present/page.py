"""report.html: one run, or several side by side, in a page that needs no other file."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rsa_lab.experiments.present.circumstances import machines
from rsa_lab.experiments.present.drawing import draw
from rsa_lab.experiments.present.exhibits import Exhibits, Judged, by_paper, differing
from rsa_lab.experiments.present.html import TEMPLATES
from rsa_lab.experiments.present.plots import Figure
from rsa_lab.experiments.present.saved import ALTERED, Result
from rsa_lab.experiments.present.vocabulary import VOCABULARY
from rsa_lab.experiments.store.claims import STALE, VERDICTS


class Tally(NamedTuple):
    """How far one run got with the papers' main claims, or with all where none is marked main."""

    noun: str
    total: int
    decided: dict[str, int]
    """How many got each verdict."""
    remedies: dict[str, list[Judged]]
    """The open ones, by what would decide them."""


class Picture(NamedTuple):
    """A figure with its drawings as base64 SVG. Both are empty if it is not drawn."""

    figure: Figure
    wide: str = ""
    narrow: str = ""
    """Its panels one under another, if there are several."""


def page(runs: Mapping[str, Mapping[str, Result]]) -> str:
    papers, computers = sorted(by_paper(runs), key=lambda paper: not paper.claims), machines(runs)
    return TEMPLATES.get_template("report.html").render(
        runs=list(runs),
        papers=papers,
        tallies={run: _tally(papers, run) for run in runs},
        differing=differing(papers),
        pictures={exhibits.slug: _pictures(exhibits) for exhibits in papers},
        machines=computers,
        facts=list(dict.fromkeys(fact for machine in computers.values() for fact in machine.facts)),
        formats={result.record["format"] for rs in runs.values() for result in rs.values()},
        vocabulary={term.name: term.meaning for term in VOCABULARY},
    )


def _tally(papers: Sequence[Exhibits], run: str) -> Tally:
    own = [judged for exhibits in papers for judged in exhibits.claims if judged.run == run]
    main = [judged for judged in own if judged.claim.kind == "main"]
    counted = main or [judged for judged in own if judged.claim.kind == "supporting"]
    counts = Counter(judged.claim.verdict for judged in counted if judged.decided)
    decided = {verdict: counts[verdict] for verdict in VERDICTS if verdict in counts}
    remedies = _remedies([judged for judged in counted if not judged.decided])
    return Tally("main claim" if main else "claim", len(counted), decided, remedies)


def _remedies(undecided: Sequence[Judged]) -> dict[str, list[Judged]]:
    """Remedies that differ only in the notebook that they reproduce become one for them all."""
    alike = defaultdict(list)
    for judged in undecided:
        remedy = judged.claim.remedy or "The reason beside each verdict says what was lacking."
        if judged.claim.verdict == STALE:
            remedy = "Run the notebook again, since what was judged has changed."
        notebook = rf"(?<=`rsa-lab reproduce ){re.escape(judged.slug)}(?=[ `])"
        alike[tuple(re.split(notebook, remedy))].append(judged)
    return {
        " ".join(dict.fromkeys(judged.slug for judged in claims)).join(around): claims
        for around, claims in sorted(alike.items(), key=lambda item: -len(item[1]))
    }


def _pictures(exhibits: Exhibits) -> dict[str, list[Picture]]:
    return {
        name: [_picture(exhibits, figure) for figure in figures]
        for name, figures in exhibits.figures.items()
    }


def _picture(exhibits: Exhibits, figure: Figure) -> Picture:
    """The notebook's own drawing serves while it is true to the samples."""
    if not figure.panels:
        return Picture(figure)

    def drawn(**how: Any) -> bytes:
        return draw(figure, exhibits.styles, ["svg"], **how)["svg"]

    result = next(iter(exhibits.results.values()))
    path = result.place.figures / f"{figure.name}.svg"
    current = result.record["format"] > 2 and result.record["status"] != ALTERED
    kept = current and not (exhibits.several or result.stale) and path.exists()
    wide = path.read_bytes() if kept else drawn()
    narrow = drawn(narrow=True) if len(figure.panels) > 1 else b""
    return Picture(figure, *(base64.b64encode(svg).decode() for svg in (wide, narrow)))
