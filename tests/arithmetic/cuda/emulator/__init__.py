"""Runs the shipped PTX on the CPU, behind a library that passes for the NVIDIA driver."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.arithmetic.cuda.emulator.hardware import SETTINGS, Hardware
from tests.arithmetic.cuda.emulator.native import library_path

ROOT = Path(__file__).parents[4]
ON_A_CARD = os.environ.get("RSA_LAB_TEST_GPU") == "1"


def what_is_missing():
    """Why the emulator cannot run here, or None."""
    if sys.platform != "linux":
        return "the CUDA compiler needs Linux"
    if find_spec("numba_cuda") is None:
        return "the CUDA compiler is not installed: run `make setup CUDA=13`"
    return None if shutil.which("cc") else "the PTX emulator needs a C compiler (cc)"


def skip_or_fail(reason):
    """CI must not pass by skipping the CUDA tests."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def gpu_environment():
    """The environment in which a subprocess sees the card under test, real or emulated."""
    return dict(os.environ) if ON_A_CARD else emulator_environment()


def emulator_environment(**hardware):
    """The environment in which a subprocess sees the emulator, with these fields of `Hardware`."""
    if reason := what_is_missing():
        skip_or_fail(reason)
    environment = os.environ | {SETTINGS: json.dumps(vars(Hardware(**hardware)), default=str)}
    environment.pop("CUDA_VISIBLE_DEVICES", None)  # It speaks of the real cards.
    for name, first in {"LD_LIBRARY_PATH": library_path().parent, "PYTHONPATH": ROOT}.items():
        environment[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
    return environment
