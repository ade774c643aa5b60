import pytest

from rsa_lab.arithmetic.cuda.rns import fitness


@pytest.fixture
def unchecked(monkeypatch):
    """As in a new process: no kernel has been checked, and no race is remembered."""
    monkeypatch.setattr(fitness, "_faults", {})
    monkeypatch.setattr(fitness, "_shares", {})
