"""Which of a notebook's globals a statement sets, and which it reads."""

import ast
import contextlib
import dis
from collections.abc import Iterator
from types import CodeType


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def names_set(node: ast.AST) -> set[str]:
    """The globals that it binds, or changes by an assignment or a list's or dict's method."""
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
            return names_in(value)
        case ast.Expr(ast.Call(ast.Attribute(value, "append" | "extend" | "update" | "add"))):
            return names_in(value)
    return set().union(*map(names_set, ast.iter_child_nodes(node)))


def names_read(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The globals that it reads as it runs, and those that its functions read when called.

    Bytecode tells a global from a local of the same name, and a loop's variable from an input.
    """
    module = ast.Module([statement], [])
    code = compile(module, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    now, stored = set(), set()
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("STORE_NAME", "STORE_GLOBAL"):
            stored.add(instruction.argval)
        elif instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            now |= {instruction.argval} - stored
    return now, {*_read_inside(code)} - stored


def without_magic(statement: ast.stmt) -> ast.stmt:
    """For `%time` and `%%time`, which reach us as a call with text, the code that they run."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic" | "run_line_magic"), arguments)):
            with contextlib.suppress(SyntaxError, ValueError):
                if body := ast.parse(ast.literal_eval(arguments[-1])).body:
                    block = ast.If(ast.Constant(True), body, [])
                    return ast.fix_missing_locations(ast.copy_location(block, statement))
    return statement


def _read_inside(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            instructions = dis.get_instructions(inner)
            yield from (i.argval for i in instructions if i.opname == "LOAD_GLOBAL")
            yield from _read_inside(inner)
