"""Each lesson in a real kernel: untouched, with every control moved, and then solved."""

import copy
import re

import nbformat
import pytest

from rsa_lab.experiments.runner.kernel import execute
from rsa_lab.experiments.runner.notebooks import Notebook, notebooks_folder
from rsa_lab.experiments.store.places import Place
from rsa_lab.experiments.teaching.exercises import EXERCISES
from tests.experiments.teaching.lessons import FOLDER, LESSONS, lesson, solutions, tagged

SHORTER_RACES = "bits=2048, batch=", "bits=128, batch="
KEEP_PANELS = """
import ipywidgets
from rsa_lab.experiments.teaching import controls

panels = []
controls.display = panels.append
"""
MOVE_CONTROLS = """
assert panels
for row, view in (panel.children for panel in panels):
    for control in row.children:
        if isinstance(control, ipywidgets.Text):
            continue
        start, seen = control.value, {view.value}
        for value in getattr(control, "options", None) or (control.min, control.max):
            control.value = value
            assert 'role="alert"' not in view.value, view.value
            seen.add(view.value)
        assert len(seen) > 1, f"{control.description} changes nothing"
        control.value = start
"""


def outputs_of(cells, folder):
    """The plain text that each cell shows. An error or a warning fails."""
    sources = (getattr(cell, "source", cell).replace(*SHORTER_RACES) for cell in cells)
    cells = list(map(nbformat.v4.new_code_cell, sources))
    node = copy.copy(lesson(LESSONS[0]).node)
    node.cells = cells
    place = Place.of(folder, "local", "lesson")
    place.results.mkdir(parents=True)
    assert (
        execute(Notebook("lesson", node, folder / "lesson.ipynb"), {}, place, [], lambda _: False)
        is None
    )
    shown = []
    for cell in nbformat.read(place.results / "notebook.ipynb", as_version=4).cells:
        assert not [output.text for output in cell.outputs if output.get("name") == "stderr"]
        shown.append("".join(o.get("text") or o.data["text/plain"] for o in cell.outputs))
    return shown


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_runs_untouched_and_then_with_its_solutions(name, tmp_path):
    notebook, answers = lesson(name), tagged(solutions(name), "exercise")
    assert list(answers) == list(tagged(notebook, "exercise"))
    untouched = [KEEP_PANELS, *notebook.code_cells, MOVE_CONTROLS]
    users = tagged(notebook, "uses-answers").values()

    known = {cell.source for cell in (*notebook.code_cells, *answers.values())}
    others = [cell for cell in solutions(name).code_cells if cell.source not in known]

    shown = outputs_of([*untouched, *answers.values(), *users, *others], tmp_path)

    before, after = "\n".join(shown[: len(untouched)]), "\n".join(shown[len(untouched) :])
    assert re.findall(r"(\w+) is not yet attempted", before) == list(answers)
    judged = re.findall(r"(\w+) (?:is right on all|cannot be checked here: no MPI)", after)
    assert judged == list(answers)
    assert before.count("Finish exercise") == len(users)
    assert "Finish exercise" not in after


def test_start_here_gives_a_result_and_tries_every_back_end(tmp_path):
    shown = "\n".join(outputs_of(Notebook.find("start_here").code_cells, tmp_path))
    assert "16 messages came back" in shown
    assert re.search(r"Python +gmp +cpu", shown)
    assert {"gmp", "textbook", "cpu"} <= set(re.findall(r"(\w+) +works", shown))


@pytest.mark.parametrize("name", LESSONS)
def test_every_path_that_a_lesson_names_exists(name):
    text = "\n".join(cell.source for cell in lesson(name).node.cells)
    paths = re.findall(r"`((?:kernels|rsa_\w+)/[\w./]+)`", text)
    assert paths
    assert [path for path in paths if not (FOLDER.parents[1] / path).exists()] == []


def test_every_exercise_is_in_one_lesson():
    assert [e for name in LESSONS for e in tagged(lesson(name), "exercise")] == list(EXERCISES)


def links(path):
    found = re.findall(r"\]\(([\w./]+\.ipynb)\)", path.read_text(encoding="utf-8"))
    return {(path.parent / link).resolve() for link in found}


def test_start_here_links_to_every_notebook_and_no_link_is_dead():
    start = notebooks_folder() / "start_here.ipynb"
    notebooks = {p.resolve() for f in (FOLDER.parent, FOLDER) for p in f.glob("*.ipynb")}
    assert links(start) == notebooks - {start.resolve()}
    assert all(links(path) <= notebooks for path in FOLDER.glob("*.ipynb"))
