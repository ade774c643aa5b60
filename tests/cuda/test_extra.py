import subprocess
import sys

import pytest

from rsa_lab.arithmetic.cuda import extra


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
