"""The data files that a sweep reads. Their digests stand beside those of its code."""

import hashlib
import os
import site
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rsa_kernels.cache import cache_folder
from rsa_lab.experiments.store.anonymous import real_path, stored_path
from rsa_lab.experiments.store.checkout import PACKAGE

Opened = dict[str, bool]
"""For each path, whether it has only been read."""
_KEY = "the file "
_CODE = (".py", ".pyc", ".nbi", ".nbc")
"""The last two are Numba's cache."""
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", "/System")
_listening: list[Opened] = []


@contextmanager
def noting_opened() -> Iterator[Opened]:
    """The files that Python opens meanwhile, on any thread."""
    _add_hook()
    _listening.append({})
    try:
        yield _listening[-1]
    finally:
        _listening.pop()


def files_read(opened: Opened, start: Path) -> dict[str, str]:
    """The digests of those that are the reader's data. One that a sweep writes is its own state."""
    paths = (Path(path) for path, only_read in [*opened.items()] if only_read)
    return files_now((_KEY + stored_path(path, start) for path in paths if _is_data(path)), start)


def files_now(keys: Iterable[str], start: Path) -> dict[str, str]:
    """For those keys that name a file, its digest. One that is gone is left out."""
    found = {}
    for key in (key for key in keys if key.startswith(_KEY)):
        with suppress(OSError):
            if (path := real_path(key.removeprefix(_KEY), start)).is_file():
                status = path.stat()
                found[key] = _digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    return found


@lru_cache(maxsize=4096)
def _digest(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@lru_cache(maxsize=4096)
def _is_data(path: Path) -> bool:
    return path.suffix not in _CODE and not any(map(path.is_relative_to, _libraries()))


@cache
def _libraries() -> list[Path]:
    """The folders in which the system, the installed packages and we keep files."""
    installed = map(Path, (*_SYSTEM, *site.getsitepackages(), site.getusersitepackages()))
    return [*installed, Path(os.__file__).parent, PACKAGE, (cache_folder() or PACKAGE).absolute()]


@cache
def _add_hook() -> None:
    sys.addaudithook(_hear)  # It cannot be removed.


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _listening and not isinstance(arguments[0], int):
        with suppress(OSError):  # The current folder may be gone.
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            writes = arguments[2] & (os.O_WRONLY | os.O_CREAT)
            for opened in _listening:
                opened[path] = opened.get(path, True) and not writes
