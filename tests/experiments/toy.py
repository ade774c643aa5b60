"""Small notebooks for testing the harness."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook


def write_notebook(path, parameters, *cells):
    first = new_code_cell(parameters, metadata={"tags": ["parameters"]})
    nbformat.write(new_notebook(cells=[first, *map(new_code_cell, cells)]), path)
    return path
