"""Run one notebook through papermill, in this interpreter, and leave no process behind."""

import contextlib
import json
import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

from rsa_lab.atomic import write_atomically
from rsa_lab.experiments.run import HOME_VARIABLE, PLACE_VARIABLE, REQUIRED_VARIABLE
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.store.checkout import PACKAGE
from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.places import Place

_WATCH_SECONDS = 0.25
_LONGEST_SOCKET_PATH = 80
_KERNEL_LOG = "kernel.log"


def execute(
    notebook: Notebook,
    parameters: Json,
    place: Place,
    required: Sequence[str],
    watch: Callable[[float], bool],
) -> str | None:
    """Leave the executed notebook in `place`, and return its error if it had one.

    `watch` is told the share of cells done, four times a second. If it returns true, the kernel
    and all that it started are killed.
    """
    managers: list[AsyncKernelManager] = []
    started: list[object] = []
    folders = json.dumps([str(place.results.resolve()), str(place.figures.resolve())])
    variables = {
        PLACE_VARIABLE: folders,
        HOME_VARIABLE: str(notebook.path.parent.resolve()),
        REQUIRED_VARIABLE: " ".join(required),
        "RSA_LAB_QUIET": "1",
    }
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(prefix="rsa-lab-") as scratch, ThreadPoolExecutor(1) as pool:
        output = Path(scratch, "notebook.ipynb")
        job = pool.submit(
            papermill.execute_notebook,
            notebook.node,
            str(output).replace("{", "{{").replace("}", "}}"),  # It is taken for a template.
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
            iopub_timeout=60,
            record_timing=False,
            kernel_manager_class=_manager_class(scratch, variables, managers),
            on_cell_execute=lambda cell, cell_index: started.append(cell),
        )
        try:
            while not wait([job], _WATCH_SECONDS).done:
                if watch(max(0, len(started) - 1) / (len(notebook.code_cells) + 1)):
                    break
        finally:
            while not job.done():
                for manager in managers:
                    _kill_tree(getattr(manager.provisioner, "pid", None))
                wait([job], _WATCH_SECONDS)
        error = job.exception()
        last_words = _last_line(Path(scratch, _KERNEL_LOG))
        if output.exists() and (not error or isinstance(error, papermill.PapermillExecutionError)):
            try:
                write_atomically(place.results / "notebook.ipynb", _tidied(output, place, scratch))
            except OSError as full_disk:
                error = error or full_disk
    if isinstance(error, papermill.PapermillExecutionError):
        return " ".join(f"{error.ename}: {error.evalue}".split())
    return f"{type(error).__name__}: {error}{last_words}" if error else None


def _last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return f"; the kernel last said: {lines[-1][:300]}" if lines else ""


def _manager_class(
    scratch: str, variables: dict[str, str], made: list[Any]
) -> type[AsyncKernelManager]:
    """A user's own "python3" kernel could be another interpreter, so ours is named outright."""
    beside = f"__import__('sys').path.append(__import__('os').environ['{HOME_VARIABLE}'])"
    launch = ["-P", "-m", "ipykernel", "--HistoryManager.enabled=False", "-c", beside]
    spec = KernelSpec(argv=[sys.executable, *launch, "-f", "{connection_file}"], language="python")

    class ThisPython(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options, connection_file=f"{scratch}/kernel.json")
            if len(scratch) < _LONGEST_SOCKET_PATH:
                self.transport, self.ip = "ipc", f"{scratch}/socket"
            made.append(self)

        @property
        def kernel_spec(self) -> KernelSpec:
            return spec

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # IPython gets a home of its own: the user's may be read-only, or run start-up files.
            environment = {**os.environ, **variables, "IPYTHONDIR": scratch}
            # A cell's output reaches the notebook. The rest matters only if the kernel dies.
            with Path(scratch, _KERNEL_LOG).open("ab") as log:
                await super().start_kernel(**{**options, "env": environment, "stderr": log})

        async def _async_interrupt_kernel(self) -> None:
            """A shutdown begins with SIGINT, which a kernel that is still tidying up reports."""

    return ThisPython


def _kill_tree(pid: int | None) -> None:
    """Kill a process and its descendants, which may have left its process group."""
    if pid is None:
        return
    with contextlib.suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(pid)
        kernel.suspend()  # So that it starts nothing more while its descendants are listed.
        for process in [*kernel.children(recursive=True), kernel]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _tidied(executed: Path, place: Place, scratch: str) -> str:
    """The notebook without papermill's bookkeeping, or any path of this machine."""
    notebook = json.loads(executed.read_bytes())
    for part in (notebook, *notebook["cells"]):
        part["metadata"].pop("papermill", None)
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    root = place.results.resolve().parents[2]
    folders = {scratch, sys.prefix, sys.base_prefix, PACKAGE.parent, root, os.path.expanduser("~")}  # noqa: PTH111
    for folder in sorted(map(str, folders), key=len, reverse=True):
        if len(folder) > 1:  # A picture's base64 can spell "/root/", but not after these marks.
            text = re.sub(
                rf"(?:(?<=[\s'\"(=:])|(?<=\dm)){re.escape(folder)}/(?![\w+/]{{80}})", ".../", text
            )
    return text
