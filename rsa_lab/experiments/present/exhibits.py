"""One paper's claims, tables and figures, from one run or from several side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from rsa_lab.experiments.measure.columns import as_column
from rsa_lab.experiments.present.comparing import Comparison
from rsa_lab.experiments.present.drawing import assign_styles
from rsa_lab.experiments.present.layout import Layout, Subcolumn, lay_out
from rsa_lab.experiments.present.plots import Figure, Lines, Plot
from rsa_lab.experiments.present.saved import Result
from rsa_lab.experiments.present.style import for_run
from rsa_lab.experiments.present.tables import Table
from rsa_lab.experiments.present.vocabulary import heading, paper_number, plain, spelled
from rsa_lab.experiments.store.claims import INCONCLUSIVE, NOT_TESTABLE, STALE, Claim

Exhibit = TypeVar("Exhibit", Table, Figure, Claim)


class Judged(NamedTuple):
    """A paper's claim as one run judged it. `links` has words for each anchor of its evidence."""

    claim: Claim
    slug: str
    run: str
    anchor: str
    links: dict[str, str]

    @property
    def decided(self) -> bool:
        return self.claim.verdict not in (INCONCLUSIVE, NOT_TESTABLE, STALE)


class Titled(NamedTuple):
    title: str
    layout: Layout


@dataclass(frozen=True)
class Exhibits:
    """`results` has the paper's result in each run that holds it; `several` names the runs."""

    slug: str
    results: Mapping[str, Result]
    several: bool

    @property
    def paper(self) -> Any:
        return next(iter(self.results.values())).record["paper"]

    @property
    def terms(self) -> dict[str, str]:
        papers = (result.record["paper"] for result in self.results.values())
        return {term: meaning for paper in papers for term, meaning in paper["terms"].items()}

    @property
    def anchor(self) -> str:
        return f"{plain(self.slug)}.paper"

    def anchor_of(self, kind: str, name: str) -> str:
        return f"{plain(self.slug)}.{kind}.{plain(name)}"

    @cached_property
    def claims(self) -> list[Judged]:
        """Every run's, with the versions of one claim next to one another."""
        runs = {run: {claim.id: claim for claim in r.claims} for run, r in self.results.items()}
        versions = _by_name(runs).values()
        return [self._judged(run, claim) for claims in versions for run, claim in claims.items()]

    def of_kind(self, kind: str) -> list[Judged]:
        return [judged for judged in self.claims if self._newest[judged.claim.id].kind == kind]

    @property
    def errata(self) -> list[Judged]:
        return self._once("erratum")

    @property
    def doubtful(self) -> list[Judged]:
        return self._once("doubtful")

    @property
    def headlines(self) -> list[Judged]:
        return [self._judged(run, r.headline) for run, r in self.results.items() if r.headline]

    def resting_on(self, anchor: str) -> list[Judged]:
        """The claims with a verdict whose evidence is there."""
        return [j for j in self.of_kind("main") + self.of_kind("supporting") if anchor in j.links]

    @cached_property
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """Each later run against the first, by the names of the first and of that one."""
        (first, result), *others = self.results.items()
        return {(first, run): Comparison(result, other) for run, other in others}

    @cached_property
    def tables(self) -> dict[str, list[Titled]]:
        """Under each name one table; or several, if the runs mean different things by it."""
        versions = _by_name({run: result.tables for run, result in self.results.items()})
        return {name: list(self._tables(tables)) for name, tables in versions.items()}

    @cached_property
    def figures(self) -> dict[str, list[Figure]]:
        """Under each name, one figure for each caption that the runs give it."""
        versions = _by_name({run: result.figures for run, result in self.results.items()})
        return {name: list(self._figures(figures)) for name, figures in versions.items()}

    @cached_property
    def styles(self) -> dict[str, int]:
        """A label keeps its colour in every run, and each run has its own tint and marker."""
        styles = assign_styles(f for r in self.results.values() for f in r.figures.values())
        return styles | {
            _in_run(label, run): for_run(style, number)
            for number, run in enumerate(self.results if self.several else ())
            for label, style in styles.items()
        }

    @cached_property
    def _newest(self) -> dict[str, Claim]:
        """Each claim as the latest format has it, since earlier ones know fewer kinds."""
        results = sorted(self.results.values(), key=lambda result: result.record["format"])
        return {claim.id: claim for result in results for claim in result.claims}

    def _once(self, kind: str) -> list[Judged]:
        """A slip is the paper's, so one run's account of it is enough."""
        return [j for j in self.of_kind(kind) if j.claim is self._newest[j.claim.id]]

    def _judged(self, run: str, claim: Claim) -> Judged:
        result, links = self.results[run], {}
        for name in claim.evidence.split():
            if name in result.tables:
                links[self.anchor_of("table", name)] = _called("table", name)
            if name in result.figures and result.figures[name].panels:
                links[self.anchor_of("figure", name)] = _called("figure", name)
        return Judged(claim, self.slug, run, self.anchor_of("claim", claim.id), links)

    def _tables(self, versions: Mapping[str, Table]) -> Iterator[Titled]:
        """Runs share a table if its rows and published values agree, and its title or its work."""
        groups: list[dict[str, Table]] = []
        for run, table in versions.items():
            for group in groups:
                first, other = next(iter(group.items()))
                if (table.axes, table.printed) == (other.axes, other.printed) and (
                    table.title == other.title or self._share_work(first, other, run, table)
                ):
                    group[run] = table
                    break
            else:
                groups.append({run: table})
        for group in groups:
            others = ", ".join(run for run in versions if run not in group)
            apart = (
                f"The table of {others} shows other work, so it stands apart and is not compared"
            )
            yield self._table(group, [apart] if others else [])

    def _share_work(self, first: str, ours: Table, later: str, theirs: Table) -> bool:
        comparison = Comparison(self.results[first], self.results[later])
        names = ours.columns.keys() & theirs.columns.keys()
        return any(comparison.speeds(ours[name], theirs[name])[0].entries for name in names)

    def _table(self, versions: Mapping[str, Table], remarks: list[str]) -> Titled:
        """Each run's columns, and after each the later runs' speeds relative to the first."""
        columns = defaultdict(list)
        for run, table in versions.items():
            has_intervals = self.results[run].record["format"] > 2
            for name, column in table.columns.items():
                columns[name].append(Subcolumn(column, run * self.several, has_intervals))
        (first, ours), *others = versions.items()
        for run, theirs in others:
            comparison = Comparison(self.results[first], self.results[run])
            for name in (name for name in ours.columns if name in theirs.columns):
                speeds, why = comparison.speeds(ours[name], theirs[name])
                if speeds.entries:
                    columns[name].append(Subcolumn(speeds, f"speed: {run} ÷ {first}"))
                if why:
                    remarks.append(f"Speeds of {run} and {first} are not compared where {why}")
        title = ours.title
        if any(table.title != title for table in versions.values()):
            title = " ".join(f"In {run}: {t.title.rstrip('.')}." for run, t in versions.items())
        return Titled(title, lay_out(ours.axes, ours.printed, columns, dict.fromkeys(remarks)))

    def _figures(self, versions: Mapping[str, Figure]) -> Iterator[Figure]:
        if not self.several:
            yield from versions.values()
            return
        groups: dict[str, dict[str, Figure]] = defaultdict(dict)
        for run, figure in versions.items():
            groups[figure.caption][run] = figure
        for caption, group in groups.items():
            whose = f" From {' and '.join(group)}." * (len(groups) > 1)
            yield Figure(next(iter(group.values())).name, caption + whose, _over(group))


