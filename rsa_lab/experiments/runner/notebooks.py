"""Notebooks as files: finding them, reading their parameters, and cutting them down."""

import ast
import contextlib
import copy
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import nbformat

from rsa_lab.atomic import draft_of
from rsa_lab.experiments.runner.assignments import course
from rsa_lab.experiments.runner.parameters import Values, evaluate, with_edits_inside
from rsa_lab.experiments.runner.syntax import (
    calls,
    names_in,
    names_set,
    parse_cell,
    prepares,
    source_of,
    with_needs,
)
from rsa_lab.experiments.store.checkout import PACKAGE, checkout
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import Paper, find_paper
from rsa_lab.experiments.store.places import check_file_name

_INJECTED = "injected-parameters"
"""Papermill's tag for a cell that sets parameters from outside."""
_NO_VALUES = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LONGEST_SLUG = 200
"""In bytes. A folder's name may have 255, with its suffixes."""


def notebooks_folder() -> Path:
    """In a checkout the notebooks lie beside the package; in a wheel, inside it."""
    return (checkout() or PACKAGE) / "notebooks"


def copy_notebooks(target: Path, *, solutions: bool) -> tuple[list[Path], list[Path]]:
    """`rsa-lab init`: the files copied, and those that were there already and are left alone."""
    files = _files_in(notebooks_folder())
    return _write_new(target, {n: c for n, c in files if solutions or "solutions" not in n.parts})


def write_course(target: Path) -> tuple[list[Path], list[Path]]:
    """`rsa-lab init --assignments`: likewise, for the lessons as nbgrader's sources."""
    return _write_new(target, course(notebooks_folder() / "lessons"))


def write_paper(target: Path, slug: str) -> tuple[list[Path], list[Path]]:
    """`rsa-lab init --paper`: likewise, for a small paper to make one's own."""
    if (notebooks_folder() / f"{check_file_name(slug)}.ipynb").exists() or slug[0] == "-":
        raise ValueError(f"{slug!r} cannot name a new paper: choose another name")
    files = {
        Path(str(name).replace("SLUG", slug)): content.replace(b"SLUG", slug.encode())
        for name, content in _files_in(Path(__file__).with_name("new_paper"))
    }
    return _write_new(target, files)


def _files_in(folder: Path) -> Iterable[tuple[Path, bytes]]:
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        name = path.relative_to(folder)
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts):
            yield name, path.read_bytes()


def _write_new(target: Path, files: dict[Path, bytes]) -> tuple[list[Path], list[Path]]:
    written, kept = [], []
    for name, content in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft_of(target / name, overwrite=False) as draft:
                draft.write_bytes(content)
            written.append(name)
        except FileExistsError:
            kept.append(name)
    return written, kept


def slug_of(path: Path) -> str:
    """The name of the folder for a notebook's results: "Copy of x (1)" gives "Copy-of-x-1"."""
    with contextlib.suppress(ValueError):
        if len(os.fsencode(path.stem)) <= _LONGEST_SLUG:
            return check_file_name(path.stem)
    slug = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", path.stem)))
    with contextlib.suppress(ValueError):
        if len(slug.encode()) <= _LONGEST_SLUG:
            return check_file_name(slug)
    return f"{slug[:40] or 'notebook'}-{zlib.crc32(os.fsencode(path.stem)):08x}"


def split_items(text: str) -> tuple[str, str]:
    """NOTEBOOK and ITEMS from NOTEBOOK[:ITEMS], where the notebook's name may hold a colon too."""
    name, colon, items = text.rpartition(":")
    whole = not colon or text.endswith(".ipynb") or Path(f"{text}.ipynb").is_file()
    return (text, "") if whole else (name, items)


