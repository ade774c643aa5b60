"""Notebooks as files: finding them, reading their parameters, and cutting them down."""

import ast
import copy
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

from rsa_lab.atomic import draft_of
from rsa_lab.experiments.storage import PACKAGE, Json, check_file_name, checkout


def notebooks_folder() -> Path:
    """In a checkout the notebooks lie beside the package; in a wheel, inside it."""
    return (checkout() or PACKAGE) / "notebooks"


def copy_notebooks(target: Path, *, solutions: bool) -> tuple[list[Path], list[Path]]:
    """`rsa-lab init`: the files copied, and those that were there already and are left alone."""
    folder, copied, kept = notebooks_folder(), [], []
    for source in sorted(folder.rglob("*")):
        name = source.relative_to(folder)
        litter = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
        if litter or source.is_dir() or ("solutions" in name.parts and not solutions):
            continue
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft_of(target / name, overwrite=False) as draft:
                draft.write_bytes(source.read_bytes())
            copied.append(name)
        except FileExistsError:
            kept.append(name)
    return copied, kept


@dataclass(frozen=True)
class Notebook:
    slug: str
    node: Any

    @classmethod
    def find(cls, name: str) -> "Notebook":
        """By its slug, or by a path that ends in .ipynb."""
        path = Path(name) if name.endswith(".ipynb") else notebooks_folder() / f"{name}.ipynb"
        if not path.is_file():
            known = ", ".join(sorted(p.stem for p in notebooks_folder().glob("*.ipynb")))
            raise ValueError(f"no notebook {name!r}: choose from {known}, or give a path")
        try:
            node = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise ValueError(f"{path} is not a notebook") from None
        return cls(check_file_name(path.stem), node)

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
            if at in wanted or _holds_parameters(cells[at]) or needed & _names_set(trees[at]):
                wanted.add(at)
                needed |= _names_used(trees[at])
        node = copy.copy(self.node)
        node.cells = [cells[at] for at in sorted(wanted)]
        return Notebook(self.slug, node)


def _holds_parameters(cell: Any) -> bool:
    return "parameters" in cell.metadata.get("tags", [])


def _items_made(tree: ast.AST) -> Iterable[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(attr="table" | "figure" as kind), [ast.Constant(name), *_]):
                prefix = "table" if kind == "table" else "fig"
                yield f"{prefix}{name}" if isinstance(name, int) else str(name)


def _names_used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _names_set(node: ast.AST) -> set[str]:
    """The globals that a cell binds, or changes by an assignment or a list's or dict's method."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, asname):
            return {asname or name.partition(".")[0]}
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return set()
        case ast.Name(name, ast.Store()):
            return {name}
        case ast.Subscript(value, ctx=ast.Store()) | ast.Attribute(value, ctx=ast.Store()):
            return _names_used(value)
        case ast.Expr(ast.Call(ast.Attribute(value, "append" | "extend" | "update" | "add"))):
            return _names_used(value)
    return set().union(*map(_names_set, ast.iter_child_nodes(node)))
