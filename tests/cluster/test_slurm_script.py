import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "docs" / "reproduce.slurm"


def test_the_job_ends_at_once_on_a_node_with_no_gpu(tmp_path):
    command = Path(sys.executable).with_name("rsa-lab")
    environment = {**os.environ, "RSA_LAB": str(command), "CUDA_VISIBLE_DEVICES": ""}
    job = subprocess.run(
        ["bash", SCRIPT, "alshorman2018", "--profile", "smoke"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    (line,) = job.stderr.splitlines()
    assert job.returncode == 2
    assert "CUDA" in line
    assert not (tmp_path / "results").exists()
