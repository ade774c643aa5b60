"""Helpers for testing a paper's notebook: run it at smoke size, and try its claims' rules."""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pandas as pd

from rsa_lab.experiments.measure.columns import Column, Entry, as_column
from rsa_lab.experiments.present.tables import published_frame
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.store.paper import find_paper

RSA_LAB = [sys.executable, "-m", "rsa_lab"]


@dataclass
class Result:
    """The files that one notebook left."""

    results: Path
    figures: Path

    def table(self, name):
        """table(3) or table("samples"), as it is on disk. An absent note is ""."""
        path = self.results / f"{'table' * isinstance(name, int)}{name}.csv"
        return pd.read_csv(path, dtype={"note": str, "evidence": str}).fillna(
            {"note": "", "evidence": ""}
        )

    @property
    def claims(self):
        return self.table("claims").set_index("id")

    @property
    def verdicts(self):
        return self.table("claims").set_index("id").verdict.to_dict()

    @property
    def figure_names(self):
        return {p.stem for p in self.figures.glob("*.png") if p.with_suffix(".svg").exists()}


def rsa_lab(*arguments, env=None, cwd=None):
    """Run the command line in a process of its own. `env` adds to the environment."""
    command, environment = [*RSA_LAB, *map(str, arguments)], {**os.environ, **(env or {})}
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def run_notebook(name, out, *, env=None, **parameters):
    """Run "slug" or "slug:table3" at smoke size into the folder `out`. Any warning fails."""
    options = [word for key, value in parameters.items() for word in ("-p", key, value)]
    done = rsa_lab("reproduce", name, "--profile", "smoke", "--out", out, *options, env=env)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    slug = Path(name.partition(":")[0]).stem
    result = Result(out / "results/local" / slug, out / "figures/local" / slug)
    for cell in nbformat.read(result.results / "notebook.ipynb", as_version=4).cells:
        for output in cell.get("outputs", []):
            assert output.get("name") != "stderr", output.text
            assert not re.search(r"\w+Warning\b", output.get("text", "")), output.text
    return result


def run_as_a_reader(slug, out):
    """Run a paper with no GPU, and with the line that adds a reader's function uncommented."""
    notebook = Notebook.find(slug)
    for cell in notebook.code_cells:
        cell.source = re.sub(r'(?m)^# (?=\w+\["mine"\])', "", cell.source)
    nbformat.write(notebook.node, path := out / f"{slug}.ipynb")
    return run_notebook(str(path), out, env={"CUDA_VISIBLE_DEVICES": ""})


def published(slug, number):
    """What `run.published(number)` gives, as evidence to alter."""
    return published_frame(find_paper(slug).printed(f"table{number}"))


def made_up(values, *axes, spread=0.0, notes=()):
    """A column of invented evidence: a number, or {label: number} with None for an empty cell."""
    exact = as_column(values, axes)
    entries = {
        key: Entry(e.value, e.value * (1 - spread), e.value * (1 + spread), tuple(notes))
        for key, e in exact.entries.items()
    }
    return Column(exact.axes, entries, exact.recipe)


def claim_rules(slug):
    """Each claim's rule by id. A rule sees the notebook's imports and functions, and no results."""
    notebook, rules, names = Notebook.find(slug), {}, {}
    for statement in (s for cell in notebook.code_cells for s in notebook.syntax(cell).body):
        claim = None
        match statement:
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Attribute(attr="claim"), [id, *_])]):
                claim, statement.decorator_list = id.value, []
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef):
            exec(compile(ast.Module([statement], []), slug, "exec"), names)
        if claim:
            rules[claim] = names[statement.name]
    return rules


def assert_rules_flip(slug, cases: Mapping[str, list[tuple[str, dict]]]):
    """`cases` gives for every claim some (verdict, evidence) pairs, with two verdicts or more."""
    rules = claim_rules(slug)
    assert cases.keys() == rules.keys()
    for claim, pairs in cases.items():
        found = [rules[claim](**evidence) for _, evidence in pairs]
        assert [v.verdict for v in found] == [verdict for verdict, _ in pairs], (claim, found)
        assert len({v.verdict for v in found}) > 1, f"{claim} is never shown to flip"
