"""A program that follows the docs must keep working, so the names that they show are listed.

Add to public_api.txt with `python -m tests.test_public_api`. A line there may gain options with
defaults, and must never otherwise change or go.
"""

import argparse
import inspect
import re
from collections import ChainMap
from importlib import import_module
from pathlib import Path

import rsa_lab
from rsa_lab.commands import cli
from rsa_lab.experiments.bench.comparison import Comparison
from rsa_lab.experiments.measure.columns import Column
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.run import Run

LISTED = Path(__file__).with_name("public_api.txt")
ROOT = Path(__file__).parents[1]
DOCS = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
RETURNED = [Column, Comparison, Implementation, Run, Sweep]
"""Classes that users meet only as results, so that their methods count and their makers do not."""
INTERNAL = {
    "Column.note_read",
    "Column.noting",
    "Column.renewed",
    "Plot.drawn",
    "Plot.from_json",
    "Implementation.backend",
    "Plot.lines",
    "Plot.to_json",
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


def command_line():
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        import_module(module).add_commands(commands)
    for name, parser in commands.choices.items():
        for action in parser._actions[1:]:
            yield f"rsa-lab {name} {' '.join(action.option_strings) or action.metavar}"


def surface():
    lines = {*describe("rsa_lab", rsa_lab), *command_line()}
    for module in ("rsa_lab.experiments", "rsa_lab.experiments.teaching"):
        lines |= {*describe(module, import_module(module))}
    lines |= {line for kind in RETURNED for line in methods(kind.__name__, kind)}
    return sorted(lines)


def test_the_public_names_are_as_listed():
    assert surface() == LISTED.read_text().splitlines()


def test_the_docs_show_every_listed_name():
    names = [line.partition("(")[0] for line in LISTED.read_text().splitlines()]
    last_parts = {name.rpartition(".")[2] for name in names if not name.startswith("rsa-lab ")}
    assert last_parts - set(re.findall(r"\w+", DOCS)) == set()


if __name__ == "__main__":
    LISTED.write_text("\n".join(surface()) + "\n")
