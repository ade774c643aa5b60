"""A course for nbgrader, made from the lessons and their solutions without importing it."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat

from rsa_lab.experiments.runner.syntax import calls, parse_cell, with_needs

EXERCISE_POINTS, QUESTION_POINTS = 2, 1
CONFIG = """\
# nbgrader reads this file when it is run in this folder.
from rsa_lab.experiments.runner.autograding import STEPS

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "rsa-lab"
# To hand out and collect through a folder that you and every student can write to:
# c.Exchange.root = "/srv/nbgrader/exchange"

# Seconds for one cell, which may have kernels to compile.
c.Execute.timeout = 180
# nbgrader's own steps, except that grading goes on after a cell that hangs or crashes.
c.Autograde.autograde_preprocessors = STEPS
# A warning does not make a right answer wrong.
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "(?s)."
"""
_PREFACE = f"""\
**This notebook is graded.** After each change to an exercise, run its cell and then the locked cell
beneath it, which earns {EXERCISE_POINTS} points if it passes. To answer a question, double-click
the cell beneath it, which earns up to {QUESTION_POINTS}. Optional parts earn no points.
Keep the notebook's name, and do not copy or delete its cells.

Grading runs the notebook from the top, without its pictures and races. So put any helper of your
own in the cell of the first exercise that uses it."""
_BLANK = "    raise NotImplementedError\n"
_QUESTION = re.compile(r"^(> \*\*Question (\d+)\.\*\*.*(?:\n>(?! \*\*Question).*)*)", re.MULTILINE)
_LINK = re.compile(r"\[([^\]]+)\]\((?:\.\./)*([\w./-]+(?:\.ipynb|\.py|\.md|/))(?:#[^)]*)?\)")


def course(lessons: Path) -> dict[Path, bytes]:
    """The files of a course, by name, with an assignment for each lesson in that folder."""
    files = {Path("nbgrader_config.py"): CONFIG.encode()}
    for path in sorted(lessons.glob("*.ipynb")):
        lesson, solutions = _read(path), _read(lessons / "solutions" / path.name)
        try:
            lesson.cells = list(_cells(lesson.cells, solutions.cells))
        except ValueError as error:
            raise ValueError(f"{path} cannot be made an assignment: {error}") from None
        text = nbformat.writes(lesson)  # type: ignore[no-untyped-call]
        files[Path("source", path.stem, path.name)] = f"{text}\n".encode()
    return files


def _cells(lesson: list[Any], solutions: list[Any]) -> Iterator[Any]:
    solved = {cell.id: cell.source for cell in solutions if _has(cell, "exercise")}
    numbered = re.split(r"^(\d+)\. ", solutions[-1].source, flags=re.MULTILINE)
    answers = dict(zip(numbered[1::2], numbered[2::2], strict=True))
    needed = _needed_for_grading(lesson, solved)
    headings: list[str] = []
    for cell in lesson:
        if cell.cell_type == "markdown":
            for at, (text, number) in enumerate(_cut_after_questions(cell.source)):
                yield _cell("markdown", f"{cell.id}-{at}", _LINK.sub(_unlinked, text), locked=True)
                for marks, title in re.findall(r"^(#+) (.*)", text, re.MULTILINE):
                    headings[len(marks) - 1 :] = [title]
                if number:
                    if number not in answers:
                        raise ValueError(f"its solutions do not answer question {number}")
                    answer = re.sub(r"\n +", "\n", answers[number].strip())
                    points = 0 if _optional(headings) else QUESTION_POINTS
                    yield _cell("markdown", f"question-{number}", answer, points, solution=True)
        elif _has(cell, "exercise"):
            worth = None if _optional(headings) else EXERCISE_POINTS
            yield from _exercise(cell, solved.get(cell.id, ""), worth)
        elif cell.id in needed:
            yield _cell("code", cell.id, cell.source, locked=True)
        else:  # Students may play with it. JupyterLab runs a cell with this tag, and nbgrader not.
            cell.metadata.tags = ["skip-execution"]
            yield cell
        if cell is lesson[0]:
            yield _cell("markdown", "how-it-is-graded", _PREFACE, locked=True)


def _exercise(cell: Any, solved: str, points: int | None) -> Iterator[Any]:
    """The function with its body marked as the solution, then a locked cell that checks it."""
    head, _, tail = cell.source.partition(_BLANK)
    if not (
        tail.lstrip().startswith("check(") and solved.startswith(head) and solved.endswith(tail)
    ):
        raise ValueError(f"{cell.id} must differ from its solution only in the line that raises")
    body = solved.removeprefix(head).removesuffix(tail)
    marked = f"{head}    ### BEGIN SOLUTION\n{body}    ### END SOLUTION"
    yield _cell("code", cell.id, marked, solution=True)
    call = tail.strip().replace("check", "assert_right", 1)
    source = f"from rsa_lab.experiments.teaching.assignments import assert_right\n\n{call}"
    test = _cell("code", f"check-{cell.id}", source, points, locked=True)
    test.metadata.tags = ["raises-exception"]  # So that "Run All Cells" goes on past it.
    yield test


def _needed_for_grading(lesson: list[Any], solved: dict[str, str]) -> set[str]:
    """The code up to the last exercise, less the pictures and races that nothing there needs."""
    cells = [cell for cell in lesson if cell.cell_type == "code"]
    trees = [parse_cell(solved.get(cell.id, cell.source)) for cell in cells]
    last = max((at for at, cell in enumerate(cells) if cell.id in solved), default=-1)
    wanted = {at for at in range(last + 1) if cells[at].id in solved or not _shows(cells[at])}
    return {cells[at].id for at in with_needs(trees, wanted)}


def _shows(cell: Any) -> bool:
    """Whether it draws a picture or runs a race, as opposed to defining a function that would."""
    parts: list[ast.AST] = []
    for statement in parse_cell(cell.source).body:
        parts += statement.decorator_list if isinstance(statement, ast.FunctionDef) else [statement]
    shown = (any(calls(part, name)) for part in parts for name in ("explore", "race", "compare"))
    return _has(cell, "uses-answers") or any(shown)


def _cut_after_questions(text: str) -> Iterator[tuple[str, str]]:
    """Pieces of prose, each with the number of the question that ends it, or with ""."""
    parts = [*_QUESTION.split(text), "", ""]
    for before, question, number in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if piece := (before + question).removesuffix("\n>").strip():
            yield piece, number


def _unlinked(link: re.Match[str]) -> str:
    """An assignment travels alone, so a link to another file becomes that file's name."""
    text, path = link.groups()
    return text if Path(path).name in text else f"{text} (`{path}`)"


def _optional(headings: list[str]) -> bool:
    return any(re.search(r"\boptional\b", title, re.IGNORECASE) for title in headings)


def _cell(
    kind: str,
    name: str,
    source: str,
    points: int | None = None,
    *,
    solution: bool = False,
    locked: bool = False,
) -> Any:
    role = {"grade": points is not None, "solution": solution, "locked": locked, "task": False}
    graded = {} if points is None else {"points": points}
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": name, **role, **graded}}
    new: Any = nbformat.v4.new_code_cell if kind == "code" else nbformat.v4.new_markdown_cell
    return new(source, id=name, metadata=nbformat.from_dict(metadata))  # type: ignore[no-untyped-call]


def _has(cell: Any, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
