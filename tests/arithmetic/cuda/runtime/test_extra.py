import os
import re
import subprocess
import sys

import pytest

from rsa_lab.arithmetic.cuda.runtime import extra
from tests.arithmetic.cuda.emulator import ROOT


@pytest.mark.parametrize(
    ("answer", "chosen", "reason"),
    [
        ("echo '9.0, 580.65.06'", "cu13", "CUDA 13"),
        ("echo '7.5, 550.54.15'", "cu12", "driver 550"),
        ("echo '7.0, 580.65.06'", "cu12", "CUDA 12"),
        ("echo '9.0, 590.1'; echo '7.0, 590.1'", "cu12", "CUDA 12"),
        ("echo '6.1, 580.1'; echo '12.0, 580.1'", "cu13", "CUDA 13"),
        ("echo '6.0, 580.1'", "", "compute capability 7.0"),
        ("echo '8.0, 515.43'", "", "update it to 525"),
        ("echo '[N/A], 580.1'", "", "make setup CUDA=13"),
        ("echo 'No devices were found'; exit 6", "", "make setup CUDA=13"),
        (None, "", "make setup CUDA=13"),
    ],
)
def test_the_extra_fits_the_cards_and_the_driver(tmp_path, answer, chosen, reason):
    if answer:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    without_packages = [sys.executable, "-S", extra.__file__]
    done = subprocess.run(without_packages, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, chosen)
    assert reason in done.stderr


@pytest.mark.parametrize(
    ("toolkit", "status", "steps"),
    [(12, 0, ["install", "uninstall"]), (12, 1, ["install"]), (13, 0, ["install"])],
)
def test_cuda_13_is_removed_once_12_is_installed(tmp_path, toolkit, status, steps):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho "$@"\nexit {status}\n')
    python.chmod(0o755)
    command = ["make", "-s", "setup", f"CUDA={toolkit}", f"PYTHON={python}"]
    calls = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [call.split()[2] for call in calls] == steps
    if "uninstall" in steps:
        pinned = re.findall(r"^nvidia-[\w-]+", (ROOT / "constraints/default.txt").read_text(), re.M)
        assert set(pinned) - set(calls[1].split()) == {"nvidia-cuda-nvdisasm"}


def test_kernels_compile_under_a_numpy_without_row_stack(emulator, tmp_path):
    script = (
        "import numba, numpy; vars(numpy).pop('row_stack', None); "
        "from rsa_kernels.cuda.build import Kernel, machine_code; "
        "assert machine_code(Kernel('rows', 'gather'), (9, 0))"
    )
    env = os.environ | {"RSA_LAB_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
