"""Whether a run has the cores, and the parameters, that a paper's figure needs."""

from collections.abc import Mapping
from typing import Any

from rsa_lab.experiments.measure.timing import EmptyCell
from rsa_lab.experiments.measure.verdicts import Verdict, not_testable
from rsa_lab.experiments.run import Run


def need_cores(run: Run, workers: int) -> None:
    """Leave a cell empty if it has more workers than cores, unless `crowded_rows` asks for it."""
    if workers > run.physical_cores and not run.params.crowded_rows:
        raise EmptyCell("too few cores; set crowded_rows to time it anyway")


def differing(run: Run, **theirs: Any) -> dict[str, Any]:
    """Those of the paper's parameters that this run lacks. It must have every value of a list."""

    def has(name: str, value: Any) -> bool:
        ours = getattr(run.params, name)
        return {*value} <= {*ours} if isinstance(value, list) else bool(ours == value)

    return {name: value for name, value in theirs.items() if not has(name, value)}


def off_the_paper(unlike: Mapping[str, Any], measured: str, **hardware: Any) -> Verdict:
    """The verdict of a run that lacks the parameters `unlike`, as `differing` gives them."""
    settings = " and ".join(
        f"{name} to include {', '.join(map(str, value))}"
        if isinstance(value, list)
        else f"{name} to be {value}"
        for name, value in unlike.items()
    )
    missing = f"This run's parameters are not the paper's, whose figure needs {settings}."
    return not_testable(missing, measured, **hardware, **unlike)
