"""These tests run on the emulator, or with RSA_LAB_TEST_GPU=1 on a real card.

The stand-in driver is loaded while tests are collected, before anything can load a real one. It
reports no driver except during the tests of this folder, so other tests see no GPU.
"""

import ctypes
from dataclasses import replace

import pytest

from rsa_lab.arithmetic import ring
from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.cuda.runtime import card
from tests.arithmetic.cuda.emulator import ON_A_CARD, library_path, skip_or_fail, what_is_missing

if not ON_A_CARD and not what_is_missing():
    ctypes.CDLL(library_path())


def _forget_the_card():
    card._usable_card.cache_clear()
    ring._remembered.clear()
    ring.forget_estimates()


@pytest.fixture
def emulator(monkeypatch):
    """The stand-in driver, with a card plugged in."""
    if ON_A_CARD:
        pytest.skip("this test needs the stand-in driver")
    if reason := what_is_missing():
        skip_or_fail(reason)
    from tests.arithmetic.cuda.emulator import driver

    monkeypatch.setattr(driver, "hardware", replace(driver.hardware, status="SUCCESS"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    driver.counts.clear()
    driver.timeline.clear()
    _forget_the_card()
    yield driver
    _forget_the_card()


@pytest.fixture
def gpu(request):
    """The card under test. If a real one was asked for and there is none, the test fails."""
    if not ON_A_CARD:
        request.getfixturevalue("emulator")
    assert find_card().emulated != ON_A_CARD
    return find_card()
