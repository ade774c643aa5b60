"""The notebook's set-up. What the ranks themselves run is in rsa_lab.cluster.trials."""

from collections.abc import Sequence

from rsa_lab.experiments.measure.machine import describe_machine
from rsa_lab.experiments.run import Run


def rank_counts_of(run: Run) -> list[int]:
    """Those that were asked for, and the two that a first speed-up needs."""
    return sorted({1, 2, *run.params.ranks})


def largest_world(run: Run) -> int:
    """The largest rank count for which this machine has the cores."""
    return max(ranks for ranks in rank_counts_of(run) if ranks <= run.physical_cores)


def setup(file_kb: Sequence[int], ranks: Sequence[int]) -> dict[str, str]:
    """The rows of Table 3, for the machine that runs the notebook."""
    machine = describe_machine()
    versions = ", ".join(f"{name} {machine['packages'][name]}" for name in ("python", "numba"))
    return {
        "hardware": f"{machine['cpu']}, {machine['cores']} CPUs, {machine['memory_gb']} GB RAM",
        "software": f"{machine['system']}, MPI: {machine['mpi']}, {versions}",
        "file_sizes": ", ".join(map(size_label, file_kb)),
        "processors": ",".join(map(str, ranks)),
    }


def size_label(kb: int) -> str:
    return f"{kb} KB" if kb % 1024 else f"{kb // 1024} MB"
