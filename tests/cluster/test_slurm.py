"""Ranks and the main job under a real Slurm."""

import json
import os
import shlex
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from rsa_kernels.cache import cache_folder
from rsa_lab.experiments.measure.timing import EMULATED
from tests.arithmetic.cuda.emulator import ROOT, emulator_environment, skip_or_fail
from tests.cluster.slurm import NODES, processes_with, running_slurm, wait_until, what_is_missing

pytestmark = pytest.mark.usefixtures("mpi")

NO_GPU = "alshorman2018"
SRUN = ["env", "RSA_LAB_MPIEXEC=srun --mpi=pmi2"]
PROGRAM = """
import json, sys
from rsa_lab.cluster.world import World
from tests.cluster.tasks import nodes
with World(int(sys.argv[1])) as world:
    print(json.dumps(world.run(nodes)))
"""
CARDS_PROGRAM = PROGRAM.replace("nodes", "cards")
FULL_HEAP_PROGRAM = r"""
import mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
from rsa_lab.cluster import worker
blocks = [b"\xff" * size for _ in range(5000) for size in (600, 4000)]
del blocks[::2]  # So each small allocation of MPI's has no zeros after it.
world, _, seats = worker._join(2)
print("seats:", len(seats))
MPI.Finalize()
"""


@pytest.fixture(scope="module")
def slurm():
    if os.environ.get("CI") != "true":
        pytest.skip("Slurm's daemons are started only with CI=true")
    if reason := what_is_missing():
        skip_or_fail(reason)
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, running_slurm(Path(folder)) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("job", "launcher", "ranks", "nodes"),
    [
        ("salloc -N2 -n4", [], 4, 2),
        ("salloc -N1 -n2", [], 2, 1),
        ("srun -n1 -c2", [], 2, 1),
        ("srun -n1 -c2 --mpi=pmi2", [], 3, 1),
        ("salloc -N2 -n4 srun -N1 -n1 -c2 --mpi=pmi2", [], 2, 2),
        ("salloc -N2 -n4", SRUN, 5, 2),
        ("srun -n1 -c2", SRUN, 3, 1),
    ],
)
def test_ranks_start_on_the_jobs_nodes(slurm, job, launcher, ranks, nodes):
    command = [*job.split(), *launcher, sys.executable, "-c", PROGRAM, ranks]
    places = json.loads(slurm(*command, cwd=ROOT))
    assert (len(places), len(set(places))) == (ranks, nodes)
    assert set(places) <= set(NODES)


def test_ranks_of_srun_connect_whatever_their_heap_holds(slurm):
    srun = ["timeout", "60", "srun", "-N2", "-n2", "--mpi=pmi2", "--kill-on-bad-exit"]
    output = slurm(*srun, sys.executable, "-c", FULL_HEAP_PROGRAM, cwd=ROOT)
    assert output.count("seats: 2") == 2


def test_ranks_of_a_batch_job_reach_both_nodes(slurm, tmp_path):
    command = shlex.join([sys.executable, "-c", PROGRAM, "2"])
    options = ["--nodes=2", "--cpus-per-task=2", f"--output={tmp_path}/output"]
    slurm("sbatch", "--wait", *options, "--wrap", command, cwd=ROOT)
    assert json.loads((tmp_path / "output").read_text()) == NODES


@contextmanager
def first_card_taken(slurm):
    """Another job has the second node's card 0."""
    options = ["-n1", f"--nodelist={NODES[1]}", "--gpus=1", f"--output={os.devnull}"]
    job = slurm("sbatch", "--parsable", *options, "--wrap", "sleep 300")
    try:
        wait_until(lambda: slurm("squeue", "--noheader", "--states=RUNNING", f"--jobs={job}"))
        yield
    finally:
        slurm("scancel", job)
        wait_until(lambda: not slurm("squeue", "--noheader"))


def in_a_batch_job(slurm, folder, options, *commands):
    """What each command prints, as JSON. They stand in the job's script."""
    script = folder / "job"
    script.write_text("\n".join(["#!/bin/sh -e", *map(shlex.join, commands), ""]))
    job = slurm(
        "sbatch",
        "--parsable",
        f"--output={folder}/%j.out",
        f"--error={folder}/errors",
        *options.split(),
        script,
        cwd=ROOT,
    )
    wait_until(lambda: not slurm("squeue", "--noheader", f"--jobs={job}"))
    lines = (folder / f"{job}.out").read_text().splitlines()
    assert len(lines) == len(commands), (folder / "errors").read_text()
    return list(map(json.loads, lines))


def cards_of(ranks, launcher=()):
    return [*launcher, sys.executable, "-c", CARDS_PROGRAM, str(ranks)]


