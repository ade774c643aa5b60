"""What a result was measured on. Nothing here names a user, a host or a path."""

import contextlib
import platform
import subprocess
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil
from cryptography.hazmat.backends.openssl import backend as openssl

from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.threads import usable_cpus
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.world import describe_mpi
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.gmp_build import describe_gmp
from rsa_lab.experiments.storage import Json, checkout

NONE = "none"
HARDWARE = ("cpu", "cores", "gpu")
"""What must not change between the timings of one result."""
_PACKAGES = ("numba", "llvmlite", "numba-cuda", "numpy", "gmpy2", "cryptography", "mpi4py")


@cache
def describe_machine() -> Json:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(PackageNotFoundError):
            packages[name] = version(name)
    return {
        "cpu": _cpu_name(),
        "cores": usable_cpus(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        "system": f"{platform.system()} {platform.machine()}",
        **_describe_gpu(),
        "mpi": _describe_mpi(),
        "gmp": describe_gmp(),
        "openssl": openssl.openssl_version_text(),
        "packages": packages,
    }


@cache
def describe_code() -> Json:
    """The version; and in a git checkout, the commit and whether the sources differ from it."""
    tree, commit, dirty = checkout(), None, None
    if tree and (tree / ".git").exists():
        git = "git", "--no-optional-locks", "-C", str(tree)
        commit = _output_of(*git, "rev-parse", "HEAD") or None
        changes = _output_of(*git, "status", "--porcelain", "rsa_lab", "kernels", "notebooks")
        dirty = bool(changes) if commit else None
    return {"version": version("rsa-lab"), "commit": commit, "dirty": dirty}


def default_profile() -> str:
    try:
        return "quick" if find_card().emulated else "paper"
    except BackendUnavailable:
        return "quick"


def _describe_gpu() -> Json:
    try:
        card = find_card()
    except BackendUnavailable:
        return {"gpu": NONE, "driver": NONE}
    return {"gpu": card.name, "driver": f"CUDA {card.driver}"}


def _describe_mpi() -> str:
    try:
        return describe_mpi()
    except ClusterError:
        return NONE


def _cpu_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    if platform.system() == "Darwin":
        return _output_of("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
    from llvmlite.binding import get_host_cpu_name  # Linux on Arm gives no model name.

    return str(get_host_cpu_name())


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
