"""Drawing a figure. Its caption stays out of the picture, as text."""

import io
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.measure.columns import Column
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.present.style import BLACK, COLOURS, colour, grid, marker, styled
from rsa_lab.experiments.present.vocabulary import fixed_style, spelled

_DASHES: dict[str, Any] = {"measured": "-", "published": "--", "projected": "-.", "ideal": ":"}
_GREY = "#555555"
_RING: dict[str, Any] = {
    "ls": "",
    "marker": "o",
    "ms": 9.5,
    "mfc": "none",
    "mec": _GREY,
    "mew": 0.7,
}
_ROLES_AS_BARS = {"lines": (), "bars": ("measured", "published"), "stacked": ("measured",)}
_MOST_MARKERS = 40
_MOST_TICKS = 11
_CAPTION_KEYS = {"png": "Description", "svg": "Description", "pdf": "Subject"}
_NO_DATES: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def assign_styles(figures: Iterable[Figure]) -> dict[str, int]:
    """A style for each label: the same in every figure, and unlike its neighbours' if possible."""
    groups = [figure.labels for figure in figures]
    labels = dict.fromkeys(label for group in groups for label in group)
    styles = {label: style for label in labels if (style := fixed_style(label)) is not None}
    for label in labels:
        if label not in styles:
            neighbours = {other for group in groups if label in group for other in group}
            near = Counter(styles[other] for other in neighbours if other in styles)
            anywhere = Counter(styles.values())
            ranks = [(near[s], s == BLACK, anywhere[s]) for s in range(len(COLOURS))]
            styles[label] = ranks.index(min(ranks))
    return styles


def save_figure(figure: Figure, styles: Mapping[str, int], folder: Path) -> bytes:
    """Write the PNG and the SVG, and return the PNG: no files and no bytes if it has no panels."""
    paths = {suffix: folder / f"{figure.name}.{suffix}" for suffix in ("png", "svg")}
    if not figure.panels:
        for path in paths.values():
            path.unlink(missing_ok=True)
        return b""
    files = draw(figure, styles, paths)
    for suffix, content in files.items():
        write_atomically(paths[suffix], content)
    return files["png"]


def draw(
    figure: Figure, styles: Mapping[str, int], formats: Iterable[str], *, narrow: bool = False
) -> dict[str, bytes]:
    """The figure in each of "png", "svg" and "pdf" that is asked for. `narrow` suits a phone."""
    with styled():
        canvas = _compose(figure.panels, styles, narrow)
        files = {}
        for suffix in formats:
            file = io.BytesIO()
            metadata = {_CAPTION_KEYS[suffix]: figure.text, **_NO_DATES.get(suffix, {})}
            canvas.savefig(file, format=suffix, metadata=metadata)
            canvas.set_layout_engine("none")  # The first format's layout serves the others.
            files[suffix] = file.getvalue()
    return files


def _compose(
    plots: list[Plot], styles: Mapping[str, int], narrow: bool
) -> matplotlib.figure.Figure:
    """Panels in rows, with one legend below."""
    down, across, inches = grid(len(plots) or 1, narrow=narrow)
    canvas = matplotlib.figure.Figure(inches, layout="constrained")
    if not plots:
        canvas.text(0.5, 0.5, "nothing measured", ha="center", c=_GREY)
    legend: dict[str, Any] = {}
    alike: dict[tuple[Any, ...], list[Axes]] = defaultdict(list)
    ticks: dict[tuple[Any, ...], set[Any]] = defaultdict(set)
    for number, plot in enumerate(plots, 1):
        axes = canvas.add_subplot(down, across, number)
        labels = _panel(axes, plot, styles, legend)
        alone = 0 if plot.share else number
        alike["y", plot.y, "y" in plot.log, alone].append(axes)
        if _named(plot, labels):
            _name_places(axes, labels, inches[0] / across)
        else:
            alike[x := ("x", plot.x, "x" in plot.log, alone)].append(axes)
            ticks[x].update(labels)
    for key, panels in alike.items():
        if key[0] == "y":
            _scale_y(panels, log=key[2])
        else:
            _scale_x(panels, sorted(ticks[key]), log=key[2])
    _legend(canvas, plots, legend)
    return canvas


def _legend(canvas: matplotlib.figure.Figure, plots: list[Plot], legend: dict[str, Any]) -> None:
    """In as many columns as the width holds. A long one makes the figure taller."""
    roles = dict.fromkeys(role for plot in plots for role, _, _ in plot.drawn())
    keys = list(legend.items())
    if roles.keys() & {"published", "projected"}:
        keys += [(r, Line2D([], [], c=_GREY, ls=_DASHES[r])) for r in roles if r != "ideal"]
    if any(plot.kind == "lines" and CROWDED in plot.notes for plot in plots):
        keys.append((CROWDED, Line2D([], [], **_RING)))
    names, handles = [textwrap.fill(name, 32) for name, _ in keys], [key for _, key in keys]
    columns, room = len(names), 0.97 * canvas.get_figwidth()
    while columns:
        box = canvas.legend(handles, names, loc="outside lower left", ncols=columns)
        width, height = np.divide(box.get_window_extent().size, canvas.dpi)
        if columns == 1 or width <= room:
            tall = canvas.get_figheight()
            canvas.set_figheight(max(tall, 0.75 * tall + height))
            return
        box.remove()
        columns = min(columns - 1, 1 + int(columns * room / width))


