"""One paper's tables and figures, from one run or from several side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rsa_lab.experiments.present.drawing import assign_styles
from rsa_lab.experiments.present.layout import Layout, lay_out
from rsa_lab.experiments.present.plots import Figure, Lines, Plot
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.style import for_run
from rsa_lab.experiments.present.vocabulary import spelled


@dataclass(frozen=True)
class Exhibits:
    """`results` has the paper's result in each run that holds it; `several` names the runs."""

    slug: str
    results: Mapping[str, Result]
    several: bool

    @property
    def paper(self) -> Any:
        return next(iter(self.results.values())).record["paper"]

    @cached_property
    def tables(self) -> dict[str, tuple[str, Layout]]:
        """Each table's title and layout."""
        tables = {}
        for name, versions in self._versions("tables").items():
            columns = {run if self.several else "": t.columns for run, t in versions.items()}
            # A run at other parameters than the paper's holds only the published header.
            printed = min((t.printed for t in versions.values()), key=len)
            layout = lay_out(next(iter(versions.values())).axes, printed, columns)
            tables[name] = self._joined({run: t.title for run, t in versions.items()}), layout
        return tables

    @cached_property
    def figures(self) -> dict[str, Figure]:
        if not self.several:
            return next(iter(self.results.values())).figures
        return {
            name: Figure(
                name, self._joined({run: f.caption for run, f in versions.items()}), _over(versions)
            )
            for name, versions in self._versions("figures").items()
        }

    @cached_property
    def styles(self) -> dict[str, int]:
        """A label keeps its colour in every run, and each run has its own tint and marker."""
        styles = assign_styles(f for r in self.results.values() for f in r.figures.values())
        return styles | {
            _in_run(label, run): for_run(style, number)
            for number, run in enumerate(self.results if self.several else ())
            for label, style in styles.items()
        }

    @property
    def caution(self) -> str:
        """That the runs did not do the same work, if their parameters say so."""
        settings = [result.record["parameters"] for result in self.results.values()]
        names = dict.fromkeys(name for setting in settings for name in setting)
        unlike = [n for n in names if any(s.get(n) != settings[0].get(n) for s in settings)]
        if not unlike:
            return ""
        return f"The runs differ in {', '.join(unlike)}, so a ratio may compare unlike work."

    def _versions(self, kind: str) -> dict[str, dict[str, Any]]:
        versions: dict[str, dict[str, Any]] = {}
        for run, result in self.results.items():
            for name, exhibit in getattr(result, kind).items():
                versions.setdefault(name, {})[run] = exhibit
        return versions

    @staticmethod
    def _joined(texts: Mapping[str, str]) -> str:
        """The first run's title or caption, and any other's that says something else."""
        first = next(iter(texts.values()))
        return first + "".join(f" (In {run}: {t})" for run, t in texts.items() if t != first)


def by_paper(runs: Mapping[str, Mapping[str, Result]]) -> list[Exhibits]:
    slugs = sorted({slug for results in runs.values() for slug in results})
    return [
        Exhibits(slug, {run: rs[slug] for run, rs in runs.items() if slug in rs}, len(runs) > 1)
        for slug in slugs
    ]


def _over(versions: Mapping[str, Figure]) -> list[Plot]:
    """Like panels drawn over one another. Stacked bars cannot be, and stand in a panel each."""
    alike: dict[tuple[Any, ...], dict[str, Plot]] = {}
    for run, figure in versions.items():
        for number, plot in enumerate(figure.plots):
            title = _in_run(plot.title, run) if plot.kind == "stacked" else plot.title
            key = number, title, plot.x, plot.y, plot.log, plot.kind
            alike.setdefault(key, {})[run] = replace(plot, title=title)
    return [_merged(alike[key]) for key in sorted(alike, key=lambda key: key[0])]


def _merged(plots: Mapping[str, Plot]) -> Plot:
    first, *others = plots.values()
    if first.kind == "stacked":
        return first
    return replace(
        first,
        measured=_by_label({run: plot.measured for run, plot in plots.items()}),
        projected=_by_label({run: plot.projected for run, plot in plots.items()}),
        published={
            label: line
            for label, line in first.published.items()
            if all(label in other.published for other in others)
        },
        ideal={label: line for plot in plots.values() for label, line in plot.ideal.items()},
        crowded=all(plot.crowded for plot in plots.values()),
    )


def _by_label(runs: Mapping[str, Lines]) -> Lines:
    """Each label's lines next to one another, so that their bars are too."""
    return {
        _in_run(label, run): lines[label]
        for label in dict.fromkeys(label for lines in runs.values() for label in lines)
        for run, lines in runs.items()
        if label in lines
    }


def _in_run(label: str, run: str) -> str:
    return f"{spelled(label)} ({run})".lstrip()
