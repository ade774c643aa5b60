"""From a kernel's name to machine code. Numba is loaded only if the disk cache misses.

numba-cuda compiles a kernel to PTX, which is the same for every card from compute capability 7.5
up. nvJitLink then assembles the PTX for one card, so the driver never has to compile anything and
may be older than the toolkit.
"""

import hashlib
import importlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from rsa_kernels.cache import cache_folder, source_digest

Capability = tuple[int, int]

ENTRY = "kernel"
"""The name of the one function in each compiled module."""

_PTX_CAPABILITY = (7, 5)


class Kernel(NamedTuple):
    """A kernel of this package. With `options`, `name` is a function that makes it from them."""

    module: str
    name: str
    options: tuple[int | str, ...] = ()

    def __str__(self) -> str:
        return "-".join(map(str, (self.module, self.name, *self.options)))


def ptx(kernel: Kernel, capability: Capability) -> bytes:
    """The kernel as PTX, NVIDIA's portable assembly language."""
    target = min(capability, _PTX_CAPABILITY)

    def compile_() -> bytes:
        from rsa_kernels.cuda.intrinsics import compile_to_ptx

        function = getattr(importlib.import_module(f"{__package__}.{kernel.module}"), kernel.name)
        source = compile_to_ptx(function(*kernel.options) if kernel.options else function, target)
        name = source.partition(".entry ")[2].partition("(")[0]
        return source.replace(name, ENTRY).encode()

    return _cached(f"{kernel}.{_architecture(target)}.ptx", compile_)


def machine_code(kernel: Kernel, capability: Capability) -> bytes:
    """The kernel as a cubin for cards of that compute capability."""
    name = _cubin_name(kernel, capability)
    return _cached(name, lambda: assemble(ptx(kernel, capability), capability))


def is_cached(kernel: Kernel, capability: Capability) -> bool:
    """Whether `machine_code` would have nothing to compile."""
    folder = cache_folder("cuda", toolchain_digest())
    return folder is not None and (folder / _cubin_name(kernel, capability)).exists()


def assemble(source: bytes, capability: Capability) -> bytes:
    """PTX as a cubin; nvJitLinkError if the toolkit does not know such a card."""
    from cuda.bindings import nvjitlink

    linker = nvjitlink.create(1, [f"-arch={_architecture(capability)}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, source, len(source), ENTRY)
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin)


@cache
def toolchain_digest() -> str:
    """A name for these kernel sources and the compilers that are installed."""
    compilers = ("numba-cuda", "nvidia-nvvm", "nvidia-nvjitlink", "nvidia-nvjitlink-cu12")
    versions = [found.version for name in compilers for found in distributions(name=name)]
    parts = source_digest(Path(__file__).parent), versions
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _cubin_name(kernel: Kernel, capability: Capability) -> str:
    return f"{kernel}.{_architecture(capability)}.cubin"


def _architecture(capability: Capability) -> str:
    return "sm_{}{}".format(*capability)


def _cached(name: str, make: Callable[[], bytes]) -> bytes:
    """The cache's file of that name, made if it is missing or damaged. A checksum leads it."""
    folder = cache_folder("cuda", toolchain_digest())
    if folder is None:
        return make()
    with suppress(OSError):
        checksum, _, content = (folder / name).read_bytes().partition(b"\n")
        if checksum == _checksum(content):
            return content
    content = make()
    draft = folder / f"{uuid4().hex}.draft"
    with suppress(OSError):
        draft.write_bytes(_checksum(content) + b"\n" + content)
        draft.replace(folder / name)
    return content


def _checksum(content: bytes) -> bytes:
    return b"// " + hashlib.sha256(content).hexdigest().encode()
