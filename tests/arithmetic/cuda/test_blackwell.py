"""NVIDIA compiles for Blackwell with another compiler, so one case of each family runs its PTX."""

import random

import pytest

import rsa_lab
from rsa_lab.arithmetic.cuda import CudaBackend


@pytest.fixture(autouse=True)
def blackwell(emulator, monkeypatch):
    """Each case must load a kernel of its own, and from PTX for this card."""
    loaded, decode = [], emulator._program
    monkeypatch.setattr(emulator, "_program", lambda text: loaded.append(text) or decode(text))
    emulator.hardware.compute_capability_major = 12
    emulator.hardware.max_shared_memory_per_block_optin = 99 << 10
    yield
    assert loaded
    assert all(".target sm_120" in text for text in loaded)


@pytest.mark.parametrize(
    "family", [{}, {"thread_per_message": True}, {"tensor_cores": True}], ids=str
)
def test_powers_match_python(family):
    source = random.Random(0)
    n, bases = source.getrandbits(256) | 1, [source.getrandbits(256) for _ in range(35)]
    found = rsa_lab.powmod(bases, 0xBEEF, n, backend=CudaBackend(**family))
    assert found == [pow(x, 0xBEEF, n) for x in bases]


def test_a_product_by_transforms_matches_python():
    a, b = 2**40_000 - 1, random.Random(0).getrandbits(40_000)
    assert hex(rsa_lab.multiply(a, b, backend="cuda")) == hex(a * b)