def by_paper(runs: Mapping[str, Mapping[str, Result]]) -> list[Exhibits]:
    slugs = sorted({slug for results in runs.values() for slug in results})
    return [
        Exhibits(slug, {run: rs[slug] for run, rs in runs.items() if slug in rs}, len(runs) > 1)
        for slug in slugs
    ]


def differing(papers: Sequence[Exhibits]) -> dict[str, list[Judged]]:
    """The claims that the runs judged unalike, under their verdicts in words. Clashes lead."""
    found = []
    for exhibits in papers:
        versions = defaultdict(list)
        for judged in exhibits.of_kind("main") + exhibits.of_kind("supporting"):
            versions[judged.claim.id].append(judged)
        found += [runs for runs in versions.values() if len({j.claim.verdict for j in runs}) > 1]
    groups = defaultdict(list)
    for runs in sorted(found, key=lambda runs: -sum(judged.decided for judged in runs)):
        words = ", ".join(f"{j.claim.verdict.removesuffix(' here')} in {j.run}" for j in runs)
        groups[words[0].upper() + words[1:]].append(runs[0])
    return groups


def _called(kind: str, name: str) -> str:
    return paper_number(name) or f"{heading(name)} ({kind})"


def _by_name(runs: Mapping[str, Mapping[str, Exhibit]]) -> dict[str, dict[str, Exhibit]]:
    versions: dict[str, dict[str, Exhibit]] = defaultdict(dict)
    for run, exhibits in runs.items():
        for name, exhibit in exhibits.items():
            versions[name][run] = exhibit
    return versions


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
    first = next(iter(plots.values()))
    if first.kind == "stacked":
        return first
    return replace(
        first,
        measured=_by_label({run: plot.measured for run, plot in plots.items()}),
        projected=_by_label({run: plot.projected for run, plot in plots.items()}),
        published=_longest(plot.published for plot in plots.values()),
        ideal=_longest(plot.ideal for plot in plots.values()),
        crowded=all(plot.crowded for plot in plots.values()),
    )


def _longest(versions: Iterable[Lines]) -> Lines:
    """Every line that any run drew, as the run that drew most of it has it."""
    lines = defaultdict(list)
    for version in versions:
        for label, line in version.items():
            lines[label].append(as_column(line))
    return {label: max(drawn, key=lambda c: len(c.entries)) for label, drawn in lines.items()}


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
