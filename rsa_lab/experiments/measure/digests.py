"""What a sweep runs, as a digest of each thing that it reaches.

A digest follows content: bytecode without line numbers or docstrings, and plain values. So it is
the same in any process, and an edit to a comment changes nothing. Each has a key:

    __main__.decrypt          what a global stands for; mine.DELAY, in a module of the reader's
    __main__.decrypt()        the function that `def decrypt` made, under any decorators
    __main__.ways[gpu]        what stands under a column's label
    the column gpu, the rows  the arguments of the sweep itself, which no name holds
    rsa-lab                   our own code

Installed libraries count by name and version. store/inputs.py adds the files that were read.
"""

import contextlib
import copyreg
import dataclasses
import dis
import hashlib
import importlib
import importlib.util
import inspect
import marshal
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import rsa_kernels
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.measure.sweeps import Plan
from rsa_lab.experiments.store.checkout import PACKAGE

Digests = dict[str, str]
OURS, NOTEBOOK = "rsa-lab", "__main__"
_KEY = re.compile(r"([\w.]+)\.(\w+)(?:(\(\))|\[(.*)\])?", re.DOTALL)
_PLAIN = {type(None), bool, int, float, complex, str, bytes}
_TIMED_FOLDERS = ("arithmetic", "schemes", "cluster", "experiments/papers", "experiments/bench")
_ABSENT: Any = object()


def code_of(plan: Plan, caller: CodeType | None = None) -> Digests:
    """All that the plan reaches. `caller` is the notebook's code that worked out its arguments."""
    walk = _Walk()
    found = {OURS: _LOADED, "the rows": walk.digest("rows", [[*plan.rows], plan.repeats])}
    for label, way in plan.implementations.items():
        found[f"the column {label}"] = walk.digest(label, [way, _workload_of(plan, way)])
    notebook = _namespace(NOTEBOOK)
    for name in _globals_read(caller, nested=False) if caller else ():
        value = notebook.get(name)  # A number may have gone into an argument, as in 2 * size.
        if isinstance(value, int | float) or (value is not None and id(value) in walk.reached):
            walk.waiting[f"{NOTEBOOK}.{name}"] = value
    while keys := walk.waiting.keys() - found.keys():
        found |= {key: walk.digest(key, walk.waiting[key]) for key in keys}
    for name, value in list(notebook.items()):
        if name.isidentifier() and not name.startswith("_"):
            held = {f"{NOTEBOOK}.{name}": value}
            if isinstance(value, dict):
                labels = (label for label in plan.implementations if label in value)
                held = {f"{NOTEBOOK}.{name}[{label}]": value[label] for label in labels}
            for key, way in held.items():
                if id(way) in walk.reached and _is_code(way):
                    found[key] = _Walk().digest(key, way)
    return found


def work_of(plan: Plan) -> Digests:
    """For each implementation, the plain values that it reads: what like work has alike."""
    return {
        label: _Walk(values_only=True).digest("", [way, _workload_of(plan, way)])
        for label, way in plan.implementations.items()
    }


def present(keys: Iterable[str], *, only_code: bool = False) -> Digests:
    """What these keys stand for now. A name that is not defined, or not yet, is left out."""
    found = {OURS: our_code()}
    for key in keys:
        if parts := _KEY.fullmatch(key):
            module, name, defined, label = parts.groups()
            value = _namespace(module).get(name, _ABSENT)
            if label is not None:
                value = value.get(label, _ABSENT) if isinstance(value, dict) else _ABSENT
            elif defined:
                value = _unwrapped(value)
                value = value if type(value) is FunctionType and value.__name__ == name else _ABSENT
            if value is not _ABSENT and (_is_code(value) or not only_code):
                found[key] = _Walk().digest(key, value)
    return found


def what_changed(before: Digests, now: Digests, alike: Mapping[str, str]) -> str:
    """The first difference, in words; or "". `alike` maps a digest to one that it counts as."""
    keys = (key for key in sorted(before, key=lambda key: " " in key) if key in now)
    for key in keys:
        if alike.get(before[key], before[key]) != alike.get(now[key], now[key]):
            name = "rsa-lab's own code" if key == OURS else key.removeprefix(f"{NOTEBOOK}.")
            return f"{name.removesuffix('()')} {'have' if key == 'the rows' else 'has'} changed"
    return ""


