"""What this process may really use, which in a job or a container is less than the machine has.

A scheduler or a container sets two kinds of limit: the affinity, which lists the CPUs that a
process may run on, and Linux's control groups (cgroups), which cap CPU time and memory. A group's
limit binds all the groups below it. Importing this loads no other library.
"""

import math
import os
import platform
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from rsa_kernels.loading import load, sheltered

_ROOT = Path("/")
_ENVIRONMENT: dict[bytes, bytes] = vars(os.environb)["_data"]
"""What os.environ holds. Its own `get` is too slow for every call, as it raises within."""
_MEMORY_FILES = {  # The limit, the use, and the prefix in memory.stat, for cgroups 2 and 1.
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def allowed_cpus() -> set[int]:
    """The numbers of the CPUs that this process may run on. A hardware thread counts as a CPU."""
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def usable_cpus() -> int:
    """How many threads can run at once: the affinity, or the quota of CPU time if that is less."""
    return int(min(len(allowed_cpus()), cpu_quota()))


def default_threads() -> int:
    """The usable CPUs, or fewer where OMP_NUM_THREADS or NUMBA_NUM_THREADS asks for fewer.

    joblib, dask and Ray set those in their workers, at times after we have been imported.
    """
    omp, numba = _ENVIRONMENT.get(b"OMP_NUM_THREADS"), _ENVIRONMENT.get(b"NUMBA_NUM_THREADS")
    return _within_limits(len(allowed_cpus()), cpu_quota(), omp, numba)


@cache
def _within_limits(cpus: int, quota: float, *settings: bytes | None) -> int:
    """In a list such as 4,2 the first is for the outermost loop. Nonsense sets no limit."""
    limits = [int(min(cpus, quota))]
    for setting in filter(None, settings):
        with suppress(ValueError):
            limits.append(int(setting.partition(b",")[0]))
    return min(limit for limit in limits if limit > 0)


@cache
def cpu_quota() -> float:
    """The CPUs' worth of time that the cgroups allow, rounded up; infinite if they set none."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        words = _read(group / "cpu.max").split() or [
            _read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")
        ]
        if words[0].isdigit():  # No limit is "max" or -1.
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas)


def physical_cores() -> int:
    """The cores behind the usable CPUs. Two hardware threads of a core share its multipliers."""
    folder = _ROOT / "sys/devices/system/cpu"
    cores = {_read(folder / f"cpu{cpu}/topology/thread_siblings_list") for cpu in allowed_cpus()}
    if "" in cores:
        return min(load("psutil").cpu_count(logical=False) or usable_cpus(), usable_cpus())
    return min(len(cores), usable_cpus())


def usable_memory() -> int:
    """The bytes that this job may hold in all."""
    limits = (limit for limit, _ in _memory_limits())
    return min([int(load("psutil").virtual_memory().total), *limits])


def free_memory() -> int:
    """The bytes that this job can still take. Cached files give way, and so count as free."""
    rooms = (max(0, limit - held) for limit, held in _memory_limits())
    return min([int(load("psutil").virtual_memory().available), *rooms])


@cache
def cpu_model() -> str:
    """The CPU's name. A virtual machine may give only the brand, so see also `cpu_family`."""
    if name := _cpu_fact("model name"):
        return name
    if platform.system() == "Darwin":
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
    return cpu_family()  # Linux on Arm gives no model name.


@cache
@sheltered
def cpu_family() -> str:
    """The design of the CPU's cores as LLVM names it, with the numbers that x86 reports for it."""
    from llvmlite.binding import get_host_cpu_name

    family, model = _cpu_fact("cpu family"), _cpu_fact("model")
    return str(get_host_cpu_name()) + (f" (family {family}, model {model})" if family else "")


def _cpu_fact(name: str) -> str:
    lines = (line.partition(":") for line in _read(_ROOT / "proc/cpuinfo").splitlines())
    return next((value.strip() for key, _, value in lines if key.strip() == name), "")


def _memory_limits() -> Iterator[tuple[int, int]]:
    """Each cgroup's limit, and what the group holds besides cached files."""
    for group in _groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdigit():
                stat = dict(line.split() for line in _read(group / "memory.stat").splitlines())
                cached = (int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
                yield int(limit), int(_read(group / use_file) or 0) - sum(cached)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, in either version's tree."""
    for line in _read(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            tree = _ROOT / "sys/fs/cgroup" / (controller if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (tree / folder for folder in (group, *group.parents))


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""
