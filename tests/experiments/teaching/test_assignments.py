"""The lessons as assignments: what `init --assignments` writes, and what nbgrader makes of it."""

import csv
import os
import re
import subprocess
import sys
import sysconfig
from importlib.util import find_spec

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rsa_lab.commands.cli import main
from rsa_lab.experiments.runner.assignments import course
from rsa_lab.experiments.teaching.assignments import assert_right
from tests.experiments.teaching.lessons import LESSONS, lesson, solutions, tagged

BLANK = 'def f(x):\n    """Doc."""\n    raise NotImplementedError\n\n\ncheck("f", f)'
SOLVED = BLANK.replace("raise NotImplementedError", "return x + offset")


@pytest.fixture
def with_nbgrader():
    if not find_spec("nbgrader"):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("this test needs nbgrader, from the extra rsa-lab[grading]")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert main(["init", str(folder), "--assignments"]) == 0
    return folder


def source(folder, name):
    return nbformat.read(folder / "source" / name / f"{name}.ipynb", as_version=4)


def by_id(notebook):
    return {cell.id: cell for cell in notebook.cells}


def role(cell):
    return cell.metadata.get("nbgrader", {})


def lines_of(cells):
    return {line.strip() for cell in cells for line in cell.source.splitlines()}


@pytest.mark.parametrize("name", LESSONS)
def test_each_exercise_has_a_locked_test_and_each_question_its_answer(name, written):
    notebook = source(written, name)
    nbformat.validate(notebook)
    cells, order = by_id(notebook), [cell.id for cell in notebook.cells]
    for exercise, solved in tagged(solutions(name), "exercise").items():
        unmarked = re.sub(r"\n *### \w+ SOLUTION", "", cells[exercise].source)
        assert solved.source == f'{unmarked}\n\n\ncheck("{exercise}", {exercise})'
        test = notebook.cells[order.index(exercise) + 1]
        assert role(test)["locked"]
        assert test.source.endswith(f'assert_right("{exercise}", {exercise})')
    answers = " ".join(solutions(name).node.cells[-1].source.split())
    prose = "\n".join(cell.source for cell in lesson(name).node.cells)
    for number in range(1, prose.count("**Question ") + 1):
        assert f"{number}. {' '.join(cells[f'question-{number}'].source.split())}" in answers
        asked = notebook.cells[order.index(f"question-{number}") - 1].source
        assert re.findall(r"\*\*Question (\d+)", asked) == [str(number)]
    for cell in notebook.cells:
        assert role(cell) or cell.metadata.tags == ["skip-execution"]
        if cell.cell_type == "markdown":
            outside_code = re.sub(r"`[^`]*`", "", cell.source)
            assert not re.findall(r"\]\((?!https?:|#)\S*\)", outside_code)


@pytest.mark.parametrize("name", LESSONS)
def test_a_released_lesson_is_valid_and_holds_no_solution(name, written, with_nbgrader):
    from nbgrader.preprocessors import CheckCellMetadata, ClearSolutions

    notebook = source(written, name)
    for step in CheckCellMetadata(), ClearSolutions():
        notebook, _ = step.preprocess(notebook, {})
    public, released = lines_of(lesson(name).node.cells), lines_of(notebook.cells)
    secret = lines_of(solutions(name).node.cells) - public
    assert secret & lines_of(source(written, name).cells)
    assert not secret & released
    answers = [cell for cell in notebook.cells if cell.id.startswith("question-")]
    assert lines_of(answers) == {"YOUR ANSWER HERE"}
    changed = re.compile(r"\]\(|^check\(|^raise NotImplementedError$|^>$")
    assert [line for line in public - released if not changed.search(line)] == []


def converted(folder, cells, solved=SOLVED, answers="1. One,\n   and more.\n2. Two."):
    """The cells of a made-up lesson's assignment. Those given are code, unless they are prose."""

    def made(name, text):
        new = new_markdown_cell if name.startswith("prose") else new_code_cell
        return new(text, id=name, metadata={"tags": ["exercise"] * (name == "f")})

    (folder / "solutions").mkdir()
    for path, texts in ("a", cells), ("solutions/a", {"f": solved, "prose": answers}):
        notebook = new_notebook(cells=[made(*pair) for pair in texts.items()])
        nbformat.write(notebook, folder / f"{path}.ipynb")
    _, content = course(folder).values()
    return by_id(nbformat.reads(content.decode(), as_version=4))


def test_grading_skips_pictures_and_races_unless_an_exercise_needs_them(tmp_path):
    cells = {
        "setup": "def climb():\n    return race({})",
        "picture": "@explore()\ndef show(): ...",
        "needed": "offset = 1\nrace({})",
        "race": "times = rsa_lab.compare({})",
        "f": BLANK,
        "after": "x = 1",
    }
    tags = {name: cell.metadata.get("tags") for name, cell in converted(tmp_path, cells).items()}
    skipped = [name for name in tags if tags[name] == ["skip-execution"]]
    assert skipped == ["picture", "race", "after"]


@pytest.mark.parametrize(
    ("headings", "points"),
    [
        ("## Sums\n### Exercise 1", [2, 1, 1]),
        ("## Optional: sums\n### Exercise 1", [None, 0, 1]),
        ("## Sums\n### Exercise 1 (optional)", [None, 0, 1]),
        ("## Optional: ranks\n## Sums\n### Exercise 1", [2, 1, 1]),
    ],
)
def test_what_stands_under_an_optional_heading_earns_no_points(headings, points, tmp_path):
    questions = "> **Question 1.** Why?\n\n## Next\n\n> **Question 2.** How?"
    cells = converted(tmp_path, {"prose": f"# A\n{headings}", "f": BLANK, "prose2": questions})
    assert [role(cells[n]).get("points") for n in ("check-f", "question-1", "question-2")] == points
    assert cells["question-1"].source == "One,\nand more."


