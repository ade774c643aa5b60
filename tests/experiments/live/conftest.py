import pytest

from tests.experiments.live.kernel import CELLS, Kernel


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a kernel, after stopping the last one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setattr("os.fsync", lambda _: None)
    kernels = []

    def start(cells=CELLS, **options):
        if kernels:
            kernels.pop().close()
        kernels.append(Kernel(cells, **options))
        return kernels[0]

    yield start
    kernels.pop().close()
