"""Run cells through papermill in a new kernel of this interpreter, and leave no process behind."""

import contextlib
import json
import logging
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

START_SECONDS = 60
LAUNCH = [sys.executable, "-m", "ipykernel_launcher", "--HistoryManager.enabled=False"]
"""As JupyterLab starts a kernel. A user's own "python3" kernel could be another interpreter."""
_WATCH_SECONDS = 0.25
_LONGEST_SOCKET_FOLDER = 80
"""In bytes. A socket's whole path may have 103 on macOS, and 107 on Linux."""
_PATH_VARIABLES = ("PYTHONPATH", "RSA_LAB_CACHE")
"""A relative path in these starts from our folder, and not from the kernel's."""


class Outcome(NamedTuple):
    notebook: dict[str, Any] | None
    """With its outputs, if the kernel lived to the end."""
    error: str | None


def run_cells(
    notebook: Any,
    folder: Path,
    variables: Mapping[str, str],
    watch: Callable[[int], bool] = lambda _: False,
) -> Outcome:
    """Run a notebook in `folder`, with these environment variables beside ours.

    `watch` is told the number of cells begun, four times a second. If it returns true, the kernel
    and all that it started are killed.
    """
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(prefix="rsa-lab-") as scratch, ThreadPoolExecutor(1) as pool:
        kernel = _Kernel(Path(scratch), folder.resolve(), variables)
        output = Path(scratch, "notebook.ipynb")
        job = pool.submit(
            papermill.execute_notebook,
            notebook,
            str(output).replace("{", "{{").replace("}", "}}"),  # It is taken for a template.
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=START_SECONDS,
            iopub_timeout=60,
            record_timing=False,
            kernel_manager_class=kernel.manager_class(),
            on_cell_execute=kernel.count_cell,
        )
        try:
            while not wait([job], _WATCH_SECONDS).done and not watch(kernel.cells_begun):
                pass
        finally:
            while not job.done():
                kernel.kill()
                wait([job], _WATCH_SECONDS)
            kernel.close()
        match error := job.exception():
            case None:
                return Outcome(json.loads(output.read_bytes()), None)
            case papermill.PapermillExecutionError():
                words = f"{error.ename}: {error.evalue}".split()
                return Outcome(json.loads(output.read_bytes()), " ".join(words))
        kind = type(error).__name__ if kernel.cells_begun else "the kernel did not start"
        return Outcome(None, f"{kind}: {error}{kernel.last_words()}")


class _Kernel:
    """The process and the sockets that papermill makes, and forgets if the kernel never answers."""

    def __init__(self, scratch: Path, folder: Path, variables: Mapping[str, str]) -> None:
        self.scratch, self.folder, self.log = scratch, folder, scratch / "kernel.log"
        # IPython gets a home of its own: the user's may be read-only, or run start-up files.
        self.environment = {**os.environ, **variables, "IPYTHONDIR": str(scratch)}
        for name in filter(os.environ.get, _PATH_VARIABLES):
            paths = map(os.path.abspath, os.environ[name].split(os.pathsep))
            self.environment[name] = os.pathsep.join(paths)
        self.cells_begun = 0
        self.process: Any = None
        self.contexts: list[Any] = []

    def count_cell(self, **_: object) -> None:
        self.cells_begun += 1

    def manager_class(self) -> type[AsyncKernelManager]:
        kernel, scratch = self, str(self.scratch)

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                super().__init__(**options, connection_file=f"{scratch}/kernel.json")
                if len(os.fsencode(scratch)) < _LONGEST_SOCKET_FOLDER:
                    self.transport, self.ip = "ipc", f"{scratch}/socket"
                kernel.contexts.append(self.context)

            @property
            def kernel_spec(self) -> KernelSpec:
                return KernelSpec(argv=[*LAUNCH, "-f", "{connection_file}"], language="python")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                options |= {"env": kernel.environment, "cwd": str(kernel.folder)}
                try:
                    # A cell's output reaches the notebook. The rest matters if the kernel dies.
                    with kernel.log.open("ab") as log:
                        await super().start_kernel(**options, stderr=log)
                finally:
                    kernel.process = getattr(self.provisioner, "process", None)

            def client(self, **options: Any) -> Any:
                client: Any = super().client(**options)
                # The process is watched instead, and the heartbeat's thread would hold a socket.
                client.start_channels = partial(client.start_channels, hb=False)
                kernel.contexts.append(client.context)
                return client

            async def _async_interrupt_kernel(self) -> None:
                """A shutdown begins with SIGINT, which a kernel that is tidying up reports."""
                if not kernel.cells_begun:  # It has not answered, and so will not hear a request.
                    kernel.kill()

            interrupt_kernel = _async_interrupt_kernel  # The name that jupyter-client 7 calls.

        return Manager

    def kill(self) -> None:
        """Kill the kernel and its descendants, which may have left its process group."""
        if self.process is None or self.process.poll() is not None:
            return
        with contextlib.suppress(psutil.NoSuchProcess):
            kernel = psutil.Process(self.process.pid)
            kernel.suspend()  # So that it starts nothing more while its descendants are listed.
            for process in [*kernel.children(recursive=True), kernel]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def close(self) -> None:
        self.kill()
        if self.process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)  # Whatever a dead kernel has left.
            self.process.wait()
        for context in self.contexts:
            context.destroy(linger=0)  # Or else it waits for ever to deliver its messages.

    def last_words(self) -> str:
        said = self.log.read_text(errors="replace").strip() if self.log.exists() else ""
        return f"; the kernel last said: {said.splitlines()[-1][:300]}" if said else ""
