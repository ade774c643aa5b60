"""An IPython shell in this process, worked cell by cell as JupyterLab would work a kernel."""

import contextlib
import io
import itertools
import os
import sys
import time
from pathlib import Path

import pytest
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from rsa_lab.experiments import Timed, Trial, start

CELLS = {
    "parameters": 'profile = "paper"\nsizes = [1, 2]\nrepeats = 1',
    "set-up": "from rsa_lab.experiments import Plot, reproduced_if, start_run\n"
    "from tests.experiments.live.kernel import clock\n"
    'run = start_run("toy", profile, sizes=sizes, repeats=repeats)',
    "workload": "def work(n):\n    return clock.trial(1 * n)",
    "ways": 'ways = {"x": lambda n: work(n)}',
    "a": 'a = run.sweep("a", n=run.params.sizes, implementations=ways)\n'
    'run.table("a", a, unit="s")',
    "b": 'b = run.sweep("b", n=run.params.sizes, implementations=ways)',
    "ratio": 'ratio = run.table("ratio", {"gain": a["x"] / b["x"]})',
    "total": "total = float(ratio.measured.gain.sum())",
    "calculated": 'run.table("total", {"value": {"sum": total}})',
    "claim": '@run.claim("t-1", "It gains.", "2", total=total)\n'
    "def rule(total):\n"
    '    return reproduced_if(total > 1, f"{total:.4f}", "It must exceed 1.")',
}
"""A notebook in which a verdict reaches its timings only through pandas and a plain float."""
_LATER = itertools.count(10, 10)


class Clock:
    """Makes trials that each report another time, and presses Ctrl-C when told to."""

    def __init__(self):
        self.calls, self.interrupt_at = 0, None

    def __reduce__(self):
        return "clock"  # Its state is the test's, and no part of the code that is timed.

    def trial(self, scale):
        def call():
            self.calls += 1
            if self.calls == self.interrupt_at:
                raise KeyboardInterrupt
            return Timed(1, scale * (1 + self.calls / 4096))

        return Trial(call, bool, warm_up=list)


clock = Clock()


class Screen(DisplayPublisher):
    def publish(self, data, metadata=None, *, transient=None, update=False, **_):
        id = (transient or {}).get("display_id")
        if not update or id in self.outputs:
            self.outputs[id] = self.outputs.get(id, (self.cell,))[0], data


def save_module(source):
    """Write mine.py, with a later time than any before, which is how an edit is told."""
    pytest.importorskip("IPython.extensions.autoreload")  # IPython 7's needs Python 3.11.
    Path("mine.py").write_text(source)
    os.utime("mine.py", (moment := time.time() + next(_LATER), moment))


def _is_notice(data):
    return "Run the cell" in data["text/plain"] or "Restart the" in data["text/plain"]


class Kernel:
    def __init__(self, cells, *, session=None):
        self.cells, self._main = dict(cells), sys.modules["__main__"]
        config = Config({"HistoryManager": {"enabled": False}})
        self.shell = InteractiveShell.instance(config=config, display_pub_class=Screen)
        self.shell.display_pub.outputs = {}
        if session:
            self.shell.user_ns["__session__"] = session
        clock.interrupt_at = None

    def close(self):
        InteractiveShell.clear_instance()
        sys.modules.pop("mine", None)
        start._runs.clear()
        sys.modules["__main__"] = self._main

    def run(self, *names):
        """Run these cells, or all. Returns what they printed, with any error's message."""
        printed, screen = io.StringIO(), self.shell.display_pub
        for name in names or self.cells:
            screen.cell = name
            screen.outputs = {id: out for id, out in screen.outputs.items() if out[0] != name}
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                self.error = self.shell.run_cell(self.cells[name], True).error_in_exec
            assert names or not self.error, printed.getvalue()
        assert "Error in callback" not in printed.getvalue(), printed.getvalue()
        return printed.getvalue()

    def edit(self, name, old, new):
        assert old in self.cells[name]
        self.cells[name] = self.cells[name].replace(old, new)

    @property
    def notice(self):
        """The line on what is stale, if the cell that ran last shows one. No other cell does."""
        outputs = self.shell.display_pub.outputs.values()
        texts = [(cell, data["text/plain"]) for cell, data in outputs if _is_notice(data)]
        assert [cell for cell, _ in texts] in ([], [self.shell.display_pub.cell])
        return "".join(text for _, text in texts)

    def shown(self, name):
        """The HTML under a cell, without its style."""
        outputs = self.shell.display_pub.outputs.values()
        pages = (
            data.get("text/html", "")
            for cell, data in outputs
            if cell == name and not _is_notice(data)
        )
        return "".join(page.rpartition("</style>")[2] for page in pages)
