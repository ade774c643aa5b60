import pytest

from rsa_lab.experiments import start_run


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run of Fadhil's paper as JupyterLab would begin it, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return start_run("fadhil2014", "paper", repeats=3)


@pytest.fixture
def saved(tmp_path):
    """Where `run` leaves its results."""
    return tmp_path / "results/notebook/fadhil2014"
