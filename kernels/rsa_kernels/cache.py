"""Where compiled kernels, and other things that are slow to make, are kept between processes."""

import hashlib
import logging
import os
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

_IMPORT = re.compile(rb"^ *from rsa_kernels\.([\w.]+) import", re.MULTILINE)

families_loaded: set[str] = set()
"""The packages of which this process has compiled or loaded a CPU kernel."""


class CompilerUnavailable(ImportError):
    """Numba is turned off, or cannot compile a kernel."""


def cache_folder(*parts: str) -> Path | None:
    """A writable folder under $RSA_LAB_CACHE or the user's cache, or None if there is none."""
    try:
        root = os.environ.get("RSA_LAB_CACHE") or (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rsa-lab"
        )
        folder = Path(root, *parts)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # Path.home() raises RuntimeError where there is no home.
        return None
    return folder


def read_entry(*parts: str) -> bytes | None:
    """What `write_entry` kept under this path, or None if that is missing or damaged."""
    if folder := cache_folder(*parts[:-1]):
        with suppress(OSError):
            checksum, _, content = (folder / parts[-1]).read_bytes().partition(b"\n")
            if checksum == _checksum(content):
                return content
    return None


def write_entry(content: bytes, *parts: str) -> None:
    """Keep `content` behind a checksum, whole or not at all. A full disk is no error."""
    if folder := cache_folder(*parts[:-1]):
        draft = folder / f"{uuid4().hex}.draft"
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(content) + b"\n" + content)
                draft.replace(folder / parts[-1])
            finally:
                draft.unlink(missing_ok=True)


def kernels_entry(folder: Path) -> tuple[str, str]:
    """The part of the cache that holds the CPU kernels of a source folder."""
    return "kernels", source_digest(folder)[:16]


def is_compiled(module: str) -> bool:
    """Whether the cache holds a CPU kernel of a module such as "cpu.lanes.power"."""
    sources = Path(__file__).parent.joinpath(*module.split(".")[:-1])
    folder = cache_folder(*kernels_entry(sources))
    return folder is not None and any(folder.glob(f"rsa_kernels.{module}.*"))


@cache
def announce_compilation() -> None:
    """Once in a process, unless $RSA_LAB_QUIET is set."""
    if not os.environ.get("RSA_LAB_QUIET"):
        logging.getLogger("rsa_lab").warning(
            "rsa-lab: compiling kernels for this machine, about 15 s for each family. They are "
            "kept for later runs; `rsa-lab compile` does them all ahead."
        )


def _checksum(content: bytes) -> bytes:
    return b"// " + hashlib.sha256(content).hexdigest().encode()


@cache
def source_digest(folder: Path) -> str:
    """A hash of the sources in `folder`, and of all that a kernel there may call.

    Numba checks only a kernel's own file, and would return old code after a callee changed. So the
    hash follows imports, from folder to folder.
    """
    digest, seen, waiting = hashlib.sha256(), {folder}, [folder]
    for each in waiting:
        for path in sorted(each.glob("*.py")):
            digest.update(source := path.read_bytes())
            for name in _IMPORT.findall(source):
                module = Path(__file__).parent.joinpath(*name.decode().split("."))
                if (home := module if module.is_dir() else module.parent) not in seen:
                    seen.add(home)
                    waiting.append(home)
    return digest.hexdigest()
