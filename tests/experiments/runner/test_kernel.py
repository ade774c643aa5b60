"""A kernel that cannot start gives an error, and leaves neither a process nor a ZeroMQ context."""

import sys
import tempfile

import psutil
import pytest
import zmq
from nbformat.v4 import new_code_cell, new_notebook

from rsa_lab.experiments.runner import process

WITH_A_CHILD = """
import os, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"], start_new_session={apart})
with open("pids", "w") as file:
    print(os.getpid(), child.pid, file=file)
print("no luck", file=sys.stderr, flush=True)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs one cell, and checks that every context made on the way has been closed."""
    contexts, make = [], zmq.Context.__init__

    def noting(context, *arguments, **options):
        make(context, *arguments, **options)
        contexts.append(context)

    def run(source="pass", **options):
        cells = [new_code_cell(source)]
        outcome = process.run_cells(new_notebook(cells=cells), tmp_path, {}, **options)
        assert contexts
        assert all(context.closed for context in contexts)
        return outcome

    monkeypatch.setattr(zmq.Context, "__init__", noting)
    return run


def survivors(folder):
    pids = map(int, (folder / "pids").read_text().split())
    found = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    return [p for p in psutil.wait_procs(found, 1)[1] if p.status() != psutil.STATUS_ZOMBIE]


def test_a_temporary_folder_that_cannot_hold_a_socket_does_no_harm(run, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="临时" * 16, dir="/tmp") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        notebook, error = run("print(6 * 7)")
    assert error is None
    assert notebook["cells"][0]["outputs"][0]["text"] == ["42\n"]


def test_a_kernel_that_dies_at_once(run, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "LAUNCH", [sys.executable, "-c", WITH_A_CHILD.format(apart=False)])
    error = run().error
    assert error.startswith("the kernel did not start")
    assert error.endswith("the kernel last said: no luck")
    assert survivors(tmp_path) == []


def test_a_kernel_that_never_answers(run, tmp_path, monkeypatch):
    silent = WITH_A_CHILD.format(apart=True) + "time.sleep(600)"
    monkeypatch.setattr(process, "LAUNCH", [sys.executable, "-c", silent])
    monkeypatch.setattr(process, "START_SECONDS", 2)
    assert "did not start: Kernel didn't respond in 2 seconds" in run().error
    assert survivors(tmp_path) == []


def test_a_kernel_that_is_stopped_before_it_answers(run, tmp_path, monkeypatch):
    silent = WITH_A_CHILD.format(apart=True) + "open('ready', 'w'); time.sleep(600)"
    monkeypatch.setattr(process, "LAUNCH", [sys.executable, "-c", silent])
    assert "did not start" in run(watch=lambda _: (tmp_path / "ready").exists()).error
    assert survivors(tmp_path) == []


def test_a_kernel_that_cannot_be_launched(run, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "LAUNCH", [str(tmp_path / "no-python")])
    assert "did not start: [Errno 2] No such file" in run().error


def test_a_socket_that_cannot_be_opened(run, tmp_path, monkeypatch):
    (folder := tmp_path / ("x" * 110)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(process, "_LONGEST_SOCKET_FOLDER", 1000)
    before = set(psutil.Process().children())
    assert "did not start" in run().error
    assert set(psutil.Process().children()) <= before
