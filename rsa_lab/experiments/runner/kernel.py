"""Run one notebook of a run, and keep it with its outputs."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.run import HOME_VARIABLE, PLACE_VARIABLE, REQUIRED_VARIABLE
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.runner.process import run_cells
from rsa_lab.experiments.store.anonymous import without_names
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.places import Place


def execute(
    notebook: Notebook,
    parameters: Json,
    place: Place,
    required: Sequence[str],
    watch: Callable[[float], bool],
) -> str | None:
    """Leave the executed notebook in `place`, and return its error if it had one.

    `watch` is told the share of cells done, four times a second. If it returns true, the kernel
    and all that it started are killed.
    """
    home, notebook = notebook.path.parent.resolve(), notebook.given(parameters)
    variables = {
        PLACE_VARIABLE: json.dumps([str(place.results.resolve()), str(place.figures.resolve())]),
        HOME_VARIABLE: str(home),
        REQUIRED_VARIABLE: " ".join(required),
        "RSA_LAB_QUIET": "1",
    }
    cells = max(1, len(notebook.code_cells))
    executed, error = run_cells(
        notebook.node, home, variables, lambda begun: watch(max(0, begun - 1) / cells)
    )
    try:
        if executed:
            write_atomically(place.results / "notebook.ipynb", _tidied(executed, place, home))
    except OSError as full_disk:
        return error or f"{type(full_disk).__name__}: {full_disk}"
    return error


def _tidied(notebook: Json, place: Place, home: Path) -> str:
    """The notebook without papermill's bookkeeping, or any path of this machine."""
    for part in (notebook, *notebook["cells"]):
        part["metadata"].pop("papermill", None)
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return without_names(text, place.results.resolve().parents[2], home)
