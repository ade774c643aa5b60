"""report.html: one run, or several side by side, in a page that needs no other file."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rsa_lab.experiments.present.circumstances import machines
from rsa_lab.experiments.present.comparing import Exhibits, by_paper
from rsa_lab.experiments.present.drawing import draw
from rsa_lab.experiments.present.html import TEMPLATES
from rsa_lab.experiments.present.plots import NUMBERED, Figure
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.vocabulary import VOCABULARY, heading
from rsa_lab.experiments.store.claims import KINDS, Claim


class Finding(NamedTuple):
    """A claim as one run judged it. `links` has the words for each anchor of its evidence."""

    claim: Claim
    run: str
    links: dict[str, str]


def page(runs: Mapping[str, Mapping[str, Result]]) -> str:
    papers, computers = sorted(by_paper(runs), key=_judges_nothing), machines(runs)
    labels = " ".join(heading(label) for exhibits in papers for label in _labels(exhibits))
    return TEMPLATES.get_template("report.html").render(
        runs=list(runs),
        papers=list(map(_paper, papers)),
        machines=computers,
        facts=list(dict.fromkeys(fact for machine in computers.values() for fact in machine.facts)),
        vocabulary={term.name: term.meaning for term in VOCABULARY if term.name in labels},
    )


def _judges_nothing(exhibits: Exhibits) -> bool:
    return not any(result.claims for result in exhibits.results.values())


def _labels(exhibits: Exhibits) -> Iterable[str]:
    yield from exhibits.styles
    yield from (name for _, layout in exhibits.tables.values() for name, _ in layout.headings)


def _paper(exhibits: Exhibits) -> dict[str, Any]:
    """What the template shows of one paper."""
    results = exhibits.results
    by_id: dict[str, list[Finding]] = {}
    for run, result in results.items():
        for claim in result.claims:
            by_id.setdefault(claim.id, []).append(_finding(exhibits, run, claim))
    findings: dict[str, list[Finding]] = {kind: [] for kind in KINDS}
    for judged in by_id.values():
        # Format 1 knows no kinds, and calls every claim supporting.
        kinds = (found.claim.kind for found in judged if found.claim.kind != "supporting")
        findings[next(kinds, "supporting")] += judged
    return {
        "exhibits": exhibits,
        "slug": exhibits.slug,
        **{key: exhibits.paper[key] for key in ("title", "citation", "hardware")},
        "terms": {t: m for r in results.values() for t, m in r.record["paper"]["terms"].items()},
        "headlines": [_finding(exhibits, n, r.headline) for n, r in results.items() if r.headline],
        "findings": findings,
        "pictures": {name: _picture(exhibits, f) for name, f in exhibits.figures.items()},
    }


def _finding(exhibits: Exhibits, run: str, claim: Claim) -> Finding:
    result, links = exhibits.results[run], {}
    for name in claim.evidence.split():
        if table := result.tables.get(name):
            links[f"{exhibits.slug}.table.{name}"] = _called("table", name, table.title)
        if (figure := result.figures.get(name)) and figure.panels:
            links[f"{exhibits.slug}.figure.{name}"] = _called("figure", name, figure.caption)
    return Finding(claim, run if exhibits.several else "", links)


def _called(kind: str, name: str, title: str) -> str:
    number = NUMBERED.search(title)
    return number[1] if number else f"{heading(name)} ({kind})"


def _picture(exhibits: Exhibits, figure: Figure) -> str:
    """The figure as base64 SVG. The notebook's own serves while it is true to the samples."""
    if not figure.panels:
        return ""
    result = next(iter(exhibits.results.values()))
    path = result.place.figures / f"{figure.name}.svg"
    current = result.record["format"] > 1 and result.record["status"] != "altered"
    if current and not (exhibits.several or result.stale) and path.exists():
        svg = path.read_bytes()
    else:
        svg = draw(figure, exhibits.styles, ["svg"])["svg"]
    return base64.b64encode(svg).decode()
