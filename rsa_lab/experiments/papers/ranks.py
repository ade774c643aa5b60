"""MPI ranks for a cell, which stays empty where they cannot start."""

from collections.abc import Iterator
from contextlib import contextmanager

from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.experiments.measure.timing import EmptyCell


@contextmanager
def empty_without_ranks() -> Iterator[None]:
    """Turn a failure to start into the cell's reason. A rank that fails later is still an error."""
    try:
        yield
    except RankFailed:
        raise
    except ClusterError as error:
        raise EmptyCell(str(error).partition("; ")[0]) from None
