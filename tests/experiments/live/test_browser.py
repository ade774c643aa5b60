"""`make lab` as a researcher uses it: editing a paper's parameter, and running single cells."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from rsa_lab.commands.cli import main
from tests.experiments.teaching import jupyter
from tests.experiments.teaching.test_browser import page  # noqa: F401

MAKEFILE = Path(__file__).parents[3] / "Makefile"
IN_THE_TERMINAL = """async () => {
    const terminal = await jupyterapp.serviceManager.terminals.startNew();
    let text = "";
    return new Promise(resolve => {
        terminal.messageReceived.connect((_, message) => {
            if (/status \\d/.test(text += message.content)) resolve(text);
        });
        terminal.send({type: "stdin", content: ["command -v rsa-lab; echo status $?\\r"]});
    });
}"""


def through_make(command, env, **options):
    """Start the server as `make lab` does, for a user who has not activated its environment."""
    make = [
        "make",
        "-f",
        MAKEFILE,
        "lab",
        f"PYTHON={sys.executable}",
        f"ARGS={' '.join(command[3:])}",
    ]
    return subprocess.Popen(make, env={**env, "PATH": os.defpath, "SHELL": "/bin/sh"}, **options)


def test_no_stale_number_goes_unmarked(page, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(jupyter, "subprocess", SimpleNamespace(Popen=through_make))
    assert main(["init", str(tmp_path / "lab/notebooks"), "--paper", "toy2030"]) == 0
    (tmp_path / "lab/kernels").mkdir()

    def run_cell(number, text=None):
        cell = page.locator(".jp-CodeCell").nth(number)
        cell.locator(".cm-content").click()
        if text:
            page.keyboard.press("Control+End")
            page.keyboard.insert_text(text)
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
        return cell.locator(".jp-OutputArea")

    def wait_for_kernel():
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'")

    def results():
        """Whether the table, the figure's caption and the verdict are marked."""
        return ["stale" in text.lower() for text in page.locator(".rsa-lab").all_inner_texts()]

    with jupyter.jupyterlab(tmp_path / "lab", tmp_path / "home") as address:
        jupyter.run_all_cells(page, address("notebooks/toy2030.ipynb"))
        page.locator(".verdict").first.wait_for()
        assert not any(results())

        run_cell(3)
        page.locator(".verdict.stale").first.wait_for()
        page.get_by_text("since the timings of decryption have been replaced").wait_for()
        assert results()[:4] == [False, True, True, True]  # The second is now that notice.

        run_cell(0, "\nkey_bits = [768]").get_by_text("key_bits has changed").wait_for()
        page.get_by_text("STALE (key_bits has changed): Table 1").wait_for()
        run_cell(3).get_by_text("First run the cell that calls start_run").wait_for()
        run_cell(1)
        run_cell(3).get_by_text("768").wait_for()
        run_cell(4)
        run_cell(5).locator(".verdict.reproduced, .verdict.inconclusive").wait_for()

        # A reloaded page has lost the way to earlier outputs, and a new kernel all its history.
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        wait_for_kernel()
        run_cell(2, "\nseed = 5").get_by_text("timings of decryption are stale").wait_for()
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        wait_for_kernel()
        run_cell(0)
        run_cell(1)
        notice = run_cell(2).get_by_text("timings of decryption are stale")
        assert "table1, fig1, toy2030-1: seed has changed" in notice.inner_text()

        assert "status 0" in page.evaluate(IN_THE_TERMINAL)
        listing = page.evaluate("jupyterapp.serviceManager.contents.get('')")["content"]
        assert "kernels" in [entry["name"] for entry in listing]
