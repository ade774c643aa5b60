"""Runs the shipped PTX on the CPU, behind a library that passes for the NVIDIA driver."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.cuda.emulator.native import library_path

ROOT = Path(__file__).parents[3]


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


def emulator_environment():
    """The environment in which a subprocess sees the emulator as its GPU."""
    if reason := what_is_missing():
        skip_or_fail(reason)
    environment = dict(os.environ, RSA_LAB_TEST_EMULATOR="1")
    for name, first in {"LD_LIBRARY_PATH": library_path().parent, "PYTHONPATH": ROOT}.items():
        environment[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
    return environment
