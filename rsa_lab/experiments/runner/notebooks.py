"""Notebooks as files: finding them, reading their parameters, and cutting them down."""

import ast
import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

from rsa_lab.atomic import draft_of
from rsa_lab.experiments.runner.syntax import names_in, names_set
from rsa_lab.experiments.store.checkout import PACKAGE, checkout
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import Paper, find_paper
from rsa_lab.experiments.store.places import check_file_name


def notebooks_folder() -> Path:
    """In a checkout the notebooks lie beside the package; in a wheel, inside it."""
    return (checkout() or PACKAGE) / "notebooks"


def copy_notebooks(target: Path, *, solutions: bool) -> tuple[list[Path], list[Path]]:
    """`rsa-lab init`: the files copied, and those that were there already and are left alone."""
    files = _files_in(notebooks_folder())
    return _write_new(target, {n: c for n, c in files if solutions or "solutions" not in n.parts})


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


@dataclass(frozen=True)
class Notebook:
    slug: str
    node: Any
    path: Path

    @classmethod
    def find(cls, name: str) -> "Notebook":
        """By a path that ends in .ipynb; or by its slug, in the current folder or among ours."""
        folders = Path(), notebooks_folder()
        paths = [Path(name)] if name.endswith(".ipynb") else [f / f"{name}.ipynb" for f in folders]
        if not (path := next(filter(Path.is_file, paths), None)):
            known = ", ".join(sorted({p.stem for f in folders for p in f.glob("*.ipynb")}))
            raise ValueError(f"no notebook {name!r}: choose from {known}, or give a path")
        try:
            node = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise ValueError(f"{path} is not a notebook") from None
        return cls(check_file_name(path.stem), node, path)

    @property
    def paper(self) -> Paper:
        """The paper that it gives to `start_run`, which a copy under another name keeps."""
        for node in (node for cell in self.code_cells for node in ast.walk(self.syntax(cell))):
            match node:
                case ast.Call(ast.Name("start_run"), [ast.Constant(str(slug)), *_]):
                    return find_paper(check_file_name(slug), self.path.parent)
        return find_paper(self.slug, self.path.parent)

    @property
    def code_cells(self) -> list[Any]:
        return [cell for cell in self.node.cells if cell.cell_type == "code"]

    def syntax(self, cell: Any) -> ast.Module:
        try:
            return ast.parse(TransformerManager().transform_cell(cell.source))  # type: ignore[no-untyped-call]
        except SyntaxError as error:
            raise ValueError(f"a cell of {self.slug} is not valid Python: {error}") from None

    @property
    def parameters(self) -> Json:
        """The assignments of the cell tagged "parameters", which must all be literals."""
        cells = [cell for cell in self.code_cells if _holds_parameters(cell)]
        found = {}
        for statement in self.syntax(cells[0]).body if cells else ():
            match statement:
                case ast.Assign(targets=[ast.Name(name)], value=value):
                    try:
                        found[name] = ast.literal_eval(value)
                    except ValueError:
                        raise ValueError(f"{self.slug}'s parameter {name} is no literal") from None
        return found

    def only(self, items: Iterable[str]) -> "Notebook":
        """Just the cells that make these tables and figures, and those whose names they use."""
        cells = self.code_cells
        trees = [self.syntax(cell) for cell in cells]
        makers = {item: at for at, tree in enumerate(trees) for item in _items_made(tree)}
        if unknown := [item for item in items if item not in makers]:
            raise ValueError(f"{self.slug} has no {unknown[0]!r}: choose from {', '.join(makers)}")
        wanted, needed = {makers[item] for item in items}, set[str]()
        for at in reversed(range(len(cells))):
            if at in wanted or _holds_parameters(cells[at]) or needed & names_set(trees[at]):
                wanted.add(at)
                needed |= names_in(trees[at])
        node = copy.copy(self.node)
        node.cells = [cells[at] for at in sorted(wanted)]
        return replace(self, node=node)


def _holds_parameters(cell: Any) -> bool:
    return "parameters" in cell.metadata.get("tags", [])


def _items_made(tree: ast.AST) -> Iterable[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(attr="table" | "figure" as kind), [ast.Constant(name), *_]):
                prefix = "table" if kind == "table" else "fig"
                yield f"{prefix}{name}" if isinstance(name, int) else str(name)
