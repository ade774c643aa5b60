"""The one style of every figure."""

import io
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from rsa_lab.experiments.columns import Column
from rsa_lab.experiments.plots import Figure, Plot
from rsa_lab.experiments.storage import write_atomically
from rsa_lab.experiments.timing import CROWDED

# Okabe and Ito's colour-blind-safe set, with a wine and an olive from Paul Tol in place of yellow.
_COLOURS = "#0072B2 #D55E00 #009E73 #56B4E9 #E69F00 #CC79A7 #882255 #999933 #000000".split()  # noqa: SIM905
_MARKERS = "osD^vPX<>"
_FIXED_STYLES = {
    "cpu": 0,
    "multithread": 0,
    "gpu": 1,
    "gmp": 2,
    "sequential": 3,
    "openssl": 4,
    "textbook": 5,
}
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
_PANEL_INCHES = 5.2, 3.7
_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rsa-lab",
}
_NO_DATES: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def assign_styles(figures: Iterable[Figure]) -> dict[str, int]:
    """A style for each label: the same in every figure, and unlike its neighbours' if possible."""
    groups = [figure.labels for figure in figures]
    labels = dict.fromkeys(label for group in groups for label in group)
    styles = {n: _FIXED_STYLES[n.lower()] for n in labels if n.lower() in _FIXED_STYLES}
    for label in labels:
        if label not in styles:
            neighbours = {other for group in groups if label in group for other in group}
            near = Counter(styles[other] for other in neighbours if other in styles)
            anywhere = Counter(styles.values())
            styles[label] = min(range(len(_COLOURS)), key=lambda s: (near[s], anywhere[s]))
    return styles


def save_figure(figure: Figure, styles: Mapping[str, int], folder: Path) -> bytes:
    """Write the PNG and the SVG, and return the PNG."""
    files = draw(figure, styles, ["png", "svg"])
    for suffix, content in files.items():
        write_atomically(folder / f"{figure.name}.{suffix}", content)
    return files["png"]


