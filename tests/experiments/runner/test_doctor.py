"""`rsa-lab doctor` and `--require`."""

import subprocess
import sys

import pytest

from rsa_lab.commands.cli import main
from rsa_lab.experiments.measure.machine import describe_machine, hardware_change
from rsa_lab.experiments.runner import doctor
from tests.arithmetic.cuda.emulator import emulator_environment
from tests.cluster.tasks import script
from tests.notebooks import rsa_lab


def findings(output):
    return dict(line.split(maxsplit=1) for line in output.splitlines())


def test_doctor_tries_every_back_end_and_each_card():
    environment = emulator_environment(busy=[0]) | {"RSA_LAB_MPIEXEC": "no-such-launcher"}
    done = rsa_lab("doctor", env=environment)
    found = findings(done.stdout)
    assert done.returncode == 0
    assert found["cpu"] == found["textbook"] == found["gmp"] == "works"
    assert found["cuda"].startswith("unavailable: another process has exclusive use")
    assert found["cuda:1"].startswith("works: PTX emulator")
    assert "2048-bit moduli take the usual kernel: an emulated card" in found["cuda:1"]
    assert "RSA_LAB_MPIEXEC names no-such-launcher" in found["mpi"]


def test_doctor_fails_on_wrong_arithmetic(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "powmod", lambda bases, *_, **__: bases)
    assert main(["doctor"]) == 1
    assert "BROKEN: WrongResult: back end cpu gave a wrong result" in capsys.readouterr().out


def test_requiring_a_card_leaves_an_exclusive_one_free(tmp_path):
    program = (
        f"from {doctor.__name__} import require; require(['cuda']); print(flush=True); input()"
    )
    environment = emulator_environment(exclusive=tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as runner:
        assert runner.stdout.readline()
        claim = "from rsa_lab.arithmetic.cuda import CudaBackend; CudaBackend().free_bytes()"
        subprocess.run([sys.executable, "-c", claim], env=environment, check=True)
        runner.communicate(b"\n")


def test_a_probe_that_crashes_is_reported_with_its_last_words(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "_visible_cards", lambda: 1)
    monkeypatch.setattr(sys, "executable", script(tmp_path / "python", "echo ouch >&2; exit 9"))
    with pytest.raises(RuntimeError, match=r"card 0 ended with status 9.*nvidia-smi.*ouch"):
        doctor.require(["cuda"])


def test_describing_the_machine_starts_no_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", script(tmp_path / "site", f"touch {tmp_path}/started"))
    machine = describe_machine.__wrapped__()
    assert not (tmp_path / "started").exists()
    assert 1 <= machine["physical_cores"] <= machine["cores"]


def test_hardware_differs_only_in_what_both_records_know():
    released = {"cpu": "AMD EPYC", "cores": 2, "gpu": "none"}
    zen3, zen5 = ({**released, "cpu_family": name} for name in ("znver3", "znver5"))
    assert hardware_change(released, zen3) == ""
    assert hardware_change(zen3, zen5) == "cpu_family = znver3, not znver5"