@dataclass(frozen=True)
class Notebook:
    slug: str
    node: Any
    path: Path
    _evaluated: dict[str, Values] = field(default_factory=dict, repr=False, compare=False)
    """What each text of the parameters gave. The notebooks made from this one share it."""

    @classmethod
    def find(cls, name: str) -> "Notebook":
        """By a path that ends in .ipynb; or by its name, in the current folder or among ours."""
        folders = Path(), notebooks_folder()
        paths = [Path(name)] if name.endswith(".ipynb") else [f / f"{name}.ipynb" for f in folders]
        if not (path := next(filter(Path.is_file, paths), None)):
            known = ", ".join(sorted({p.stem for f in folders for p in f.glob("*.ipynb")}))
            raise ValueError(f"no notebook {name!r}: choose from {known}, or give a path")
        try:
            node = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise ValueError(f"{path} is not a notebook") from None
        node.cells = [cell for cell in node.cells if _INJECTED not in _tags(cell)]
        return cls(slug_of(path), node, path)

    @property
    def paper(self) -> Paper:
        """The paper that it gives to `start_run`, which a copy under another name keeps."""
        slug = self.slug
        for call in self._calls("start_run"):
            match [*call.args, *(each.value for each in call.keywords if each.arg == "slug")]:
                case [ast.Constant(str(slug)), *_]:
                    break
                case [ast.Name(name), *_]:
                    slug = str(self.parameters.get(name, slug))
        return find_paper(check_file_name(slug), self.path.parent)

    @property
    def code_cells(self) -> list[Any]:
        return [cell for cell in self.node.cells if cell.cell_type == "code"]

    def syntax(self, cell: Any) -> ast.Module:
        try:
            return parse_cell(cell.source)
        except SyntaxError as error:
            raise ValueError(f"a cell of {self.slug} is not valid Python: {error}") from None

    @property
    def parameters(self) -> Json:
        """What the parameters' cell sets, as JSON holds it. Other kinds of value are left out."""
        return copy.deepcopy(self._values().plain)

    @property
    def axes(self) -> set[str]:
        """The names that are given whole to a sweep as an axis, as `n` or `run.params.n`."""
        given = (each for call in self._calls("sweep") for each in call.keywords)
        values = (each.value for each in given if each.arg != "repeats")
        return {getattr(value, "attr", getattr(value, "id", "")) for value in values}

    def given(self, values: Mapping[str, Any]) -> "Notebook":
        """As if these parameters had been edited, so that those computed from them follow."""
        notebook, now, edits = self, self._values(), {}
        profile = values.get("profile", now.plain.get("profile"))
        for name in self.parameters:  # In the cell's order, so each follows those it needs.
            if name in values and not now.has(name, values[name], profile):
                edits[name] = now.assignment(name, values[name])
                notebook = self._edited(edits)
                now = notebook._values()
        return notebook

    def only(self, items: Iterable[str]) -> "Notebook":
        """Just the cells that make these tables and figures, and those that they need."""
        cells, holders = self.code_cells, self._parameter_cells()
        trees = [self.syntax(cell) for cell in cells]
        makers = {item: at for at, tree in enumerate(trees) for item in _items_made(tree)}
        if unknown := [item for item in items if item not in makers]:
            raise ValueError(f"{self.slug} has no {unknown[0]!r}: choose from {', '.join(makers)}")
        wanted = {*holders, *(makers[item] for item in items)}
        wanted |= {at for at in range(max(wanted)) if prepares(trees[at])}
        return self._with([cells[at] for at in with_needs(trees, wanted)])

    def _calls(self, name: str) -> list[ast.Call]:
        cells = (cell for cell in self.code_cells if name in cell.source)
        return [call for cell in cells for call in calls(self.syntax(cell), name)]

    def _with(self, cells: list[Any]) -> "Notebook":
        node = copy.copy(self.node)
        node.cells = cells
        return replace(self, node=node)

    def _parameter_cells(self) -> list[int]:
        """Those tagged "parameters"; or else those that set the profile or `start_run`'s values."""
        cells = self.code_cells
        if tagged := [at for at, cell in enumerate(cells) if "parameters" in _tags(cell)]:
            return tagged
        trees = [self.syntax(cell) for cell in cells]
        started = (at for at, tree in enumerate(trees) if any(calls(tree, "start_run")))
        trees, names = trees[: next(started, len(trees)) + 1], self._passed_on()
        return [at for at, tree in enumerate(trees) if names_set(tree) & names]

    def _passed_on(self) -> set[str]:
        started = self._calls("start_run")
        arguments = (each for call in started for each in (*call.args, *call.keywords))
        return {"profile"}.union(*map(names_in, arguments))

    def _values(self) -> Values:
        """Only what the parameters need is run, and nothing from `start_run` on."""
        holders, passed_on = self._parameter_cells(), self._passed_on()
        statements, names = [], []
        for at, cell in enumerate(self.code_cells[: max(holders, default=-1) + 1]):
            statements += [(at in holders, statement) for statement in self.syntax(cell).body]
        statements = list(takewhile(lambda pair: not _starts_run(pair[1]), statements))
        for statement in (statement for is_held, statement in statements if is_held):
            found = names_set(statement)
            names += sorted(found & passed_on if isinstance(statement, _NO_VALUES) else found)
        code = [statement for _, statement in statements]
        if (text := source_of(code)) not in self._evaluated:
            try:
                self._evaluated[text] = evaluate(code, names, self.path.parent)
            except ValueError as error:
                raise ValueError(f"the parameters of {self.slug} failed: {error}") from None
        return self._evaluated[text]

    def _edited(self, edits: Mapping[str, str]) -> "Notebook":
        """With these assignments, by name, after each parameters' cell that sets the name."""
        code_cells = self.code_cells
        holders, cells = [code_cells[at] for at in self._parameter_cells()], []
        tags = ["parameters"] * any("parameters" in _tags(cell) for cell in holders)
        for cell in self.node.cells:
            cells.append(cell)
            if any(cell is holder for holder in holders):
                tree = self.syntax(cell)
                if (body := with_edits_inside(tree.body, edits)) != tree.body:
                    cells[-1] = _new_cell(source_of(body), tags)
                if lines := [edits[name] for name in edits if name in names_set(tree)]:
                    cells.append(_new_cell("\n".join(lines), [*tags, _INJECTED]))
        return self._with(cells)


def _tags(cell: Any) -> list[str]:
    return list(cell.metadata.get("tags", []))


def _new_cell(source: str, tags: list[str]) -> Any:
    return nbformat.v4.new_code_cell(source, metadata={"tags": tags})  # type: ignore[no-untyped-call]


def _starts_run(statement: ast.stmt) -> bool:
    return not isinstance(statement, _NO_VALUES) and any(calls(statement, "start_run"))


def _items_made(tree: ast.AST) -> Iterable[str]:
    for kind, prefix in ("table", "table"), ("figure", "fig"):
        for call in calls(tree, kind):
            match [*call.args, *(each.value for each in call.keywords if each.arg == "number")]:
                case [ast.Constant(name), *_] if isinstance(call.func, ast.Attribute):
                    yield f"{prefix}{name}" if isinstance(name, int) else str(name)
