"""The values that a notebook's parameters have, and the code that gives them others."""

import ast
import contextlib
import inspect
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nbformat.v4 import new_code_cell, new_notebook

from rsa_lab.experiments.runner.process import run_cells
from rsa_lab.experiments.runner.syntax import names_in, names_set, prepares, source_of, with_needs
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import PROFILES
from rsa_lab.experiments.store.records import as_json

LONG_INTEGER = r"-?0x[0-9a-f]{3500,}"
"""How `as_json` gives an integer that has too many digits for Python's JSON."""
_REMADE = {"tuple": "tuple({})", "set": "set({})", "ndarray": "__import__('numpy').array({})"}


class Values(NamedTuple):
    """By each parameter's name, its value as JSON holds it, and the name of its type."""

    plain: Json
    types: dict[str, str]

    def has(self, name: str, value: Any, profile: str) -> bool:
        """Whether the parameter has that value already."""
        now: Any = self.plain.get(name)
        return json.dumps(now.get(profile) if _by_profile(now) else now) == json.dumps(value)

    def assignment(self, name: str, value: Any) -> str:
        """A statement that gives the parameter a new value, of a type that the notebook expects."""
        if _by_profile(self.plain.get(name)):
            value = dict.fromkeys(PROFILES, value)
        text = re.sub(f"'({LONG_INTEGER})'", r"\1", repr(value))
        return f"{name} = {_REMADE.get(self.types.get(name, ''), '{}').format(text)}"


def _by_profile(value: Any) -> bool:
    return isinstance(value, dict) and {*value} == {*PROFILES}


def evaluate(code: Sequence[ast.stmt], names: Sequence[str], folder: Path) -> Values:
    """What these names are after the code. Literals are read, and anything else needs a kernel."""
    by_last_assignment = reversed(dict.fromkeys(reversed(names)))
    names = [name for name in by_last_assignment if not name.startswith("_")]
    wanted = {at for at, statement in enumerate(code) if names_set(statement) & {*names}}
    with contextlib.suppress(ValueError, TypeError):
        return Values(*_describe(dict(_literal(code[at]) for at in sorted(wanted)), names))
    wanted |= {at for at in range(max(wanted)) if prepares(code[at], shell=False)}
    ours = f"from typing import Any\n{inspect.getsource(as_json)}{inspect.getsource(_describe)}"
    ours += f"\nimport json\nprint(json.dumps(_describe(theirs, {names})))"
    cells = [source_of([code[at] for at in with_needs(code, wanted)])]
    cells.append(f"exec({ours!r}, {{'theirs': globals()}})")
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))  # type: ignore[no-untyped-call]
    executed, error = run_cells(notebook, folder, {"RSA_LAB_QUIET": "1"})
    outputs = executed["cells"][-1]["outputs"] if executed and not error else []
    if printed := "".join("".join(out["text"]) for out in outputs if out.get("name") == "stdout"):
        return Values(*json.loads(printed.splitlines()[-1]))
    raise ValueError(error or "their cell ends the notebook")


def _literal(statement: ast.stmt) -> tuple[str, Any]:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return name, ast.literal_eval(value)
    raise ValueError("not a literal")


def with_edits_inside(body: Sequence[ast.stmt], edits: Mapping[str, str]) -> list[ast.stmt]:
    """A cell's statements, with the assignments of the edited parameters that it goes on to use."""
    edited = []
    for at, statement in enumerate(body):
        used = names_set(statement) & set().union(*map(names_in, body[at + 1 :]))
        edited += [statement, *(ast.parse(edits[name]).body[0] for name in edits if name in used)]
    return edited


# The kernel is sent the source of these two, so they use nothing else of this module.


def _describe(variables: dict[str, Any], names: list[str]) -> tuple[Any, Any]:
    import contextlib

    plain = {}
    for name in names:
        with contextlib.suppress(KeyError, TypeError):
            plain[name] = as_json(variables[name])
    return plain, {name: type(variables[name]).__name__ for name in plain}