def joined(*digests: str) -> str:
    """One digest for several, in whatever order and grouping they come."""
    return f"{sum(int(digest, 16) for digest in digests) % 2**64:016x}"


def global_name(key: str) -> str:
    """The notebook's global that a key is found through; or ""."""
    parts = _KEY.fullmatch(key)
    return parts[2] if parts and parts[1] == NOTEBOOK else ""


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, Implementation)


def _workload_of(plan: Plan, way: object) -> object:
    return None if isinstance(way, Implementation) and way.workload else plan.workload


class _Walk:
    """Digests one value at a time, and collects in `waiting` the globals that it reads."""

    def __init__(self, *, values_only: bool = False) -> None:
        self._values_only = values_only
        self._seen: dict[int, tuple[object, bytes]] = {}
        self.waiting: dict[str, Any] = {}
        self.reached: set[int] = set()

    def digest(self, key: str, value: object) -> str:
        self._seen = {}
        return self._hash([key, value]).hex()

    def _hash(self, value: Any) -> bytes:
        self.reached.add(id(value))
        if type(value) in _PLAIN or (type(value) is list and {*map(type, value)} <= _PLAIN):
            return hashlib.blake2b(marshal.dumps(value, 2), digest_size=8).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"itself"
            try:
                parts = [self._hash(part) for part in self._parts(value)]
            except Exception:  # A lock, an open file, or whatever else has no content to show.
                parts = []
            self._seen[id(value)] = value, self._hash([type(value).__name__, *parts])
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterable[Any]:
        """What makes a value the one that it is."""
        kind = type(value)
        if kind in (list, tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(map(self._hash, value))
        if kind is dict:
            return [list(value), *value.values()]
        if kind is FunctionType:
            return self._function(value)
        if kind is CodeType:
            return _instructions(value, constants_only=self._values_only)
        if kind is MethodType:
            return value.__func__, value.__self__
        if isinstance(value, ModuleType):
            self._follow_module(value, ())
            return [self._library_name(value.__name__)]
        if isinstance(value, type):
            if not _is_readers(value.__module__):
                return [self._library_name(value.__module__), value.__qualname__]
            members = {k: v for k, v in vars(value).items() if k[:2] != "__" or callable(v)}
            return [members, value.__bases__]
        if kind in (property, cached_property):
            return [value.fget if kind is property else value.func]
        if hasattr(kind, "_content_"):
            return [value._content_()]
        if (inner := _unwrapped(value)) is not value:  # As by functools.cache or numba.njit.
            return [inner, getattr(value, "targetoptions", None)]
        if isinstance(value, Implementation) and self._values_only:
            return value.options, value.workload
        if dataclasses.is_dataclass(value):
            return [kind, *(getattr(value, f.name) for f in dataclasses.fields(value) if f.compare)]
        if isinstance(value, Iterator):
            return ()
        reduce = copyreg.dispatch_table.get(kind)
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)  # What a pickle would hold.
        if isinstance(reduced, str):
            return [self._library_name(getattr(value, "__module__", None) or ""), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function(self, function: FunctionType) -> Iterator[Any]:
        namespace, code = function.__globals__, function.__code__
        module = namespace.get("__name__", NOTEBOOK)
        closure = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # An empty one.
                closure.append(cell.cell_contents)
        if not _is_readers(module):  # Perhaps a library's wrapper around a reader's function.
            yield self._library_name(module), code.co_qualname
            yield [value for value in closure if callable(value) or type(value) in _PLAIN]
            return
        yield code, function.__defaults__, function.__kwdefaults__, closure
        # Globals with no address, such as those of a file run by %run, count as part of it.
        addressed = _namespace(module) is namespace and not self._values_only
        if addressed and code.co_qualname.isidentifier():
            self.waiting.setdefault(f"{module}.{code.co_name}()", function)
        mentioned = {word for inner in _nested(code) for word in (*inner.co_names, *_texts(inner))}
        for name in sorted(_globals_read(code, nested=True) & namespace.keys() - {"get_ipython"}):
            value = namespace[name]
            if isinstance(value, ModuleType) and _is_readers(value.__name__):
                yield self._follow_module(value, mentioned)
            elif self._values_only and hasattr(type(value), "_content_"):
                yield {key: part for key, part in value._content_().items() if key in mentioned}
            elif addressed:
                self.waiting[f"{module}.{name}"] = value
            else:
                yield value
        for imported in _readers_modules_imported(code, namespace.get("__package__")):
            yield self._follow_module(imported, mentioned)

    def _follow_module(self, module: ModuleType, mentioned: Iterable[str]) -> list[Any]:
        """Follow what a function mentions of a reader's module; or if that is nothing, all."""
        if not _is_readers(module.__name__):
            return []
        public = {name: value for name, value in vars(module).items() if name[:2] != "__"}
        found: list[Any] = [module.__name__]
        for name in sorted(public.keys() & {*mentioned} or public):
            key, value = f"{module.__name__}.{name}", public[name]
            if isinstance(value, ModuleType) and value.__name__ == key:
                found += self._follow_module(value, mentioned)
            elif self._values_only:
                found.append(value)
            else:
                self.waiting[key] = value
        return found

    def _library_name(self, module: str) -> str:
        version = _namespace(module.partition(".")[0]).get("__version__", "")
        return "" if self._values_only else f"{module} {version}"


def _instructions(code: CodeType, *, constants_only: bool) -> list[Any]:
    """Its steps, with each constant in place. dis is not shown those: it prints them in decimal."""
    steps: list[Any] = []
    for step in _steps(code):
        if step.opcode in dis.hasconst:
            steps.append(code.co_consts[step.arg or 0])
        elif not constants_only and step.opname not in ("NOP", "EXTENDED_ARG"):
            steps += [step.opname, str(step.argval)]
    signature = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return steps if constants_only else [*steps, signature, code.co_exceptiontable]


@lru_cache(maxsize=1024)
def _steps(code: CodeType) -> list[dis.Instruction]:
    return [*dis.get_instructions(code.replace(co_consts=(None,) * len(code.co_consts)))]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _texts(code: CodeType) -> list[str]:
    return [constant for constant in code.co_consts if isinstance(constant, str)]


def _globals_read(code: CodeType, *, nested: bool) -> set[str]:
    steps = (step for inner in (_nested(code) if nested else [code]) for step in _steps(inner))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def _readers_modules_imported(code: CodeType, package: str | None) -> Iterator[ModuleType]:
    """Those that a function imports when it is called. They are imported now."""
    for inner in _nested(code):
        names = [step.argval for step in _steps(inner) if step.opname == "IMPORT_NAME"]
        if {"__import__", "import_module"} & {*inner.co_names}:
            names += _texts(inner)
        names += [f"{package}.{name}".rstrip(".") for name in names if package]
        for name in names:
            with contextlib.suppress(Exception):  # Then the function will fail by itself.
                spec = importlib.util.find_spec(name.partition(".")[0])
                folders = spec.submodule_search_locations if spec else None
                if spec and _lies_with_the_reader(name, spec.origin or next(iter(folders or []))):
                    module = importlib.import_module(name)
                    for inside in {*inner.co_names} - vars(module).keys() if folders else ():
                        with contextlib.suppress(ImportError):  # As in `from package import part`.
                            importlib.import_module(f"{name}.{inside}")
                    yield module


def _unwrapped(value: Any) -> Any:
    with contextlib.suppress(Exception):
        return inspect.unwrap(value) if callable(value) else value
    return value


def _namespace(module: str) -> Mapping[str, Any]:
    return getattr(sys.modules.get(module), "__dict__", {})


def _is_readers(module: str) -> bool:
    if module == NOTEBOOK or module not in sys.modules:
        return True
    names = _namespace(module)
    file = names.get("__file__") or next(iter(names.get("__path__", [])), "built-in")
    return _lies_with_the_reader(module, file)


@cache
def _lies_with_the_reader(module: str, file: str) -> bool:
    installed = {"site-packages", "dist-packages"} & {*Path(file).parts}
    standard = file in ("built-in", "frozen") or Path(file).is_relative_to(_STANDARD_LIBRARY)
    return not (installed or standard or module.partition(".")[0] in ("rsa_lab", "rsa_kernels"))


def our_code() -> str:
    """Of the sources that a timed call can run, as they are on disk."""
    folders = [Path(rsa_kernels.__file__).parent, *(PACKAGE / name for name in _TIMED_FOLDERS)]
    digest = hashlib.blake2b(digest_size=8)
    for path in (path for folder in folders for path in sorted(folder.rglob("[!.]*.py"))):
        digest.update(path.read_bytes())
    return digest.hexdigest()


_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LOADED = our_code()
"""A sweep runs what this process has loaded, whatever has been edited since."""
