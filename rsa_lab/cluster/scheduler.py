"""Where the ranks go, and so which of a scheduler's variables their launcher may see.

A launcher that sees a scheduler's variables starts its ranks through the scheduler, even on its own
host, and waits for ever if the scheduler is absent or the CPUs are taken. So it sees them only when
the job has other hosts to reach.
"""

import os
import shutil
import subprocess
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ASKING_SECONDS = 3.0

_HOST_FILES = ("PBS_NODEFILE", "PE_HOSTFILE", "LSB_DJOB_HOSTFILE", "COBALT_NODEFILE")
# These are prefixes of names.
_OF_SCHEDULERS = ("SLURM_", "PBS_", "PE_HOSTFILE", "SGE_", "LSB_", "LSF_", "COBALT_", "LOADL_")
_SET_BY_SLURM_FOR_LAUNCHERS = ("HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER", "I_MPI_HYDRA_BOOTSTRAP")
_OF_A_RANK = (
    *("PMI_", "PMI2_", "PMIX_RANK", "PMIX_NAMESPACE", "PMIX_SERVER_", "PMIX_VERSION", "PMIX_GDS_"),
    *("PMIX_DSTORE_", "PMIX_SECURITY_MODE", "PMIX_BFROP_", "PMIX_HOSTNAME", "PMIX_SYSTEM_TMPDIR"),
    *("OMPI_COMM_WORLD_", "OMPI_UNIVERSE_", "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix"),
    *("PRTE_LAUNCHED", "MPI_LOCAL", "SLURM_PMI2_", "SLURM_PMIX_MAPPING"),
)
_OF_A_STEP = (
    *("SLURM_STEP", "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_DISTRIBUTION", "SLURM_PTY_"),
    *("SLURM_SRUN_COMM_", "SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS"),
    *("SLURM_TASKS_PER_NODE", "SLURM_EXACT", "SLURM_EXCLUSIVE"),
)
_OF_THE_JOBS_TASKS = (
    *("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"),
    *("SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK"),
)


class Placement(NamedTuple):
    environment: dict[str, str]
    """The launcher's."""
    scheduled: bool
    """Whether the ranks go to the hosts of a scheduler's job."""


class _Job(NamedTuple):
    cpus: int
    nodes: int
    node_list: str


def place(ranks: int, site_launcher: str | None) -> Placement:
    """`site_launcher` is the program that the user has named, if any."""
    environment = _without(os.environ, _OF_A_RANK)  # This process may itself be a rank of srun's.
    if (site_launcher or not _on_the_jobs_only_node()) and (job := _running_job()):
        return Placement(_for_a_new_step(environment, job, ranks), True)
    if Path(site_launcher or "").name == "srun" or _has_several_hosts():
        return Placement(environment, True)
    if "SLURM_JOB_ID" in environment:
        environment = _without(environment, _SET_BY_SLURM_FOR_LAUNCHERS)
    return Placement(_without(environment, _OF_SCHEDULERS), False)


def _on_the_jobs_only_node() -> bool:
    """So it is under sbatch or srun with one node. The shell of salloc may be on a login node."""
    return os.environ.get("SLURMD_NODENAME", "") == os.environ.get("SLURM_JOB_NODELIST")


def _running_job() -> _Job | None:
    """The Slurm job that the variables name, if Slurm confirms it. They may be inherited."""
    if not (number := os.environ.get("SLURM_JOB_ID")) or not shutil.which("squeue"):
        return None
    command = ["squeue", "--noheader", "--states=RUNNING", f"--jobs={number}", "--format=%C %D %N"]
    with suppress(OSError, subprocess.SubprocessError, ValueError):
        answer = subprocess.run(
            command,
            env=_without(os.environ, ("SQUEUE_",)),  # A user's filters could hide the job.
            capture_output=True,
            text=True,
            timeout=ASKING_SECONDS,
        )
        cpus, nodes, node_list = answer.stdout.partition("\n")[0].split()
        return _Job(int(cpus), int(nodes), node_list)
    if os.environ.get("SLURM_JOB_NUM_NODES", "1") != "1":
        message = f"Slurm does not confirm that job {number} runs, so all ranks start on this host"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None


def _for_a_new_step(environment: dict[str, str], job: _Job, ranks: int) -> dict[str, str]:
    """Describe the whole job to the launcher, and let its step share CPUs with this process's."""
    if "SLURM_STEP_ID" in environment:
        environment = _without(environment, _OF_A_STEP)
    return {
        "SLURM_TASKS_PER_NODE": f"1(x{job.nodes})",
        **_without(environment, _OF_THE_JOBS_TASKS),
        **dict.fromkeys(["SLURM_JOB_NODELIST", "SLURM_NODELIST"], job.node_list),
        **dict.fromkeys(["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], str(job.nodes)),
        "SLURM_OVERLAP": "1",
        **({"SLURM_OVERCOMMIT": "1"} if ranks > job.cpus else {}),
    }


def _has_several_hosts() -> bool:
    """Whether a scheduler other than Slurm lists several, in a file that can be read here."""
    for file in filter(None, map(os.environ.get, _HOST_FILES)):
        with suppress(OSError):
            lines = filter(None, map(str.split, Path(file).read_text().splitlines()))
            return len({host for host, *_ in lines}) > 1
    return False


def _without(environment: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not name.startswith(prefixes)}
