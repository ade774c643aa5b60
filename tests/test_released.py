"""Whatever was written against the release keeps working."""

import ast
import inspect

import pytest

from rsa_lab.experiments.runner.notebooks import Notebook
from tests.notebooks import Result
from tests.released import RELEASED_LINES, released_notebooks, resolve
from tests.test_public_api import command_line

FACTORY = object()


def assert_accepts_the_same(line, thing):
    """Each released way of passing each argument still binds, and no default has changed."""
    names = {"nan": float("nan"), "FACTORY": FACTORY}
    parameters = line[line.index("(") + 1 : -1].replace("<factory>", "FACTORY")
    old = inspect.signature(eval(f"lambda {parameters}: None", names)).parameters.values()
    new = inspect.signature(thing)
    for at, was in enumerate(old):
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            assert was.kind in [now.kind for now in new.parameters.values()], line
            continue
        if was.kind != was.KEYWORD_ONLY:
            new.bind_partial(*[None] * (at + 1))
        if was.kind == was.POSITIONAL_OR_KEYWORD and was.name in new.parameters:
            assert list(new.parameters).index(was.name) == at, line
        if was.kind != was.POSITIONAL_ONLY:
            new.bind_partial(**{was.name: None})
        if was.default not in (was.empty, FACTORY):
            assert repr(new.parameters[was.name].default) == repr(was.default), line
    required = [p for p in old if p.default is p.empty]
    new.bind(
        *[None for p in required if p.kind <= p.POSITIONAL_OR_KEYWORD],
        **{p.name: None for p in required if p.kind == p.KEYWORD_ONLY},
    )


def test_every_released_name_resolves_and_accepts_its_released_arguments():
    options = {*command_line()}
    for line in RELEASED_LINES:
        if line.startswith("rsa-lab "):
            assert line in options
        elif "(" in line:
            assert_accepts_the_same(line, resolve(line.partition("(")[0]))
        else:
            resolve(line)


@pytest.mark.parametrize(
    "changed",
    [lambda b, a=1: 0, lambda a, b=2: 0, lambda a, *, b=1: 0, lambda a, c=1: 0, lambda a, b: 0],
)
def test_a_changed_signature_is_noticed(changed):
    assert_accepts_the_same("f(a, b=1)", lambda a, b=1, c=2: 0)
    with pytest.raises((AssertionError, TypeError)):
        assert_accepts_the_same("f(a, b=1)", changed)


def test_every_import_and_call_of_the_released_notebooks_still_fits(tmp_path):
    calls = 0
    for path in released_notebooks(tmp_path):
        notebook, names = Notebook.find(str(path)), {}
        nodes = [node for cell in notebook.code_cells for node in ast.walk(notebook.syntax(cell))]
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom) and "rsa_lab" in ast.unparse(node):
                exec(ast.unparse(node), names)
        for node in (node for node in nodes if isinstance(node, ast.Call)):
            first, *rest = ast.unparse(node.func).split(".")
            if first in names and all(map(str.isidentifier, rest)):
                plain = [None for a in node.args if not isinstance(a, ast.Starred)]
                keywords = {keyword.arg: None for keyword in node.keywords if keyword.arg}
                function = eval(ast.unparse(node.func), names)
                inspect.signature(function).bind_partial(*plain, **keywords)
                calls += 1
    assert calls > 200


def test_a_released_notebook_runs_at_smoke_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released_notebooks(tmp_path)
    parameters, *cells = Notebook.find("wang2012.ipynb").only(["table3"]).code_cells
    exec("\n".join([parameters.source, "profile = 'smoke'", *(c.source for c in cells)]), {})
    table = Result(tmp_path / "results/notebook/wang2012", None).table(3).set_index("platform")
    assert (table.recrypt_s[["cpu", "kernels"]] > 0).all()
