"""The source stays easy to find one's way in: small folders, and imports that run one way."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
    for top, package in [(ROOT, "rsa_lab"), (ROOT / "kernels", "rsa_kernels")]
    for path in (top / package).rglob("*.py")
}


def imported(source):
    """The modules of ours that any statement names, inside functions and for types too."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                assert not level, "imports are absolute"
                inner = (f"{module}.{alias.name}" for alias in names)
                yield from (name if name in MODULES else module for name in inner)


def check_no_circle(sources):
    TopologicalSorter({name: {*imported(text)} for name, text in sources.items()}).prepare()


def test_no_imports_form_a_circle():
    check_no_circle({name: path.read_text() for name, path in MODULES.items()})


def test_no_packages_form_a_circle():
    """At any level: among a package's folders, each taken whole, and its own modules."""
    needs = defaultdict(set)
    for name, path in MODULES.items():
        for other in imported(path.read_text()):
            pairs = zip(_enclosing(name), _enclosing(other), strict=False)
            if apart := next(((a, b) for a, b in pairs if a != b), None):
                needs[apart[0]].add(apart[1])
    TopologicalSorter(needs).prepare()
    order = ["store", "measure", "present", "live", "run", "start", "runner"]
    for at, name in enumerate(order):
        later = {f"rsa_lab.experiments.{other}" for other in (*order[at + 1 :], "papers", "bench")}
        assert not needs[f"rsa_lab.experiments.{name}"] & later, name


def _enclosing(module):
    return accumulate(module.split("."), "{}.{}".format)


def test_a_circle_for_types_alone_is_found():
    with pytest.raises(CycleError):
        check_no_circle({"a": "import b", "b": "if TYPE_CHECKING:\n    from a import A"})


def test_no_folder_has_more_than_15_modules():
    sizes = Counter(path.parent for path in MODULES.values() if path.stem != "__init__")
    assert [folder for folder, size in sizes.items() if size > 15] == []
