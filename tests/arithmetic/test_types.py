"""mypy can check the seam between rings and methods only while nothing there hides from it."""

import ast
from pathlib import Path

import pytest

from rsa_lab import arithmetic

FOLDER = Path(arithmetic.__file__).parent
SEAM = {"Backend", "BaseRing", "Method", "PowerMethod", "Primitive", "Ring", "RingOf", "Knobs"}
UNCHECKED = {"Any", "hasattr", "getattr"}


def names_in(path):
    return {node.id for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Name)}


MODULES = [
    str(path.relative_to(FOLDER)) for path in sorted(FOLDER.rglob("*.py")) if SEAM & names_in(path)
]


def test_the_seam_is_found():
    assert {"ring.py", "method.py", "residues.py", "cpu/lanes.py", "cuda/ring.py"} <= set(MODULES)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_that_handles_rings_or_methods_hides_nothing_from_mypy(module):
    assert not UNCHECKED & names_in(FOLDER / module)