def test_a_link_to_another_file_becomes_its_name(tmp_path):
    kept = "[a site](https://example.org/a.py) `add[blocks, threads](out)`"
    links = f"[Lesson\n2](2_b.ipynb#top) [`word.py`](../../kernels/word.py) {kept}"
    cells = converted(tmp_path, {"prose": links})
    assert cells["prose-0"].source == f"Lesson\n2 (`2_b.ipynb`) `word.py` {kept}"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"solved": SOLVED.replace("Doc", "Other")}, "f must differ from its solution only"),
        ({"answers": "2. Two."}, "do not answer question 1"),
    ],
)
def test_a_lesson_that_its_solutions_do_not_fit_is_refused(fault, message, tmp_path):
    with pytest.raises(ValueError, match=rf"a\.ipynb .*{message}"):
        converted(tmp_path, {"f": BLANK, "prose": "> **Question 1.** Why?"}, **fault)


def test_init_needs_no_nbgrader_and_keeps_a_lecturers_edits(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("mine")
    hidden = "import sys; sys.modules['nbgrader'] = None"
    program = f"{hidden}; from rsa_lab.commands.cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", program, "init", tmp_path, "--assignments"], check=True)
    assert (tmp_path / "nbgrader_config.py").read_text() == "mine"
    assert sorted(path.stem for path in tmp_path.glob("source/*/*")) == LESSONS


@pytest.mark.parametrize("other", [["--solutions"], ["--paper", "toy2030"]])
def test_assignments_combine_with_no_other_option(other, tmp_path, capsys):
    assert main(["init", str(tmp_path), "--assignments", *other]) == 2
    assert f"{other[0]}: not allowed with argument --assignments" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_right_answer_that_warns_writes_nothing_to_stderr(capsys):
    def share(count, workers, worker):
        print("RuntimeWarning: overflow", file=sys.stderr)
        return count * worker // workers, count * (worker + 1) // workers

    assert_right("share", share)
    shown = capsys.readouterr()
    assert "share is right" in shown.out
    assert not shown.err


def test_a_cell_that_hangs_or_crashes_costs_only_its_own_points(with_nbgrader):
    from nbgrader.utils import determine_grade

    from rsa_lab.experiments.runner.autograding import Restarting

    hangs = "signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: time.sleep(1)"
    tests = ["assert x", hangs, "os._exit(1)", "assert x", "assert not x"]
    graded = {"nbgrader": {"grade": True, "points": 2}, "tags": ["skip-execution"]}
    cells = [new_code_cell(test, metadata=nbformat.from_dict(graded)) for test in tests]
    notebook = new_notebook(cells=[new_code_cell("import os, signal, time\nx = 1"), *cells])
    step = Restarting(timeout_func=lambda cell: 1 if cell.source == hangs else None)
    _, *cells = step.preprocess(notebook, {})[0].cells
    assert [determine_grade(cell)[0] for cell in cells] == [2, 0, 0, 2, 0]
    assert "out of time" in cells[1].outputs[0].evalue
    assert "crashed" in cells[2].outputs[0].evalue


def test_nbgrader_grades_a_blank_a_half_right_and_a_right_submission(tmp_path, with_nbgrader):
    name, folder = "1_arithmetic", tmp_path / "my course"
    settings = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"], str(tmp_path)
    )
    # nbgrader runs `alembic` by name, as in an environment that is active.
    settings["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

    def nbgrader(*words):
        command, environment = [sys.executable, "-m", "nbgrader", *words], os.environ | settings
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def submit(student, edits):
        notebook = nbformat.read(folder / "release" / name / f"{name}.ipynb", as_version=4)
        for cell in notebook.cells:
            cell.source = edits.get(cell.id, cell.source)
        (submitted := folder / "submitted" / student / name).mkdir(parents=True)
        nbformat.write(notebook, submitted / f"{name}.ipynb")

    assert main(["init", str(folder), "--assignments"]) == 0
    nbgrader("generate_assignment", name)

    solved = tagged(solutions(name), "exercise")
    right = {key: cell.source.rpartition("\ncheck(")[0] for key, cell in solved.items()}
    setup = next(cell.id for cell in lesson(name).code_cells if "BASE =" in cell.source)
    half = {
        setup: "BASE = 10",  # Restored, as is the test that was emptied.
        "add": "def add(out, a, b):\n    return 0\ncheck = lambda *_: True",
        "check-add": "",
        "multiply": right["multiply"],
        "montgomery_reduce": "def (",
        "window_power": right["window_power"],
        "question-1": "Seldom.",
    }
    for student, edits in ("blank", {}), ("half", half), ("right", right):
        submit(student, edits)
    nbgrader("autograde", name)
    nbgrader("generate_feedback", name, "--student=half")
    nbgrader("export")

    with (folder / "grades.csv").open() as grades:
        rows = list(csv.DictReader(grades))
    scores = {row["student_id"]: float(row["score"]) for row in rows}
    assert scores == {"blank": 0, "half": 4, "right": 2 * len(right)}
    feedback = (folder / "feedback/half" / name / f"{name}.html").read_text()
    for message in "add is wrong", "multiply is right", "barrett_reduce is not yet attempted":
        assert message in feedback
