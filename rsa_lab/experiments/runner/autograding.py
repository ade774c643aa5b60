"""nbgrader's steps for `autograde`. A course's nbgrader_config.py imports `STEPS` from here."""

from contextlib import suppress
from typing import Any

from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat.v4 import new_output
from nbgrader.converters import Autograde
from nbgrader.preprocessors import Execute
from nbgrader.utils import is_grade


class _KernelLost(Exception):
    pass


class Restarting(Execute):  # type: ignore[misc]
    """After a cell hangs or crashes, run the notebook again in a new kernel, without that cell.

    nbgrader would interrupt the cell, which compiled code ignores, and then grade nothing at all.
    """

    interrupt_on_timeout = False
    shutdown_kernel = "immediate"

    def preprocess(self, notebook: Any, resources: Any) -> Any:
        self.lost: set[int] = set()
        while True:
            with suppress(_KernelLost):
                return super().preprocess(notebook, resources)

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> Any:
        if index in self.lost:
            return cell, resources
        if is_grade(cell):  # A test that was tagged "skip-execution" would count as passed.
            cell.metadata.pop("tags", None)
        try:
            return super().preprocess_cell(cell, resources, index)
        except CellTimeoutError as error:
            name, cause = type(error).__name__, "This cell ran out of time. Is a loop endless?"
        except DeadKernelError as error:
            name, cause = (
                type(error).__name__,
                "This cell crashed Python. Is an index out of range?",
            )
        cell.outputs = [new_output("error", ename=name, evalue=cause, traceback=[cause])]  # type: ignore[no-untyped-call]
        self.lost.add(index)
        raise _KernelLost


STEPS = [
    Restarting if step is Execute else step for step in Autograde.autograde_preprocessors.default()
]
