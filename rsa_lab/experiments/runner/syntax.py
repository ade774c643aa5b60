"""What the code of a cell sets and reads, inside IPython's magics too."""

import ast
import contextlib
import copy
import re
from collections.abc import Container, Iterator, Sequence

from IPython.core.inputtransformer2 import TransformerManager

_RUN_PYTHON = ("time", "timeit", "capture", "prun")
_OPTIONS = re.compile(r"(\s*-[nrplsTDv]\s*\S+|\s*--?[a-z-]+(?=\s))*")
_CHANGING = {"add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "reverse"}
_CHANGING |= {"seed", "setdefault", "shuffle", "sort", "update"}


def parse_cell(source: str) -> ast.Module:
    """The cell as Python, with the code of `%%time` and its kin in place of the magic."""
    try:
        tree = ast.parse(TransformerManager().transform_cell(source))  # type: ignore[no-untyped-call]
    except SyntaxError:
        if not re.fullmatch(r"[a-z_]+ +[^\s=(].*", source.strip()):
            raise
        return parse_cell(f"%{source.strip()}")  # On a cell's only line, a magic needs no %.
    return ast.fix_missing_locations(_OpenMagics().visit(tree))  # type: ignore[no-any-return]


class _OpenMagics(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        return _code_in(node.value) or self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match _code_in(node):
            case [ast.Expr(value)]:  # As in `x = %time f()`.
                return value
        return self.generic_visit(node)


def _code_in(node: ast.AST) -> list[ast.stmt]:
    name, line, body = [*_magic(node), "", "", ""][:3]
    if name not in _RUN_PYTHON:
        return []
    line = _OPTIONS.sub("", f"{line} ", count=1).strip()
    if name == "capture" and line:
        line += ": object"  # The variable that takes the output.
    with contextlib.suppress(SyntaxError):  # IPython will say what is wrong.
        return parse_cell(line).body + parse_cell(body).body
    return []


def _magic(node: ast.AST) -> list[str]:
    """The name, the line and perhaps the body of a magic. That of `!command` is named "!"."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            texts = [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
            return ["!", *texts] if method in ("system", "getoutput") else texts
    return []


def names_in(tree: ast.AST) -> set[str]:
    """Every name in it, with those that a command takes as `$name` or `{name}`."""
    nodes = list(ast.walk(tree))
    commands = " ".join(text for node in nodes for text in _magic(node))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {*re.findall(r"[${](\w+)", commands)}


def names_set(node: ast.AST) -> set[str]:
    """The globals that it binds, or changes by an assignment or a list's or dict's method."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, asname):
            return {asname or name.partition(".")[0]}
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return set()
        case ast.Name(name, ast.Store() | ast.Del()):
            return {name}
        case ast.Subscript(value) | ast.Attribute(value) if not isinstance(node.ctx, ast.Load):
            return names_in(value)
        case ast.Expr(ast.Call(ast.Attribute(value, method))) if method in _CHANGING:
            return names_in(value)
    return set().union(*map(names_set, ast.iter_child_nodes(node)))


def prepares(tree: ast.AST, *, shell: bool = True) -> bool:
    """Whether later code may need it though no name shows that, as with `%run` or `import *`.

    Without `shell`, the commands of a shell do not count.
    """
    for node in ast.walk(tree):
        match node:
            case ast.alias("*") | ast.Attribute(attr="chdir" | "environ"):
                return True
            case ast.Attribute(ast.Name("sys"), "path"):
                return True
        if (magic := _magic(node)) and (shell or magic[0] not in ("!", "bash", "sh", "script")):
            return True
    return False


def with_needs(trees: Sequence[ast.AST], wanted: Container[int]) -> list[int]:
    """The places of the wanted code, and of the earlier code that sets the names it uses."""
    kept, needed = [], set[str]()
    for at in reversed(range(len(trees))):
        if at in wanted or needed & names_set(trees[at]):
            kept.append(at)
            needed |= names_in(trees[at])
    return kept[::-1]


def calls(tree: ast.AST, name: str) -> Iterator[ast.Call]:
    """The calls of a function or method of that name."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)) if called == name:
                yield node


def source_of(statements: list[ast.stmt]) -> str:
    return ast.unparse(_LongInHex().visit(ast.Module(copy.deepcopy(statements), [])))


class _LongInHex(ast.NodeTransformer):
    """Python neither writes nor reads an integer of over 4,300 decimal digits."""

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, int) and node.value.bit_length() > 1000:
            return ast.Name(f"({node.value:#x})")
        return node
