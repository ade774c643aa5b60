"""The lessons and their solutions, as the tests read them."""

from rsa_lab.experiments.runner.notebooks import Notebook, notebooks_folder

FOLDER = notebooks_folder() / "lessons"
LESSONS = sorted(path.stem for path in FOLDER.glob("*.ipynb"))


def lesson(name):
    return Notebook.find(str(FOLDER / f"{name}.ipynb"))


def solutions(name):
    return lesson(f"solutions/{name}")


def tagged(notebook, tag):
    """The cells with that tag, by id. An exercise's id is its name."""
    return {cell.id: cell for cell in notebook.code_cells if tag in cell.metadata.get("tags", [])}
