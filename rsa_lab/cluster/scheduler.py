"""Where the ranks go, and so which of a scheduler's variables their launcher may see.

A launcher that sees a scheduler's variables starts its ranks through the scheduler, even on its own
host, and waits for ever if the scheduler is absent or the CPUs are taken. So it sees them only when
the job has other hosts to reach.
"""

import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rsa_lab.cluster import cards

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
    *("SLURM_TRES_", "SLURM_GPUS", "SLURM_GPU_BIND", "SLURM_GRES", "SLURM_CPUS_PER_GPU"),
)
_OF_ALLOTTED_CARDS = ("SLURM_GPUS", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


class Placement(NamedTuple):
    environment: dict[str, str]
    """The launcher's."""
    scheduled: bool
    """Whether the ranks go to the hosts of a scheduler's job."""
    arguments: Sequence[str] = ()
    """For each rank, from `cards.hand_over`."""


class _Job(NamedTuple):
    number: str
    cpus: int
    nodes: int
    node_list: str


def place(ranks: int, site_launcher: str | None) -> Placement:
    """`site_launcher` is the program that the user has named, if any."""
    environment = _without(os.environ, _OF_A_RANK)  # This process may itself be a rank of srun's.
    if (site_launcher or not _on_the_jobs_only_node()) and (job := _running_job()):
        return _in_a_new_step(environment, job, ranks)
    if _has_several_hosts():
        return _with_each_hosts_cards(environment)
    if Path(site_launcher or "").name == "srun":
        return Placement(environment, True)
    if "SLURM_JOB_ID" in environment:
        environment = _without(environment, _SET_BY_SLURM_FOR_LAUNCHERS)
    return Placement(_without(environment, _OF_SCHEDULERS), False)


def _with_each_hosts_cards(environment: dict[str, str]) -> Placement:
    return Placement(_without(environment, cards.OF_A_HOST), True, cards.hand_over())


def _on_the_jobs_only_node() -> bool:
    """So it is under sbatch or srun with one node. The shell of salloc may be on a login node."""
    return os.environ.get("SLURMD_NODENAME", "") == os.environ.get("SLURM_JOB_NODELIST")


def _running_job() -> _Job | None:
    """The Slurm job that the variables name, if Slurm confirms it. They may be inherited."""
    if not (number := os.environ.get("SLURM_JOB_ID")) or not shutil.which("squeue"):
        return None
    listing = _ask("squeue", "--noheader", "--states=RUNNING", "--format=%A %C %D %N", "-j", number)
    # The other jobs of an array, and the other components of a heterogeneous job, are listed too.
    if found := re.search(rf"^{re.escape(number)} (\d+) (\d+) (\S+)$", listing, re.MULTILINE):
        return _Job(number, int(found[1]), int(found[2]), found[3])
    if os.environ.get("SLURM_JOB_NUM_NODES", "1") != "1":
        message = f"Slurm does not confirm that job {number} runs, so all ranks start on this host"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None


def _ask(*command: str) -> str:
    """What one of Slurm's commands prints, or nothing if it does not answer."""
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command,
            env=_without(os.environ, ("SQUEUE_",)),  # A user's filters could hide the job.
            capture_output=True,
            errors="replace",
            timeout=ASKING_SECONDS,
        ).stdout
    return ""


def _in_a_new_step(environment: dict[str, str], job: _Job, ranks: int) -> Placement:
    """Describe the whole job to the launcher, and let its step share CPUs with this process's."""
    details = _details(job)
    allotted = re.findall(r"^ +Nodes=.* GRES=(.*IDX.*)", details, re.MULTILINE)
    has_cards = allotted or any(name.startswith(_OF_ALLOTTED_CARDS) for name in environment)
    if "SLURM_STEP_ID" in environment:
        environment = _without(environment, _OF_A_STEP)
    environment = {
        "SLURM_TASKS_PER_NODE": f"1(x{job.nodes})",
        **_without(environment, _OF_THE_JOBS_TASKS),
        **dict.fromkeys(["SLURM_JOB_NODELIST", "SLURM_NODELIST"], job.node_list),
        **dict.fromkeys(["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], str(job.nodes)),
        "SLURM_OVERLAP": "1",
        **({"SLURM_OVERCOMMIT": "1"} if ranks > job.cpus else {}),
    }
    # A step repeats its job's request for cards, which suits any number of ranks only if it is
    # for each node. Otherwise ask for as many as every node has, from "gpu:a100:2(IDX:0-1)".
    if allotted and re.search(r"\b(TresPer(Job|Task|Socket)=\S*gpu|NtasksPerTRES=)", details):
        counts = (re.findall(r"\bgpu(?::[^:,(]+)?:(\d+)", line) for line in allotted)
        environment["SLURM_GPUS_PER_NODE"] = str(min(sum(map(int, each)) for each in counts))
    # Where Slurm allots no cards, the variables are the user's own choice.
    return _with_each_hosts_cards(environment) if has_cards else Placement(environment, True)


def _details(job: _Job) -> str:
    """Slurm's record of the job, without those of the jobs that it lists alongside."""
    records = ("\n" + _ask("scontrol", "--details", "show", "job", job.number)).split("\nJobId=")
    return next((record for record in records if record.startswith(f"{job.number} ")), "")


def _has_several_hosts() -> bool:
    """Whether a scheduler other than Slurm lists several, in a file that can be read here."""
    for file in filter(None, map(os.environ.get, _HOST_FILES)):
        with suppress(OSError):
            lines = filter(None, map(str.split, Path(file).read_text().splitlines()))
            return len({host for host, *_ in lines}) > 1
    return False


def _without(environment: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not name.startswith(prefixes)}
