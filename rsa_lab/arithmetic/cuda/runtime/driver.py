"""Calls into NVIDIA's driver, with its status codes turned into errors that name a cure."""

import ctypes
import os
from functools import cache
from importlib.util import find_spec
from typing import Any

from rsa_kernels.loading import sheltered
from rsa_lab.errors import BackendUnavailable

NO_DRIVER = "no CUDA device: no NVIDIA driver was found; run on a GPU node, or install the driver"
_RESTART = "ask for the driver to be reinstalled or the node restarted"
_CURES = {
    "STUB_LIBRARY": NO_DRIVER,
    "NO_DEVICE": (
        "no CUDA device: the driver sees none; check CUDA_VISIBLE_DEVICES, "
        "and under Slurm ask for one with --gpus=1"
    ),
    "OUT_OF_MEMORY": (
        "the GPU is out of memory; stop other programs that use it (nvidia-smi lists them), "
        "choose another with CUDA_VISIBLE_DEVICES, or pass a smaller batch"
    ),
    "DEVICE_UNAVAILABLE": (
        "another process has exclusive use of the GPU; wait for it, "
        "or choose another with CUDA_VISIBLE_DEVICES"
    ),
    "LAUNCH_TIMEOUT": (
        "the display's watchdog stopped a kernel; restart Python, and close other programs that "
        "use the GPU, or choose one that drives no display with CUDA_VISIBLE_DEVICES"
    ),
    "NOT_INITIALIZED": (
        "CUDA does not work in a process forked after its first use; "
        "start workers with multiprocessing's 'spawn' method"
    ),
    "SYSTEM_DRIVER_MISMATCH": f"the NVIDIA driver's library and module differ; {_RESTART}",
}


class CudaError(RuntimeError):
    """The driver reported a fault that is ours or the card's. Results cannot be trusted."""


_started_in: set[int] = set()
"""The process in which the driver was started, if any."""


def start() -> None:
    call("cuInit", 0)
    _started_in.add(os.getpid())


@cache
@sheltered
def bindings() -> Any:
    """NVIDIA's Python bindings to the driver."""
    if _started_in - {os.getpid()}:  # The driver's own locks may be held, so it is not asked.
        raise BackendUnavailable(_CURES["NOT_INITIALIZED"])
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise BackendUnavailable(NO_DRIVER) from None
    if find_spec("numba_cuda") is None:
        raise BackendUnavailable(
            "the CUDA packages are not installed; run `make setup CUDA=13` or "
            "`pip install 'rsa-lab[cu13]'` (12 for a V100 or a driver older than 580)"
        )
    from cuda.bindings import driver

    return driver


os.register_at_fork(after_in_child=bindings.cache_clear)


def call(function: str, *arguments: Any) -> Any:
    """What a driver function returns: nothing, a value, or a list of values."""
    status, *values = getattr(bindings(), function)(*arguments)
    check(function, status)
    return values[0] if len(values) == 1 else values


def check(function: str, status: Any) -> None:
    """Raise the error that a driver status stands for, if any."""
    if not status:
        return
    if cure := _CURES.get(status.name.removeprefix("CUDA_ERROR_")):
        raise BackendUnavailable(cure)
    if function == "cuInit":
        raise BackendUnavailable(
            f"the NVIDIA driver does not start ({status.name}); if nvidia-smi fails too, {_RESTART}"
        )
    raise CudaError(f"{function} failed with {status.name}")
