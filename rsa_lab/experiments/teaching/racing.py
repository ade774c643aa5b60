"""`race`: time a few functions by the rules that the papers' notebooks follow."""

import base64
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from rsa_lab.experiments.measure.machine import naming_a_missing_card
from rsa_lab.experiments.measure.sweeps import measure_sweep
from rsa_lab.experiments.measure.timing import Trial
from rsa_lab.experiments.present.drawing import assign_styles, draw
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.present.style import BLACK
from rsa_lab.experiments.printing import silenced

REPEATS = 5


@dataclass(frozen=True, repr=False)
class Race:
    """A notebook shows it as a plot."""

    seconds: pd.DataFrame
    """The median time, with a row for each size and a column for each function."""
    _figure: Figure

    def __repr__(self) -> str:
        table = self.seconds.to_string(float_format="{:.3g}".format, na_rep="")
        return "\n".join([table, *self._figure.remarks])

    def _repr_html_(self) -> str:
        styles = assign_styles([self._figure]) | {"Python": BLACK}
        image = draw(self._figure, styles, ["png"])["png"]
        source = f"data:image/png;base64,{base64.b64encode(image).decode()}"
        plot = f'<img alt="Time taken by each function" style="max-width: 100%" src="{source}">'
        return plot + render("caption", text=self._figure.text)


def race(
    functions: Mapping[str, Callable[[int], Any]],
    *,
    uses_gmp: Collection[str] = (),
    **axis: Iterable[int],
) -> Race:
    """Time each function at each size, as in race({"a": f, "b": g}, bits=[256, 512]).

    A first call is not timed, the functions take turns, and every result must equal that of the
    first function. `uses_gmp` names those that run on GMP, so that the caption can say if GMP
    lacks its tuned routines here. Printing is silenced, and a function that runs on Numba's CUDA
    simulator is checked but not timed.
    """
    if len(axis) != 1 or not functions:
        raise TypeError('race needs functions and one list of sizes: race({"a": f}, bits=[8, 16])')
    if unknown := [label for label in uses_gmp if label not in functions]:
        raise ValueError(f"uses_gmp must be a list of the functions' names, and has {unknown[0]!r}")
    ((name, sizes),) = axis.items()
    reference = next(iter(functions.values()))

    def trial(label: str, /, **row: int) -> Trial:
        return Trial(
            partial(functions[label], row[name]),
            lambda result: result == expected[row[name]],
            workers=row.get("threads"),
            uses_gmp=label in uses_gmp,
        )

    ways = {label: partial(trial, label) for label in functions}
    with silenced(), naming_a_missing_card():
        expected = {size: reference(size) for size in sizes}
        sweep = measure_sweep("race", ways, {name: expected}, repeats=REPEATS, across_rows=True)
    plot = Plot(sweep.columns("ms"), name.replace("_", " "), "time (ms)", log="xy")
    caption = f"Measured here: the median of {REPEATS} repeats, with bars from fastest to slowest."
    return Race(sweep.frame, Figure("race", caption, [plot]))
