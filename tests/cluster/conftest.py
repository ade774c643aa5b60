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


@pytest.fixture
def no_process_left():
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before
