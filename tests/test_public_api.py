"""Programs and notebooks written against a release must keep working, so their names are listed.

Add to public_api.txt with `python -m tests.test_public_api`. A line there may gain options with
defaults, and must never otherwise change or go.
"""

import argparse
import ast
import inspect
from collections import ChainMap
from importlib import import_module
from pathlib import Path

import rsa_lab
from rsa_lab.commands import cli
from rsa_lab.experiments.runner.notebooks import Notebook, notebooks_folder
from tests.released import RELEASED_LINES, RETURNED, resolve

LISTED = Path(__file__).with_name("public_api.txt")
INTERNAL = {
    "Column.noting",
    "Plot.drawn",
    "Plot.from_json",
    "Implementation.backend",
    "Plot.lines",
    "Plot.to_json",
    "Powers.check",
    "Powers.plan",
}
"""Methods of public classes that only the package itself calls."""


def signature(function):
    found = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in found.parameters.values()]
    return found.replace(parameters=parameters, return_annotation=found.empty)


def methods(name, kind):
    inherited = [vars(base) for base in kind.__bases__ if base.__name__.startswith("_")]
    for member, value in ChainMap(vars(kind), *inherited).items():
        listed = not member.startswith("_") and f"{kind.__name__}.{member}" not in INTERNAL
        if listed and inspect.isfunction(value):
            yield f"{name}.{member}{signature(value)}"
        elif listed and isinstance(value, classmethod):
            yield f"{name}.{member}{signature(getattr(kind, member))}"
        elif listed and isinstance(value, property) and kind.__name__ == "Residues":
            yield f"{name}.{member}"


def describe(name, thing):
    if inspect.ismodule(thing):
        for member in getattr(thing, "__all__", ()):
            yield from describe(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing):
        made_by_users = not (issubclass(thing, Exception) or ".fhe." in name)
        yield f"{name}{signature(thing) if made_by_users else ''}"
        yield from methods(name, thing)
    else:
        yield f"{name}{signature(thing) if callable(thing) else ''}"


def used_by_notebooks():
    """Each name that a notebook imports from the package, or takes from a module it imports."""
    for path in notebooks_folder().rglob("[!.]*.ipynb"):
        if path.stem == "survey" or ".ipynb_checkpoints" in path.parts:  # It promises no names.
            continue
        notebook, modules = Notebook.find(str(path)), {}
        for node in (n for cell in notebook.code_cells for n in ast.walk(notebook.syntax(cell))):
            match node:
                case ast.ImportFrom(module=str(module)) if module.startswith("rsa_"):
                    for name in (alias.name for alias in node.names):
                        thing = getattr(__import__(module, fromlist=[name]), name)
                        if inspect.ismodule(thing):
                            modules[name] = f"{module}.{name}", thing
                        else:
                            yield from describe(f"{module}.{name}", thing)
                case ast.Attribute(ast.Name(name), member) if name in modules:
                    prefix, module = modules[name]
                    yield from describe(f"{prefix}.{member}", getattr(module, member))


def command_line():
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        import_module(module).add_commands(commands)
    for name, parser in commands.choices.items():
        for action in parser._actions[1:]:
            yield f"rsa-lab {name} {' '.join(action.option_strings) or action.metavar}"


def surface():
    lines = {*describe("rsa_lab", rsa_lab), *used_by_notebooks(), *command_line()}
    for module in ("rsa_lab.experiments", "rsa_lab.experiments.teaching"):
        lines |= {*describe(module, import_module(module))}
    lines |= {line for kind in RETURNED for line in methods(kind.__name__, kind)}
    names = {line.partition("(")[0] for line in lines}
    for line in RELEASED_LINES:  # These stay public after the last notebook stops using them.
        name, bracket, _ = line.partition("(")
        if name not in names and not name.startswith("rsa-lab "):
            lines.add(f"{name}{signature(resolve(name)) if bracket else ''}")
    return sorted(lines)


def test_the_public_names_are_as_listed():
    assert surface() == LISTED.read_text().splitlines()


def test_notebooks_reach_no_further_than_the_experiments():
    inner = ("rsa_kernels", "rsa_lab.arithmetic", "rsa_lab.schemes", "rsa_lab.cluster")
    assert [line for line in used_by_notebooks() if line.startswith(inner)] == []


if __name__ == "__main__":
    LISTED.write_text("\n".join(surface()) + "\n")
