"""The decorators that compile CPU kernels, with a disk cache that is safe to share."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.errors import NumbaError
from numba.core.serialize import dumps

from rsa_kernels.cache import (
    CompilerUnavailable,
    announce_compilation,
    families_loaded,
    kernels_entry,
    read_entry,
    write_entry,
)
from rsa_kernels.loading import sheltered

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise CompilerUnavailable("NUMBA_DISABLE_JIT is set, and the kernels cannot run uncompiled")

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILER = sys.version, numba.__version__, llvmlite.__version__


def kernel(function: Function, **options: Any) -> Function:
    """A function that Python calls: compiled on first use, cached on disk, free of the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    dispatcher._cache, compile_ = _CheckedCache(function), dispatcher.compile

    @sheltered
    def compile_or_say_why(signature: Any) -> Any:
        try:
            compiled = compile_(signature)
        except (NumbaError, RuntimeError) as error:
            raise CompilerUnavailable(
                f"Numba cannot compile {function.__name__}: {error}"
            ) from error
        families_loaded.add(function.__module__.rpartition(".")[0])
        return compiled

    dispatcher.compile = compile_or_say_why
    dispatcher._compile_for_args = sheltered(dispatcher._compile_for_args)  # It imports plug-ins.
    return cast(Function, dispatcher)


def subroutine(function: Function, **options: Any) -> Function:
    """A function that only kernels call. It needs no Python wrapper, so it compiles faster."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))


def inlined(function: Function) -> Function:
    """A subroutine that LLVM must merge into its callers, where its loop counts are often known."""
    return subroutine(function, forceinline=True)


class _CheckedCache(NullCache):  # type: ignore[misc]
    """In place of Numba's cache, which runs whatever it finds, and which processes can mix up."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._folder = kernels_entry(Path(inspect.getfile(function)).parent)

    def _entry(self, signature: Any, codegen: Any) -> tuple[str, ...]:
        variant = repr((signature, codegen.magic_tuple(), _COMPILER)).encode()
        digest = hashlib.sha256(variant).hexdigest()[:32]
        return *self._folder, f"{self._name}.{digest}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if code := read_entry(*self._entry(signature, context.codegen())):
            return CompileResult._rebuild(context, *pickle.loads(code))
        announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            write_entry(dumps(compiled._reduce()), *self._entry(signature, compiled.codegen))