def _panel(axes: Axes, plot: Plot, styles: Mapping[str, int], legend: dict[str, Any]) -> list[Any]:
    """Draw the lines, add them to the legend, and return the labels along x."""
    axes.set(xlabel=plot.x, ylabel=plot.y)
    axes.set_title(plot.title, wrap=True)
    lines = list(plot.drawn())
    labels = list(dict.fromkeys(key[0] for _, _, c in lines if c.axes for key in c.entries))
    named = _named(plot, labels)
    places = {label: at if named else label for at, label in enumerate(labels)}
    bars = [c for role, _, c in lines if c.axes and role in _ROLES_AS_BARS[plot.kind]]
    stacked = np.zeros(len(labels))
    for role, label, column in lines:
        look = _look(plot, role, label, styles)
        if not column.axes:
            handle: Any = axes.axhline(float(column), **{**look, "marker": ""})
        elif column not in bars:
            handle = _line(axes, column, places, role, look)
        elif plot.kind == "stacked":
            x, y, _ = _points(column, places)
            handle = axes.bar(x, y, 0.7, bottom=stacked[x], color=look["color"])
            stacked[x] += y
        else:
            handle = _bars(axes, column, places, role, look, bars)
        if role == "measured" or spelled(label) not in legend:
            legend[spelled(label)] = handle
    return labels


def _look(plot: Plot, role: str, label: str, styles: Mapping[str, int]) -> dict[str, Any]:
    if role == "ideal":  # All are grey, so each has its dots further apart than the last.
        return {"color": _GREY, "ls": (0, (1, 1.5 + 2 * [*map(str, plot.ideal)].index(label)))}
    shape = "" if role == "projected" else marker(styles[label])
    return {"color": colour(styles[label]), "ls": _DASHES[role], "marker": shape}


def _points(column: Column, places: Mapping[Any, Any]) -> tuple[Any, Any, Any]:
    """x, y, and the two ends of each interval, of which y need not be the middle."""
    rows = sorted((places[key[0]], *e[:3]) for key, e in column.entries.items())
    y, *ends = np.array([row[1:] for row in rows], float).T
    return np.array([row[0] for row in rows]), y, ends


def _line(axes: Axes, column: Column, places: Mapping[Any, Any], role: str, look: Any) -> Any:
    x, y, (low, high) = _points(column, places)
    look = {**look, "marker": ""} if len(x) > _MOST_MARKERS else look
    thin = 0.7 * rcParams["lines.linewidth"]
    if role != "measured":
        return axes.plot(x, y, lw=thin, mfc="white", zorder=1.8, **look)[0]
    axes.vlines(x, low, high, look["color"], lw=thin)
    if crowded := [
        (places[k[0]], e.value) for k, e in column.entries.items() if CROWDED in e.notes
    ]:
        axes.plot(*zip(*crowded, strict=True), **_RING)
    return axes.plot(x, y, **look)[0]


def _bars(
    axes: Axes, column: Column, places: Mapping[Any, Any], role: str, look: Any, all_: list[Column]
) -> Any:
    """One of several bars at each place. A published one is an outline."""
    (x, y, (low, high)), width = _points(column, places), 0.8 / len(all_)
    x = x + width * (all_.index(column) + 0.5) - 0.4
    if role == "published":
        return axes.bar(x, y, 0.9 * width, fill=False, edgecolor=look["color"], ls=look["ls"])
    axes.vlines(x, low, high, _GREY)
    return axes.bar(x, y, width, color=look["color"])


def _named(plot: Plot, labels: list[Any]) -> bool:
    return plot.kind != "lines" or any(isinstance(label, str) for label in labels)


def _name_places(axes: Axes, labels: list[Any], inches: float) -> None:
    letters = int(110 * inches / rcParams["font.size"] / len(labels)) or 1
    texts = [textwrap.fill(spelled(str(x)), letters, break_long_words=False) for x in labels]
    axes.set_xticks(range(len(labels)), texts)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.grid(False, axis="x")


def _scale_y(panels: list[Axes], *, log: bool) -> None:
    """One range and one set of ticks for all the panels."""
    axes = panels[0]
    for other in panels[1:]:
        other.sharey(axes)
    if log:
        axes.set_yscale("log")
        axes.autoscale(axis="y")
        low, high = axes.get_ylim()
        if high < 500 * low:
            steps = (1, 2, 5) if high > 12 * low else (1, 1.5, 2, 3, 5, 7)
            axes.yaxis.set_major_locator(LogLocator(subs=steps))
        axes.yaxis.set_minor_formatter(NullFormatter())
    elif min(panel.dataLim.ymin for panel in panels) >= 0:
        axes.set_ylim(0, 1.06 * max(panel.dataLim.ymax for panel in panels) or 1)
    else:
        axes.autoscale(axis="y")
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda y, _: f"{y:,.10g}" if 1e-4 <= abs(y) < 1e8 else f"{y:.3g}")
    )


def _scale_x(panels: list[Axes], labels: list[Any], *, log: bool) -> None:
    """A tick at each label that has room for its digits."""
    axes = panels[0]
    for other in panels[1:]:
        other.sharex(axes)
    if log:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
    axes.autoscale(axis="x")
    if len(labels) <= _MOST_TICKS:
        inches = (axes.transData + axes.figure.dpi_scale_trans.inverted()).transform
        ticks, free = [], -np.inf
        for label in labels:
            centre = inches((label, axes.get_ylim()[1]))[0]
            half = (len(f"{label:.10g}") + 0.3) * rcParams["font.size"] / 230
            if centre - half >= free:
                ticks.append(label)
                free = centre + half
        axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.10g}"))
