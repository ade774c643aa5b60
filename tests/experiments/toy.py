"""Small notebooks and implementations for testing the harness."""

import itertools
import math

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from rsa_lab.experiments import EmptyCell, Timed, Trial


def write_notebook(path, parameters, *cells):
    first = new_code_cell(parameters, metadata={"tags": ["parameters"]})
    nbformat.write(new_notebook(cells=[first, *map(new_code_cell, cells)]), path)
    return path


def taking(*seconds, parts=None):
    """An implementation whose calls report these times in turn, multiplied by the row's labels."""

    def implementation(**row):
        times, scale = itertools.cycle(seconds), math.prod(row.values())
        return Trial(lambda: Timed(1, next(times) * scale, parts or {}), bool, warm_up=list)

    return implementation


def absent(reason):
    def implementation(**row):
        raise EmptyCell(reason)

    return implementation
