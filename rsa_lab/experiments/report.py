"""report.html: one run, or several side by side, in a page that needs no other file."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rsa_lab.experiments.claims import VERDICTS
from rsa_lab.experiments.drawing import assign_styles, draw, save_figure
from rsa_lab.experiments.html import TEMPLATES
from rsa_lab.experiments.latex import write_latex
from rsa_lab.experiments.saved import Result, read_results
from rsa_lab.experiments.storage import Json, write_atomically

_LONGEST_NAME = 80


def report(folders: Sequence[Path], root: Path, *, latex: bool) -> list[Path]:
    """`rsa-lab report`. A single run also gets its CSV tables and figures written afresh."""
    runs = {label: read_results(folder) for label, folder in _labelled(folders).items()}
    if len(runs) == 1:
        target = folders[0]
        for result in next(iter(runs.values())).values():
            _restore(result)
    else:
        name = "+".join(runs).replace("/", "-")
        target = root / "results" / (name if len(name) <= _LONGEST_NAME else f"{len(runs)}+runs")
        target.mkdir(parents=True, exist_ok=True)
    written = [write_report(runs, target)]
    if latex:
        written.append(write_latex(_by_paper(runs), target / "latex"))
    return written


def write_report(runs: Mapping[str, Mapping[str, Result]], folder: Path) -> Path:
    papers = [_paper(slug, results, len(runs) > 1) for slug, results in _by_paper(runs).items()]
    machines = _machines(runs)
    page = TEMPLATES.get_template("report.html").render(
        runs=list(runs),
        papers=papers,
        verdicts=VERDICTS,
        machines=machines,
        facts=list(dict.fromkeys(fact for machine in machines.values() for fact in machine)),
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"


def _labelled(folders: Sequence[Path]) -> dict[str, Path]:
    """Each run by its name; where names clash, as `local` will in a class, by more of its path."""
    paths = {
        folder: [part for part in folder.parts[1:-1] if part != "results"] + [folder.name]
        for folder in folders
    }
    for depth in range(1, max(map(len, paths.values())) + 1):
        labels = {"/".join(parts[-depth:]): folder for folder, parts in paths.items()}
        if len(labels) == len(paths):
            return labels
    return {str(folder): folder for folder in paths}


def _by_paper(runs: Mapping[str, Mapping[str, Result]]) -> dict[str, dict[str, Result]]:
    slugs = sorted({slug for results in runs.values() for slug in results})
    return {slug: {run: rs[slug] for run, rs in runs.items() if slug in rs} for slug in slugs}


def _paper(slug: str, results: Mapping[str, Result], several: bool) -> dict[str, Any]:
    """What the template shows of one paper."""
    tables, figures = [], []
    for name in dict.fromkeys(name for result in results.values() for name in result.tables):
        versions = {run: r.tables[name] for run, r in results.items() if name in r.tables}
        first = next(iter(versions.values()))
        tables.append((first.title, first.layout(versions if several else None)))
    for name in dict.fromkeys(name for result in results.values() for name in result.figures):
        versions_of = ((run, r) for run, r in results.items() if name in r.figures)
        figures.append(
            [(run, r.figures[name].caption, _picture(r, name)) for run, r in versions_of]
        )
    return {
        "slug": slug,
        **next(iter(results.values())).record["paper"],
        "results": results,
        "scores": {run: Counter(c.verdict for c in r.claims) for run, r in results.items()},
        "claims": {c.id: c.claim for result in results.values() for c in result.claims},
        "verdicts": {run: {c.id: c for c in result.claims} for run, result in results.items()},
        "tables": tables,
        "figures": figures,
    }


def _picture(result: Result, name: str) -> str:
    """The figure as base64 SVG. One on disk serves unless the samples have changed since."""
    place, path = result.place, result.place.figures / f"{name}.svg"
    edited = result.samples and place.samples.stat().st_mtime > place.record.stat().st_mtime
    if path.exists() and not edited:
        svg = path.read_bytes()
    else:
        svg = draw(result.figures[name], assign_styles(result.figures.values()), ["svg"])["svg"]
    return base64.b64encode(svg).decode()


def _restore(result: Result) -> None:
    for name, table in result.tables.items():
        write_atomically(result.place.results / f"{name}.csv", table.to_csv())
    if result.place.results.parents[1].name != "results":
        return  # A run copied from elsewhere has no figures/ folder to go with it.
    result.place.create()
    styles = assign_styles(result.figures.values())
    for figure in result.figures.values():
        save_figure(figure, styles, result.place.figures)


def _machines(runs: Mapping[str, Mapping[str, Result]]) -> dict[str, Json]:
    """A column for each run, or for each machine of a run that was made on several."""
    columns = {}
    for run, results in runs.items():
        groups: dict[tuple[Any, ...], list[str]] = {}
        for slug, result in results.items():
            facts = {**result.record["machine"], **result.record["code"]}
            facts |= facts.pop("packages")
            groups.setdefault(tuple(facts.items()), []).append(slug)
        for pairs, slugs in groups.items():
            columns[run if len(groups) == 1 else f"{run}: {', '.join(slugs)}"] = dict(pairs)
    return columns
