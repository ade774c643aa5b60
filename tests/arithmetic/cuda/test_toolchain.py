"""What the kernels are compiled with, and which cards hold them."""

import re
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from rsa_kernels.cuda import build
from rsa_lab.arithmetic.cuda import Card
from rsa_lab.arithmetic.cuda.rns.fitness import obstacle
from tests.arithmetic.cuda.emulator import ROOT

PINS = {"cu12": ROOT / "constraints/cu12.txt", "cu13": ROOT / "constraints/default.txt"}


def pinned(extra):
    return dict(re.findall(r"^([\w-]+)==(\S+)", PINS[extra].read_text(), re.MULTILINE))


@pytest.mark.parametrize("extra", PINS)
def test_an_upgrade_of_any_compiler_gives_the_cache_a_new_name(monkeypatch, extra):
    def digest(versions):
        def distributions(name):
            return [SimpleNamespace(version=versions[name])] if name in versions else []

        monkeypatch.setattr(build, "distributions", distributions)
        return build.toolchain_digest.__wrapped__()

    versions = pinned(extra)
    compilers = [name for name in versions if re.search("numba|llvm|nvvm|nvcc|nvjitlink", name)]
    digests = {digest(versions), *(digest(versions | {name: "99"}) for name in compilers)}
    assert len(digests) == 1 + len(compilers) == 6


@pytest.mark.parametrize("extra", PINS)
def test_a_cuda_extra_allows_no_later_numba_than_the_tested_one(extra):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, extras["optional-dependencies"][extra])
    (allowed,) = (each.specifier for each in requirements if each.name == "numba")
    major, minor, _ = (tested := pinned(extra)["numba"]).split(".")
    assert tested in allowed
    assert f"{major}.{int(minor) + 1}.0" not in allowed


def test_the_docs_give_the_longest_modulus_that_each_cards_shared_memory_holds():
    text = (ROOT / "docs/rns.md").read_text()
    rows = re.findall(r"^\| [^|]+ \| (\d+)\.(\d)[^|]* \| (\d+) \| ([\d,]+) \|$", text, re.MULTILINE)
    assert len(rows) == 3
    for major, minor, kib, longest in rows:
        card = Card("", (int(major), int(minor)), 1, 1, 1, "13.0", 0, 1, True, int(kib) << 10)
        bits = int(longest.replace(",", ""))
        assert obstacle(card, bits) is None
        assert obstacle(card, bits + 1)
