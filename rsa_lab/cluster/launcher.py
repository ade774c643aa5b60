"""The launcher's process: finding it, starting it, and leaving nothing of it behind."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.memory import check_room
from rsa_lab.cluster.messages import BEGUN
from rsa_lab.cluster.scheduler import place

INSTALL_HINT = "run `make setup` or `pip install 'rsa-lab[mpi]'`"
OPEN_MPI_LIBRARY = "libmpi.40.dylib" if sys.platform == "darwin" else "libmpi.so.40"

_DEFAULT_SETTINGS = {
    # Open MPI 4 and 5 refuse more ranks than cores unless told.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # They also refuse root, which in a container is often the only user.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # srun would leave the others waiting for a rank that has died.
    "SLURM_KILL_BAD_EXIT": "1",
    # NumPy would start a thread for each core in each rank, for algebra that we never use.
    "OPENBLAS_NUM_THREADS": "1",
}


def find_launcher() -> list[str]:
    """$RSA_LAB_MPIEXEC with its options, else the mpiexec beside the interpreter or on the PATH."""
    if importlib.util.find_spec("mpi4py") is None:
        raise ClusterError(f"no MPI: mpi4py is not installed; {INSTALL_HINT}")
    if command := shlex.split(os.environ.get("RSA_LAB_MPIEXEC", "")):
        if not shutil.which(command[0]):
            raise ClusterError(f"no MPI: RSA_LAB_MPIEXEC names {command[0]}, which was not found")
        return command
    beside = shutil.which("mpiexec", path=Path(sys.executable).parent)
    if found := beside or shutil.which("mpiexec"):
        return [found]
    raise ClusterError(f"no MPI: mpiexec was not found; {INSTALL_HINT}, or set RSA_LAB_MPIEXEC")


def installed_mpi() -> str:
    """The library and the launcher that ranks would use, found without starting any."""
    launcher = find_launcher()[0]
    program = (
        "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
        "name, version = MPI.get_vendor(); print(name, '.'.join(map(str, version)))"
    )
    environment = {**_library_of(launcher), **os.environ}
    command = [sys.executable, "-P", "-c", program]
    found = subprocess.run(command, env=environment, capture_output=True, text=True)
    if found.returncode:
        raise ClusterError(f"no MPI: its library cannot be loaded; {INSTALL_HINT}")
    return f"{found.stdout.strip()} through {Path(launcher).name}"


def _library_of(launcher: str) -> dict[str, str]:
    """Point mpi4py to Open MPI's library under Open MPI's launcher: it would prefer MPICH's."""
    program = Path(shutil.which(launcher) or launcher).resolve()
    if program.name in ("mpirun", "orterun") and program.with_name("ompi_info").exists():
        beside = [program.parent.with_name(name) / OPEN_MPI_LIBRARY for name in ("lib", "lib64")]
        return {"MPI4PY_LIBMPI": os.pathsep.join([*map(str, beside), OPEN_MPI_LIBRARY])}
    return {}


def launch(ranks: int, log: IO[bytes]) -> "subprocess.Popen[bytes]":
    """Start the workers in a session of their own, so that Ctrl-C reaches only this process."""
    launcher = find_launcher()
    site_launcher = launcher[0] if os.environ.get("RSA_LAB_MPIEXEC") else None
    environment, scheduled, arguments = place(ranks, site_launcher)
    if not (scheduled or site_launcher):
        check_room(ranks)  # Otherwise the ranks may go to other hosts, and check for themselves.
    defaults = {**_DEFAULT_SETTINGS, **_library_of(launcher[0])}
    # The shell speaks first, since Python may take a minute to load from a shared file system.
    worker = ["/bin/sh", "-c", f'echo {BEGUN.decode()}; exec "$0" "$@"', sys.executable, "-P"]
    worker += ["-m", "mpi4py", "-m", "rsa_lab.cluster.worker", str(ranks), *arguments]
    try:
        return subprocess.Popen(
            [*launcher, "-n", str(ranks), *worker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**defaults, **environment, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
    except OSError as error:
        raise ClusterError(f"no MPI: {launcher[0]} cannot be run: {error.strerror}") from None


def descendants(launcher: "subprocess.Popen[bytes]") -> set[psutil.Process]:
    """The launcher's helpers and ranks on this host."""
    if launcher.poll() is None:
        with suppress(psutil.Error):
            return set(psutil.Process(launcher.pid).children(recursive=True))
    return set()


def end(launcher: "subprocess.Popen[bytes]", known: set[psutil.Process], grace: float) -> None:
    """Ask the launcher to stop, since only it can reach other hosts; then kill what is left."""
    family = known | descendants(launcher)
    launcher.terminate()
    try:
        with suppress(subprocess.TimeoutExpired):
            launcher.wait(grace)
    finally:
        launcher.kill()
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        launcher.wait()
