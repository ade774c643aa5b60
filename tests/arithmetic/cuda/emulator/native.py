"""Builds the emulator's two C files into a library that passes for the NVIDIA driver."""

import hashlib
import os
import platform
import subprocess
from functools import cache
from pathlib import Path

from rsa_kernels.cache import cache_folder

SOURCES = [Path(__file__).with_name(name) for name in ("entry.c", "machine.c")]


@cache
def library_path():
    """libcuda.so.1, built for this CPU and alone in its folder."""
    flags = {line for line in Path("/proc/cpuinfo").read_text().splitlines() if "flags" in line}
    inputs = [path.read_text() for path in SOURCES], sorted(flags), platform.machine()
    folder = cache_folder("emulator", hashlib.sha256(repr(inputs).encode()).hexdigest()[:16])
    library = folder / "libcuda.so.1"
    if not library.exists():
        draft = folder / f"{os.getpid()}.draft"
        options = ["-O3", "-march=native", "-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
        subprocess.run(["cc", *options, "-o", draft, *SOURCES], check=True)
        draft.replace(library)
    return library
