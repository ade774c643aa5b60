"""From a kernel's name to machine code. Numba is loaded only if the disk cache misses.

numba-cuda compiles a kernel to LTO-IR, once for all cards from compute capability 7.5 up, and
nvJitLink turns that into machine code for one card. The driver thus compiles nothing, and may be
older than the toolkit. PTX must not be the go-between: nvJitLink assembles it as relocatable code,
in which the exponentiation kernel takes twice the registers on an A100, and spills.
"""

import hashlib
import importlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_kernels.cache import cache_folder, read_entry, source_digest, write_entry

Capability = tuple[int, int]

_PORTABLE_CAPABILITY = (7, 5)
_COMPILERS = (
    *("numba", "llvmlite", "numba-cuda"),
    *("nvidia-nvvm", "nvidia-nvjitlink"),  # CUDA 13's.
    *("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12"),
)


class Kernel(NamedTuple):
    """A kernel of this package. With `options`, `name` is a function that makes it from them."""

    module: str
    name: str
    options: tuple[int | str, ...] = ()
    least_capability: Capability = (7, 0)
    """The oldest card that has every instruction it uses."""

    def __str__(self) -> str:
        return "-".join(map(str, (self.module, self.name, *self.options)))


def machine_code(kernel: Kernel, capability: Capability) -> bytes:
    """The kernel as a cubin; nvJitLinkError if the toolkit does not know such a card."""
    return _cached(_file_name(kernel, capability, "cubin"), lambda: _link(kernel, capability))


def ptx(kernel: Kernel, capability: Capability) -> bytes:
    """The last step before `machine_code`: NVIDIA's portable assembly language."""
    name = _file_name(kernel, capability, "ptx")
    return _cached(name, lambda: _link(kernel, capability, as_ptx=True))


def entry_name(cubin: bytes) -> bytes:
    """The mangled name of the one kernel in a cubin, read from the name of its section."""
    return b"_Z" + cubin.partition(b"\0.text._Z")[2].partition(b"\0")[0]


def is_cached(kernel: Kernel, capability: Capability) -> bool:
    """Whether `machine_code` would have nothing to compile."""
    folder = cache_folder("cuda", toolchain_digest())
    return folder is not None and (folder / _file_name(kernel, capability, "cubin")).exists()


def _intermediate_code(kernel: Kernel, capability: Capability) -> bytes:
    target = max(min(capability, _PORTABLE_CAPABILITY), kernel.least_capability)

    def compile_() -> bytes:
        # numba-cuda 0.30 looks this alias up, and NumPy 2.5 no longer has it.
        vars(np).setdefault("row_stack", np.vstack)
        from rsa_kernels.cuda.intrinsics import compile_kernel

        function = getattr(importlib.import_module(f"{__package__}.{kernel.module}"), kernel.name)
        return compile_kernel(function(*kernel.options) if kernel.options else function, target)

    return _cached(_file_name(kernel, target, "ltoir"), compile_)


def _link(kernel: Kernel, capability: Capability, *, as_ptx: bool = False) -> bytes:
    from cuda.bindings import nvjitlink

    options = ["-lto", f"-arch={_architecture(capability)}", *["-ptx"] * as_ptx]
    linker, kind = nvjitlink.create(len(options), options), "ptx" if as_ptx else "cubin"
    try:
        code = _intermediate_code(kernel, capability)
        nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, code, len(code), str(kernel))
        nvjitlink.complete(linker)
        output = bytearray(getattr(nvjitlink, f"get_linked_{kind}_size")(linker))
        getattr(nvjitlink, f"get_linked_{kind}")(linker, output)
    finally:
        nvjitlink.destroy(linker)
    return bytes(output)


@cache
def toolchain_digest() -> str:
    """A name for these kernel sources and the compilers that are installed."""
    versions = [(name, found.version) for name in _COMPILERS for found in distributions(name=name)]
    parts = source_digest(Path(__file__).parent), versions
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _file_name(kernel: Kernel, capability: Capability, suffix: str) -> str:
    """The name covers the sources of a kernel in a subpackage, which the folder's does not."""
    package = Path(__file__).parent.joinpath(*kernel.module.split(".")[:-1])
    return f"{kernel}.{source_digest(package)[:8]}.{_architecture(capability)}.{suffix}"


def _architecture(capability: Capability) -> str:
    return "sm_{}{}".format(*capability)


def _cached(name: str, make: Callable[[], bytes]) -> bytes:
    """The cache's file of that name, made if it is missing or damaged."""
    entry = "cuda", toolchain_digest(), name
    if (content := read_entry(*entry)) is None:
        write_entry(content := make(), *entry)
    return content
