"""Import and compile where neither Ctrl-C nor a fork can cut the work short.

An import or a compilation that stops halfway leaves locks held and tables half filled, in Python,
Numba and LLVM. But Python runs signal handlers only on its main thread. So each such *load* gets a
thread of its own, for which the caller merely waits, and a fork waits for it too.
"""

import _thread
import atexit
import ctypes
import logging  # noqa: F401  Loads need its lock, so its fork hook must be older than ours.
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property, wraps
from importlib import import_module
from pkgutil import walk_packages
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

POLL_SECONDS = 0.02
"""A wait on a lock is deaf to a signal that another thread received, so we wait in short spells."""

_OURS = "rsa_lab", "rsa_kernels"
_NEEDED = {*_OURS, "numba", "llvmlite", "numpy", "scipy", "numba_cuda", "cuda", "psutil"}
_NEEDED |= {"cryptography", "charset_normalizer", "pandas", "matplotlib"}
_IMPORTER: Any = sys.modules["_frozen_importlib"]

_one_at_a_time = threading.RLock()
_loaders: set[int] = set()
"""The threads that are loading, or waiting to."""
_refusals: list[str] = []
"""Why this process can load nothing more."""
_fork = threading.local()


def aside(work: Callable[[], T]) -> T:
    """work(), on a new thread. If Ctrl-C ends the caller's wait, the work goes on to its end."""
    results: list[T] = []
    errors: list[BaseException] = []
    running, process = threading.Lock(), os.getpid()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:  # Before Python 3.13, a thread that has logged would stay listed for good.
            vars(threading)["_active"].pop(threading.get_ident(), None)
            running.release()

    running.acquire()
    try:
        _thread.start_new_thread(run, ())  # Thread.start is itself not safe from Ctrl-C.
    except RuntimeError:  # No thread can start, as when Python is shutting down.
        return work()
    while not ends_soon(running, process):
        pass
    if errors:
        raise errors.pop()
    return results[0]


def ends_soon(running: _thread.LockType, process: int) -> bool:
    """Wait a moment for a lock that a thread of that process holds while it works."""
    if running.acquire(timeout=POLL_SECONDS):
        return True
    if os.getpid() != process:
        raise RuntimeError("this process was forked in the middle of a call; make the call again")
    return False


def sheltered(function: Callable[P, T]) -> Callable[P, T]:
    """Make each call a load. That costs a thread's start, so cache the result."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        def alone() -> T:
            _loaders.add(threading.get_ident())
            try:
                with _one_at_a_time:
                    return function(*args, **kwargs)
            finally:
                _loaders.discard(threading.get_ident())

        if _refusals:
            raise ImportError(_refusals[0])
        return function(*args, **kwargs) if _is_within_a_load() else aside(alone)

    return call


@cache
def load(module: str) -> Any:
    """That module. Use this in place of an import statement within a function."""
    return sheltered(import_module)(module)


@cache
@sheltered
def load_all(*packages: str) -> None:
    """Import every module below these, so that import statements for them find nothing to do."""
    for package in packages:
        for module in walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)


def is_loading() -> bool:
    return bool(_loaders)


def _is_within_a_load() -> bool:
    """Whether this thread holds a lock for which a new one might wait for ever."""
    importing = any(lock.owner == threading.get_ident() for lock in _import_locks())
    return importing or any(lock._is_owned() for lock in _locks())


def _import_locks() -> list[Any]:
    """Those of the imports under way, on any thread, that our calls may need."""
    known = _IMPORTER._module_locks.copy().items()
    return [lock for name, ref in known if name.partition(".")[0] in _NEEDED and (lock := ref())]


def _locks() -> list[Any]:
    """Ours, then Numba's and LLVM's if they exist yet: the user may be compiling too."""
    numba = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
    llvm = getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None)
    return [_one_at_a_time, *(guard._lock for guard in (numba, llvm and llvm._lock) if guard)]


def _before_fork() -> None:
    """A child has only the thread that forked, so no other may be halfway through a load."""
    _fork.held, _fork.is_safe = ExitStack(), False
    try:
        for name in [lock.name for lock in _import_locks()]:
            _IMPORTER._lock_unlock_module(name)
        _fork.held.enter_context(_one_at_a_time)  # The load under way may make the other locks.
        for lock in _locks():
            _fork.held.enter_context(lock)
        _fork.is_safe = True
    except KeyboardInterrupt:  # Python would drop it, and fork all the same. Raise it after that.
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()


def _in_child() -> None:
    _fork.held.close()
    _loaders.intersection_update([threading.get_ident()])
    if not _fork.is_safe:
        _refusals.append("this process was forked while a module or a kernel was half loaded")
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] in _OURS and module:
            _renew_locks(vars(module))


def _renew_locks(names: dict[str, Any]) -> None:
    """A module's own locks, and those that Python 3.11 puts in each cached property.

    Each guards a cache that is valid between any two steps, so the child need not wait for it.
    """
    for name, value in names.items():
        if type(value) in (_thread.LockType, _thread.RLock):
            names[name] = threading.Lock() if type(value) is _thread.LockType else threading.RLock()
        elif isinstance(value, type):
            for member in vars(value).values():
                if type(member) is cached_property:
                    _renew_locks(vars(member))


def _at_exit() -> None:
    """End the loads that nobody waits for: LLVM may crash if the process ends around it."""
    report = sys.unraisablehook
    while loaders := _loaders.intersection(sys._current_frames()):
        _refusals[:], sys.unraisablehook = ["Python is shutting down"], lambda _: None
        for thread in map(ctypes.c_ulong, loaders):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
        time.sleep(POLL_SECONDS)
    sys.unraisablehook = report


os.register_at_fork(
    before=_before_fork, after_in_parent=lambda: _fork.held.close(), after_in_child=_in_child
)
atexit.register(_at_exit)
