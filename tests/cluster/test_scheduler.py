"""Variables that a process has only inherited. test_slurm.py has the ones that are true."""

import os
from pathlib import Path

import pytest

from rsa_lab.cluster import launcher, scheduler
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
        environment, scheduled = scheduler.place(2, None)
    assert not scheduled
    assert not SLURM.keys() & environment.keys()


@pytest.mark.parametrize(("hosts", "scheduled"), [("a\na\n", False), ("a 2\n\nb 2\n", True)])
def test_another_scheduler_is_used_for_several_hosts(inherit, tmp_path, hosts, scheduled):
    (tmp_path / "hosts").write_text(hosts)
    inherit({"PBS_NODEFILE": str(tmp_path / "hosts"), "PMIX_MCA_gds": "hash"})
    placement = scheduler.place(2, None)
    assert placement.scheduled == ("PBS_NODEFILE" in placement.environment) == scheduled
    assert placement.environment["PMIX_MCA_gds"] == "hash"


def test_open_mpis_launcher_brings_the_library_beside_it(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("mpirun", "ompi_info", "mpiexec.hydra"):
        tasks.script(tmp_path / "bin" / name, "")
    (tmp_path / "mpiexec").symlink_to("bin/mpirun")
    first, *_ = launcher._library_of(str(tmp_path / "mpiexec"))["MPI4PY_LIBMPI"].split(os.pathsep)
    assert Path(first) == tmp_path / "lib" / launcher.OPEN_MPI_LIBRARY
    assert not launcher._library_of(str(tmp_path / "bin/mpiexec.hydra"))