def draw(figure: Figure, styles: Mapping[str, int], formats: Iterable[str]) -> dict[str, bytes]:
    """The figure in each of "png", "svg" and "pdf" that is asked for."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        canvas = _compose(figure, styles)
        files = {}
        for suffix in formats:
            file = io.BytesIO()
            canvas.savefig(file, format=suffix, dpi=110, metadata=_NO_DATES.get(suffix))
            canvas.set_layout_engine("none")  # The first format's layout serves the others.
            files[suffix] = file.getvalue()
    return files


def _compose(figure: Figure, styles: Mapping[str, int]) -> matplotlib.figure.Figure:
    """Panels in rows, with one legend to their right and the caption below."""
    count = len(figure.plots)
    across = 3 if count % 3 == 0 else min(count, 2)
    down, width = -(-count // across), min(across, 2.25) * _PANEL_INCHES[0] + 1.8
    paragraphs = [figure.caption, *figure.remarks]
    lines = [line for text in paragraphs for line in textwrap.wrap(text, int(width * 15.5))]
    height = down * _PANEL_INCHES[1] + 0.15 * len(lines)
    canvas = matplotlib.figure.Figure((width, height), layout="constrained")
    legend: dict[str, Any] = {}
    for number, plot in enumerate(figure.plots, 1):
        _panel(canvas.add_subplot(down, across, number), plot, styles, legend)
    roles = dict.fromkeys(role for plot in figure.plots for role, _, _ in plot.lines())
    if roles.keys() & {"published", "projected"}:
        legend |= {r: Line2D([], [], c=_GREY, ls=_DASHES[r]) for r in roles if r != "ideal"}
    if any(plot.kind == "lines" and CROWDED in plot.notes for plot in figure.plots):
        legend[CROWDED] = Line2D([], [], **_RING)
    if legend:
        names = [textwrap.fill(name, 24) for name in legend]
        canvas.legend(legend.values(), names, loc="outside right upper", handlelength=2.6)
    canvas.supxlabel("\n".join(lines), x=0.01, ha="left", size=8, color="#333333")
    return canvas


def _panel(axes: Axes, plot: Plot, styles: Mapping[str, int], legend: dict[str, Any]) -> None:
    axes.set(xlabel=plot.x, ylabel=plot.y, title=plot.title)
    lines = [line for line in plot.lines() if not all(e.empty for e in line[2].entries.values())]
    if not any(column.axes for _, _, column in lines):
        axes.text(0.5, 0.5, "nothing measured", ha="center", transform=axes.transAxes, c=_GREY)
        axes.set(xticks=[], yticks=[])
        return
    labels = list(dict.fromkeys(key[0] for _, _, c in lines if c.axes for key in c.entries))
    named = plot.kind != "lines" or any(isinstance(label, str) for label in labels)
    places = {label: at if named else label for at, label in enumerate(labels)}
    bars = [c for role, _, c in lines if c.axes and role in _ROLES_AS_BARS[plot.kind]]
    stacked = np.zeros(len(labels))
    for role, label, column in lines:
        look = _look(plot, role, label, styles)
        if not column.axes:
            handle: Any = axes.axhline(float(column), lw=1.2, **{**look, "marker": ""})
        elif column not in bars:
            handle = _line(axes, column, places, role, look)
        elif plot.kind == "stacked":
            x, y, _ = _points(column, places)
            handle = axes.bar(x, y, 0.7, bottom=stacked[x], color=look["color"])
            stacked[x] += y
        else:
            handle = _bars(axes, column, places, role, look, bars)
        if role == "measured" or label not in legend:
            legend[label] = handle
    _scale(axes, plot, labels, named)


def _look(plot: Plot, role: str, label: str, styles: Mapping[str, int]) -> dict[str, Any]:
    if role == "ideal":  # All are grey, so each has its dots further apart than the last.
        return {"color": _GREY, "ls": (0, (1, 1.5 + 2 * [*map(str, plot.ideal)].index(label)))}
    marker = "" if role == "projected" else _MARKERS[styles[label]]
    return {"color": _COLOURS[styles[label]], "ls": _DASHES[role], "marker": marker}


def _points(column: Column, places: Mapping[Any, Any]) -> tuple[Any, Any, Any]:
    """x, y, and the distances from y down and up to the extremes of the repeats."""
    rows = sorted((places[key[0]], *e[:3]) for key, e in column.entries.items() if not e.empty)
    y, low, high = np.array([row[1:] for row in rows], float).T
    return np.array([row[0] for row in rows]), y, np.abs([y - low, high - y])


def _line(axes: Axes, column: Column, places: Mapping[Any, Any], role: str, look: Any) -> Any:
    x, y, errors = _points(column, places)
    look = {**look, "marker": ""} if len(x) > _MOST_MARKERS else look
    if role != "measured":
        return axes.plot(x, y, lw=1.1, ms=4, mfc="white", zorder=1.8, **look)[0]
    axes.vlines(x, y - errors[0], y + errors[1], look["color"], lw=0.8)
    if crowded := [
        (places[k[0]], e.value) for k, e in column.entries.items() if CROWDED in e.notes
    ]:
        axes.plot(*zip(*crowded, strict=True), **_RING)
    return axes.plot(x, y, lw=1.6, ms=4, **look)[0]


def _bars(
    axes: Axes, column: Column, places: Mapping[Any, Any], role: str, look: Any, all_: list[Column]
) -> Any:
    """One of several bars at each place. A published one is an outline."""
    (x, y, errors), width = _points(column, places), 0.8 / len(all_)
    x = x + width * (all_.index(column) + 0.5) - 0.4
    if role == "published":
        return axes.bar(x, y, 0.9 * width, fill=False, edgecolor=look["color"], ls=look["ls"])
    return axes.bar(x, y, width, yerr=errors, color=look["color"], ecolor=_GREY)


def _scale(axes: Axes, plot: Plot, labels: list[Any], named: bool) -> None:
    plain = FuncFormatter(lambda y, _: f"{y:,.10g}" if 1e-4 <= abs(y) < 1e8 else f"{y:.3g}")
    if "y" in plot.log:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        if high < 500 * low:
            steps = (1, 2, 5) if high > 12 * low else (1, 1.5, 2, 3, 5, 7)
            axes.yaxis.set_major_locator(LogLocator(subs=steps))
        axes.yaxis.set_minor_formatter(NullFormatter())
    elif axes.dataLim.ymin >= 0:
        axes.set_ylim(0, 1.06 * axes.dataLim.ymax or 1)
    axes.yaxis.set_major_formatter(plain)
    if named:
        room = 56 // len(labels)
        texts = [textwrap.fill(str(x), room or 1, break_long_words=False) for x in labels]
        axes.set_xticks(range(len(labels)), texts, size=8)
        axes.set_xlim(-0.5, len(labels) - 0.5)
        axes.grid(False, axis="x")
        return
    if "x" in plot.log:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
    if len(labels) <= 11:
        axes.set_xticks(labels)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.10g}"))
