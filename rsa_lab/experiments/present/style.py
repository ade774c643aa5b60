"""How figures look: the user's matplotlib style where there is one, else ours."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.colors import to_rgb

# Okabe and Ito's colour-blind-safe set, with a wine and an olive from Paul Tol in place of yellow.
COLOURS = "#0072B2 #D55E00 #009E73 #56B4E9 #E69F00 #CC79A7 #882255 #999933 #000000".split()  # noqa: SIM905
BLACK = COLOURS.index("#000000")
"""The last resort, since it hides error bars and looks like an ideal line."""
_MARKERS = "osD^vPX<>"
_LOOKS = ("axes.", "font.", "grid.", "legend.", "lines.", "text.", "xtick.", "ytick.")
_OUR_LOOK: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
}
_ALWAYS: dict[Any, Any] = {
    "pdf.fonttype": 42,  # TrueType: publishers refuse matplotlib's default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "rsa-lab",
    "text.parse_math": False,  # Labels are text, and may come from someone else's run.
    "text.usetex": False,
}
_PANEL_INCHES = 3.9, 3.1
_PHONE_INCHES = 3.9, 2.6
_NARROWEST_PANEL_INCHES = 2.2


def styled() -> AbstractContextManager[None]:
    """Our look gives way as a whole, since a user's `axes.grid: False` looks like no choice."""
    users = any(key.startswith(_LOOKS) and _chosen(key) for key in matplotlib.rcParams)
    return matplotlib.rc_context(_ALWAYS if users else _OUR_LOOK | _ALWAYS)


def for_run(style: int, run: int) -> int:
    """The style of the same line in a later run, counted from 0: paler, with another marker."""
    return style + run * len(COLOURS)


def colour(style: int) -> tuple[float, ...]:
    run, index = divmod(style, len(COLOURS))
    users = _chosen("axes.prop_cycle") and matplotlib.rcParams["axes.prop_cycle"].by_key()
    colours = (users or {}).get("color", COLOURS)
    white = 0.7 * run / (run + 0.6)
    return tuple(white + (1 - white) * part for part in to_rgb(colours[index % len(colours)]))


def marker(style: int) -> str:
    return _MARKERS[sum(divmod(style, len(COLOURS))) % len(_MARKERS)]


def grid(panels: int, *, narrow: bool = False) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns and inches. A user's `figure.figsize` is the size of one row of panels."""
    if narrow:
        return panels, 1, (_PHONE_INCHES[0], panels * _PHONE_INCHES[1] + 0.5)
    across = 3 if panels % 3 == 0 else min(panels, 2)
    if _chosen("figure.figsize"):
        width, height = matplotlib.rcParams["figure.figsize"]
        if across * _NARROWEST_PANEL_INCHES > width:
            across = 1
        down = -(-panels // across)
        return down, across, (width, down * height)
    down = -(-panels // across)
    return down, across, (across * _PANEL_INCHES[0] + 1, down * _PANEL_INCHES[1] + 0.5)


def _chosen(key: Any) -> bool:
    return bool(matplotlib.rcParams[key] != matplotlib.rcParamsDefault[key])
