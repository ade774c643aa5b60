from contextlib import suppress

import psutil
import pytest

from rsa_lab.cluster import launcher
from rsa_lab.cluster.errors import ClusterError


@pytest.fixture(scope="session")
def mpi():
    """Skips only where no MPI is installed: one that is installed must work."""
    try:
        launcher.find_launcher()
    except ClusterError as error:
        pytest.skip(str(error))


def ranks_and_helpers():
    """Our descendants, less the resource tracker that an earlier test's process pool has left."""
    family = psutil.Process().children(recursive=True)
    return [p for p in family if "multiprocessing.resource_tracker" not in _command(p)]


def _command(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


@pytest.fixture
def no_process_left():
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before
