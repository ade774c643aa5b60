"""Edits, restarts, resumes and cleans in any order leave each result true or marked.

A timing is n · FACTOR · scale() seconds and a little more, so it shows the code that made it.
"""

import json
import random
import sys
from pathlib import Path

import pandas as pd
import pytest

from rsa_lab.commands.cli import main
from rsa_lab.experiments.live.origins import StaleInput
from rsa_lab.experiments.store.samples import read_samples
from tests.experiments.live.kernel import CELLS, clock, save_module
from tests.experiments.toy import write_notebook

NOTEBOOK = CELLS | {
    "set-up": "%load_ext autoreload\n%autoreload 2\nimport mine\n" + CELLS["set-up"],
    "workload": "FACTOR = 1\ndef work(n):\n    return clock.trial(FACTOR * mine.scale() * n)",
}


class Reader:
    def __init__(self, start, monkeypatch, seed):
        self.start, self.source, self.cells = start, random.Random(seed), dict(NOTEBOOK)
        self.factor = self.scale = 1
        self.sizes, self.remarks, self.at, self.seen = [1, 2], 0, 0, set()
        self.fresh = self.marked = 0
        self._patch, clock.calls = monkeypatch, 0
        monkeypatch.setattr("rsa_lab.experiments.runner.reproduce.execute", self._execute)
        monkeypatch.setattr("rsa_lab.experiments.runner.reproduce.write_report", lambda *_: "")
        self.save()
        self.restart()
        self.kernel.run()

    def save(self):
        remark = "# A remark.\n" * self.remarks
        save_module(f"{remark}def scale():\n    return {self.scale}\nUNUSED = {self.remarks}\n")
        self.cells["workload"] = remark + NOTEBOOK["workload"].replace("= 1", f"= {self.factor}")
        self.cells["parameters"] = NOTEBOOK["parameters"].replace("[1, 2]", str(self.sizes))

    def run_cell(self, name=None):
        order = list(self.cells)
        jump = self.source.random() < 0.25
        self.at = self.source.randrange(len(order)) if jump else (self.at + 1) % len(order)
        interrupted = not name and self.source.random() < 0.15
        clock.interrupt_at = clock.calls + self.source.randint(1, 2) if interrupted else None
        self.kernel.cells = self.cells
        self.kernel.run(name or order[self.at])
        clock.interrupt_at = None
        assert isinstance(self.kernel.error, StaleInput | KeyboardInterrupt | NameError | None)

    def edit_cell(self):
        self.factor = self.source.choice([1, 2, 4])
        self.save()
        self.run_cell("workload")

    def edit_module(self):
        self.scale = self.source.choice([1, 8])
        self.save()
        self.run_cell("ways")

    def edit_parameter(self):
        self.sizes = sorted(self.source.sample(range(1, 4), 2))
        self.save()
        self.run_cell("parameters")
        self.at = 0

    def edit_nothing_timed(self):
        self.run_cell("workload")
        before, self.remarks = marked("notebook"), self.remarks + 1
        self.save()
        self.run_cell("workload")
        assert marked("notebook") == before

    def restart(self):
        self.kernel = self.start(self.cells)
        self.kernel.run("parameters", "set-up", "workload")
        self.at = 2

    def clean(self):
        assert main(["clean"]) == 0
        self.seen = samples_in("local", "notebook")

    def resume(self):
        write_notebook(Path("toy.ipynb"), *self.cells.values())
        stop = self.source.random() < 0.4
        self.interrupt_at = clock.calls + self.source.randint(1, 4) if stop else None
        status = main(["reproduce", "toy.ipynb", "--profile", "paper", "--resume"])
        assert status in (0, int(stop))
        for folder in Path("results/local").glob("toy*/"):
            self.check(folder)
            assert status or (len(stored(folder)), marked("local")) == (4, set())
        self.restart()

    def _execute(self, notebook, parameters, place, required, watch):
        kernel = self.start(
            dict(enumerate(c.source for c in notebook.given(parameters).code_cells))
        )
        clock.interrupt_at = self.interrupt_at
        with self._patch.context() as patch:
            patch.setenv("RSA_LAB_PLACE", json.dumps([str(f.resolve()) for f in place.folders]))
            for name in kernel.cells:
                if kernel.run(name) is not None and kernel.error:
                    return repr(kernel.error)
        return None

    def check(self, folder):
        """Work each unmarked result out afresh from samples.csv."""
        samples = pd.read_csv(folder / "samples.csv")
        a, b = (samples[samples.sweep == name].seconds.to_numpy() for name in "ab")
        now = [n * self.factor * self.scale for n in self.sizes]
        for name, values in stored(folder).items():
            self.marked += values is None
            if values is not None:
                self.fresh += 1
                right = a if name == "a" else a / b if name == "ratio" else [(a / b).sum()]
                assert values == pytest.approx(list(right), rel=1e-4), name
                for seconds in (a, b)[: 1 if name == "a" else 2]:
                    assert list(seconds) == pytest.approx(now, rel=0.2), name


def stored(folder):
    """Each result's values, or None if it is marked."""
    found = {}
    for path in folder.glob("*.csv"):
        frame = pd.read_csv(path)
        values = frame.measured if path.stem == "claims" else frame.iloc[:, 1]
        found[path.stem] = None if "stale" in path.read_text() else values.tolist()
    del found["samples"]
    return found


def marked(run):
    return {name for name, values in stored(Path(f"results/{run}/toy")).items() if values is None}


def samples_in(*runs):
    paths = (path for run in runs for path in Path("results").glob(f"{run}/*/samples.csv"))
    return {sample for path in paths for sample in read_samples(path)}


@pytest.mark.parametrize("seed", range(4))
def test_each_result_is_true_to_the_present_code_or_marked(start, monkeypatch, seed):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    reader = Reader(start, monkeypatch, seed)
    steps = {reader.run_cell: 20, reader.resume: 2, reader.clean: 1, reader.restart: 1}
    edits = reader.edit_cell, reader.edit_module, reader.edit_parameter, reader.edit_nothing_timed
    steps |= dict.fromkeys(edits, 1)
    for step in reader.source.choices(list(steps), list(steps.values()), k=80):
        step()
        reader.check(Path("results/notebook/toy"))
        assert bool(reader.kernel.notice) >= bool(marked("notebook"))
        assert reader.seen <= samples_in("*"), "a sample was lost"
        reader.seen = samples_in("*")
    assert min(reader.fresh, reader.marked) > 10
    reader.kernel.run()
    reader.check(Path("results/notebook/toy"))
    assert (marked("notebook"), reader.kernel.notice) == (set(), "")
