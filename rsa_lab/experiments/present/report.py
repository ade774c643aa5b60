"""`rsa-lab report`: which files are written, and where."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.present.drawing import assign_styles
from rsa_lab.experiments.present.exhibits import by_paper
from rsa_lab.experiments.present.latex import write_latex
from rsa_lab.experiments.present.page import page
from rsa_lab.experiments.present.saved import Result, read_results, write_figure, write_table

_LONGEST_NAME = 80


def report(folders: Sequence[Path], root: Path, *, latex: bool) -> list[Path]:
    """A single run also gets its CSV tables and figures written afresh."""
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
        written.append(write_latex(by_paper(runs), target / "latex"))
    return written


def write_report(runs: Mapping[str, Mapping[str, Result]], folder: Path) -> Path:
    write_atomically(folder / "report.html", page(runs))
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


def _restore(result: Result) -> None:
    for table in result.tables.values():
        write_table(result.place, table)
    if result.place.results.parents[1].name != "results":
        return  # A run copied from elsewhere has no figures/ folder to go with it.
    result.place.create()
    styles = assign_styles(result.figures.values())
    for figure in result.figures.values():
        write_figure(result.place, figure, styles)
