import pytest

from rsa_lab.arithmetic.cuda.rns import verdict


@pytest.fixture
def unchecked(monkeypatch):
    """As in a new process: no kernel has been checked, and no race is remembered."""
    monkeypatch.setattr(verdict, "_faults", {})
    monkeypatch.setattr(verdict, "_shares", {})
