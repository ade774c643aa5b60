"""What a result was measured on. Nothing here names a user, a host or a path."""

import contextlib
import platform
import subprocess
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import gmpy2
from cryptography.hazmat.backends.openssl import backend as openssl

from rsa_kernels.cpu.machine.unit import best_unit, cpu_features
from rsa_lab import resources
from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.gmp.tuning import gmp_is_generic, tune_gmp, tuned_for
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.launcher import installed_mpi
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.store.checkout import checkout
from rsa_lab.experiments.store.json_files import Json

NONE = "none"
HARDWARE = ("cpu", "cores", "gpu")
"""What must not change between the timings of one result."""
_PACKAGES = ("numba", "llvmlite", "numba-cuda", "numpy", "gmpy2", "cryptography", "mpi4py")


@cache
def describe_machine() -> Json:
    """What this job may use. It starts no rank and takes no card, so it waits for neither."""
    tune_gmp()  # As it will be when it is timed.
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(PackageNotFoundError):
            packages[name] = version(name)
    return {
        "cpu": resources.cpu_model(),
        "cpu_family": resources.cpu_family(),
        "vector_unit": _vector_unit(),
        "cores": resources.usable_cpus(),
        "physical_cores": resources.physical_cores(),
        "memory_gb": round(resources.usable_memory() / 2**30, 1),
        "system": f"{platform.system()} {platform.machine()}",
        **_describe_gpu(),
        "mpi": _describe_mpi(),
        "gmp": describe_gmp(),
        "openssl": openssl.openssl_version_text(),
        "packages": packages,
    }


def hardware_change(before: Json, after: Json) -> str:
    """The first way in which two machines' hardware is known to differ, in words; or ""."""
    for name in (*HARDWARE, "cpu_family", "vector_unit", "physical_cores"):
        if name in before and name in after and before[name] != after[name]:
            return f"{name} = {before[name]}, not {after[name]}"
    return ""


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


def describe_setting() -> Json:
    return {"code": describe_code(), "machine": describe_machine()}


def has_card() -> bool:
    """Whether there is a real GPU, and not the tests' emulator."""
    try:
        return not find_card().emulated
    except BackendUnavailable:
        return False


@contextlib.contextmanager
def naming_a_missing_card() -> Iterator[None]:
    """Where a reader's CUDA kernel has no card to run on, give the cause and the way out."""
    try:
        yield
    except ImportError as error:  # As Numba's errors for a missing driver, card or compiler are.
        if "cuda.cudadrv" not in type(error).__module__:
            raise
        try:
            find_card()
        except BackendUnavailable as cause:
            raise BackendUnavailable(
                f"{cause}. Your function launches a CUDA kernel. To check it without a GPU, set "
                "NUMBA_ENABLE_CUDASIM=1 before Numba is imported (restart Python), and keep the "
                "numbers small: it then runs on Numba's simulator, and is not timed"
            ) from None
        raise


def default_profile() -> str:
    return "paper" if has_card() else "quick"


def describe_gmp() -> str:
    """Its version, and which routines it runs if it has not recognised the CPU."""
    name: str = gmpy2.mp_version()
    if model := tuned_for():
        return f"{name} (set to its routines for {model}: it does not know this CPU)"
    if gmp_is_generic():
        return f"{name} (generic routines: it does not know this CPU)"
    return name


def _describe_gpu() -> Json:
    try:
        card = find_card()
    except BackendUnavailable:
        return {"gpu": NONE, "driver": NONE}
    return {"gpu": card.name, "driver": f"CUDA {card.driver}"}


def _describe_mpi() -> str:
    try:
        return installed_mpi()
    except ClusterError:
        return NONE


def _vector_unit() -> str:
    """The one that the tuned kernels are compiled for."""
    unit = best_unit()
    if platform.machine() in ("arm64", "aarch64"):
        return "NEON"
    if unit.lanes == 8:
        return "AVX-512 IFMA" if unit.ifma else "AVX-512"
    return next((name.upper() for name in ("avx2", "avx") if name in cpu_features()), "SSE2")


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