@pytest.mark.parametrize(
    "request_",
    ["--gres=gpu:1", "--gpus=made:2", "-n2 --gpus-per-task=1"],
)
def test_no_rank_sees_another_jobs_card(slurm, tmp_path, request_):
    commands = cards_of(2), cards_of(2, SRUN)
    with first_card_taken(slurm):
        answers = in_a_batch_job(slurm, tmp_path, f"-N2 {request_}", *commands)
    assert answers == 2 * [[[NODES[0], "0", "0"], [NODES[1], "1", "1"]]]


@pytest.mark.parametrize(
    "options",
    [
        "-N2 -n4 --gpus=2",
        "-N2 -n4 --ntasks-per-gpu=2",
        "-N2 --gpus=3 --cpus-per-gpu=1 --gpu-bind=single:1",
        "-N1 --gpus=1 : -N1 --gpus=2",
    ],
)
def test_any_number_of_ranks_starts_however_the_cards_were_asked_for(slurm, tmp_path, options):
    commands = cards_of(2), cards_of(1, SRUN)
    answers = in_a_batch_job(slurm, tmp_path, options, *commands)
    assert list(map(len, answers)) == [2, 1]
    assert all(visible == ordinal == "0" for each in answers for _, visible, ordinal in each)


def test_a_job_of_an_array_gives_the_launcher_its_own_nodes(slurm, tmp_path):
    """The last job of an array has the array's own number, under which Slurm lists them all."""
    program = "from rsa_lab.cluster.scheduler import place\n"
    program += "print(place(2, 'srun')[0]['SLURM_NODELIST'])"
    script = f"""
        if [ $SLURM_ARRAY_TASK_ID = 0 ]; then
            until [ -e {tmp_path}/own ]; do sleep 0.1; done
        else
            scontrol update jobid=${{SLURM_ARRAY_JOB_ID}}_1 nice=100  # So it is listed last.
            squeue --noheader --format=%K --jobs=$SLURM_JOB_ID > {tmp_path}/listed
            {shlex.join([sys.executable, "-c", program])} > {tmp_path}/nodes
            echo $SLURMD_NODENAME > {tmp_path}/own
        fi"""
    options = ["--array=0-1", "-N1", "-c2", f"--output={tmp_path}/%a.out"]
    slurm("sbatch", *options, "--wrap", script, cwd=ROOT)
    wait_until(lambda: not slurm("squeue", "--noheader"))
    assert (tmp_path / "listed").read_text().split() == ["0", "1"]
    assert (tmp_path / "nodes").read_text() == (tmp_path / "own").read_text()


def test_the_main_job_is_cancelled_without_a_trace_and_finishes_when_submitted_again(
    slurm, tmp_path
):
    run, output = tmp_path / "results/cluster", tmp_path / "output"
    environment = emulator_environment(exclusive=tmp_path) | {
        "RSA_LAB": str(Path(sys.executable).with_name("rsa-lab")),
        "RSA_LAB_CACHE": str(cache_folder()),
        "OUT": str(tmp_path),
    }

    def submit():
        resources = ["--cpus-per-task=2", "--gpus=0", "--mem=0", f"--output={output}"]
        script = [ROOT / "docs/reproduce.slurm", "--profile", "smoke"]
        return slurm("sbatch", "--parsable", *resources, *script, env=environment, cwd=tmp_path)

    def has_ended():
        return not slurm("squeue", "--noheader")

    def ranks_are_at_work():
        assert not has_ended(), output.read_text()
        family = processes_with("OUT", str(tmp_path))
        return any(run.glob("*/samples.csv")) and family & processes_with("PMI_RANK", "0")

    job = submit()
    wait_until(ranks_are_at_work, seconds=900)
    slurm("scancel", job)
    wait_until(has_ended)
    wait_until(lambda: not processes_with("OUT", str(tmp_path)), seconds=10)
    assert "go on with --resume" in output.read_text()
    kept = {path: path.read_bytes() for path in run.glob("*/samples.csv")}

    job = submit()
    wait_until(has_ended, seconds=1800, pause=1)
    assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", job), output.read_text()
    assert all(path.read_bytes().startswith(before) for path, before in kept.items())
    assert (run / "report.html").exists()
    manifest = json.loads((run / "manifest.json").read_text())
    assert (manifest["status"], len(manifest["notebooks"])) == ("complete", 5)

    samples = pd.concat({path.parent.name: pd.read_csv(path) for path in run.glob("*/samples.csv")})
    checked = samples.note == EMULATED
    assert {slug for slug, _ in samples[checked].index} == {*manifest["notebooks"]} - {NO_GPU}
    assert checked[samples.implementation.str.contains("gpu", case=False)].all()
    assert not samples.note[~checked].str.contains("CUDA|GPU|MPI|ranks did not", na=False).any()
    on_cpu = samples[samples.implementation.str.contains("cpu")]
    assert on_cpu.seconds.notna().any()
