"""The decorators that compile CPU kernels, with a disk cache that is safe to share."""

import fcntl
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from rsa_kernels.cache import cache_folder, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """A function that Python calls: compiled on first use, cached on disk, free of the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    sources = source_digest(Path(inspect.getfile(function)).parent)
    version = hashlib.sha256(f"{sources} {numba.__version__}".encode()).hexdigest()[:16]
    if folder := cache_folder("kernels", version):
        dispatcher._cache = _SharedCache(function, folder)
    return cast(Function, dispatcher)


def subroutine(function: Function, **options: Any) -> Function:
    """A function that only kernels call. It needs no Python wrapper, so it compiles faster."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))


def inlined(function: Function) -> Function:
    """A subroutine that LLVM must merge into its callers, where its loop counts are often known."""
    return subroutine(function, forceinline=True)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache in a folder of our choice. Its index tells CPUs and signatures apart.

    Processes take turns, since two that save at once can mix up their entries. A full disk or a
    damaged entry costs a compilation and nothing more.
    """

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder
        self._lock_path = folder / "lock"

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock_path.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError), self._turn():
            try:
                return super().load_overload(signature, context)
            except (EOFError, pickle.UnpicklingError):
                self.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError), self._turn():
            super().save_overload(signature, compiled)
