"""Variables that a process has only inherited. test_slurm.py has the ones that are true."""

import os
from pathlib import Path

import pytest

from rsa_lab.cluster import cards, launcher, scheduler
from rsa_lab.cluster.cards import VISIBLE
from rsa_lab.cluster.world import World
from tests.cluster import tasks

SLURM = {
    "SLURM_JOB_ID": "7",
    **dict.fromkeys(["SLURM_JOB_NODELIST", "SLURM_NODELIST"], "127.0.0.[2-3]"),
    **dict.fromkeys(["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], "2"),
    "SLURM_TASKS_PER_NODE": "1(x2)",
    "HYDRA_BOOTSTRAP": "slurm",
    "HYDRA_LAUNCHER_EXTRA_ARGS": "--external-launcher",
}
OTHERS = {
    "PMI_FD": "9",
    "PMI_RANK": "3",
    "PMI_SIZE": "8",
    "PMI_PORT": "127.0.0.1:1",
    "PMIX_RANK": "3",
    "PMIX_NAMESPACE": "slurm.pmix.7.0",
    "PMIX_VERSION": "4.2.2",
    "OMPI_COMM_WORLD_SIZE": "8",
    "PBS_JOBID": "7",
    "PBS_NODEFILE": "/no/such/file",
}


@pytest.fixture
def inherit(tmp_path, monkeypatch):
    """Set variables, in a container whose only commands are those put into `tmp_path`."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SLURM_CONF", os.devnull)

    def set_all(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.mark.usefixtures("mpi", "no_process_left")
def test_ranks_start_in_a_container_that_has_inherited_everything(inherit):
    inherit(SLURM | OTHERS)
    with World(2) as two:
        assert two.run(tasks.chatter) == 2


@pytest.mark.parametrize("squeue", ["exit 1", "exec /bin/sleep 60"])
def test_a_job_that_slurm_does_not_confirm_is_left_with_a_warning(
    inherit, tmp_path, monkeypatch, squeue
):
    inherit(SLURM)
    tasks.script(tmp_path / "squeue", squeue)
    monkeypatch.setattr(scheduler, "ASKING_SECONDS", 0.2)
    with pytest.warns(RuntimeWarning, match="does not confirm that job 7 runs"):
        environment, scheduled, _ = scheduler.place(2, None)
    assert not scheduled
    assert not SLURM.keys() & environment.keys()


@pytest.mark.parametrize(("hosts", "scheduled"), [("a\na\n", False), ("a 2\n\nb 2\n", True)])
def test_another_scheduler_is_used_for_several_hosts(inherit, tmp_path, hosts, scheduled):
    (tmp_path / "hosts").write_text(hosts)
    inherit({"PBS_NODEFILE": str(tmp_path / "hosts"), "PMIX_MCA_gds": "hash", VISIBLE: "3"})
    placement = scheduler.place(2, None)
    assert placement.scheduled == ("PBS_NODEFILE" in placement.environment) == scheduled
    assert placement.environment["PMIX_MCA_gds"] == "hash"
    assert (VISIBLE in placement.environment) != scheduled


@pytest.mark.usefixtures("mpi", "no_process_left")
def test_ranks_that_no_scheduler_starts_keep_the_cards_of_their_callers_host(inherit, tmp_path):
    """Open MPI starts those of its own host itself, as this launcher does."""
    tasks.script(tmp_path / "squeue", "echo 7 2 1 here")
    real = " ".join(launcher.find_launcher())
    site = tasks.script(tmp_path / "site", f'unset {" ".join(SLURM)}; exec {real} "$@"')
    inherit({"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "3", VISIBLE: "3", "RSA_LAB_MPIEXEC": site})
    assert VISIBLE not in scheduler.place(1, site).environment
    with World(1) as world:
        assert world.run(tasks.cards)[0][1] == "3"


@pytest.mark.parametrize(
    ("callers", "host", "schedulers", "seen"),
    [("3", "here", "1", "1"), ("3", "far", "1", "1"), ("3", "far", None, ""), ("", "far", "1", "")],
)
def test_a_rank_never_takes_the_card_numbers_of_another_host(
    monkeypatch, callers, host, schedulers, seen
):
    monkeypatch.setenv(VISIBLE, callers)
    monkeypatch.setattr("socket.gethostname", lambda: "here")
    (argument,) = cards.hand_over()
    monkeypatch.setattr("socket.gethostname", lambda: host)
    monkeypatch.setattr(os, "environ", {VISIBLE: schedulers} if schedulers else {})
    cards.take_over(argument)
    assert os.environ[VISIBLE] == seen


def test_cards_that_the_user_has_named_stay_where_slurm_allots_none(inherit, tmp_path):
    tasks.script(tmp_path / "squeue", "echo 7 2 2 a,b")
    inherit(SLURM | {VISIBLE: "3"})
    assert scheduler.place(2, None).environment[VISIBLE] == "3"


def test_a_step_asks_for_the_cards_that_every_node_of_its_own_job_has(inherit, tmp_path):
    tasks.script(tmp_path / "squeue", "echo 8 9 1 c; echo 7 2 2 a,b")
    tasks.script(
        tmp_path / "scontrol",
        """echo 'JobId=8 ArrayJobId=7
     Nodes=c CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)
JobId=7 ArrayJobId=7
     Nodes=a CPU_IDs=0 Mem=1 GRES=gpu:3(IDX:0-2)
     Nodes=b CPU_IDs=0 Mem=1 GRES=gpu:1g.5gb:1(IDX:0),gpu:a100:1(IDX:4),nic:1(IDX:0)
   TresPerJob=gres/gpu:5'""",
    )
    inherit(SLURM | {"SLURM_GPUS": "5"})
    environment = scheduler.place(2, None).environment
    assert (environment["SLURM_NODELIST"], environment["SLURM_GPUS_PER_NODE"]) == ("a,b", "2")
    assert "SLURM_GPUS" not in environment


def test_open_mpis_launcher_brings_the_library_beside_it(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("mpirun", "ompi_info", "mpiexec.hydra"):
        tasks.script(tmp_path / "bin" / name, "")
    (tmp_path / "mpiexec").symlink_to("bin/mpirun")
    first, *_ = launcher._library_of(str(tmp_path / "mpiexec"))["MPI4PY_LIBMPI"].split(os.pathsep)
    assert Path(first) == tmp_path / "lib" / launcher.OPEN_MPI_LIBRARY
    assert not launcher._library_of(str(tmp_path / "bin/mpiexec.hydra"))
