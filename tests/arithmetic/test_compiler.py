"""The kernels' cache, and what happens where the compiler is slow, absent or broken."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

from rsa_kernels import cache, jit
from rsa_kernels.cache import CompilerUnavailable
from rsa_kernels.textbook.sums import add_rows

LONG_JOB = """
import rsa_lab
from rsa_lab.arithmetic.choice import Job, fastest
from rsa_lab.arithmetic.cpu import costs
n = 2**2203 - 1
"""


def run(code, **environment):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | environment
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, text=True, capture_output=True, check=True)


def damaged(content, source):
    """A flipped bit, a zeroed page and a cut, each at a seeded place."""
    at, page = source.randrange(len(content)), source.randrange(len(content)) // 4096 * 4096
    yield content[:at] + bytes([content[at] ^ 1 << source.randrange(8)]) + content[at + 1 :]
    yield (content[:page] + bytes(4096) + content[page + 4096 :])[: len(content)]
    yield content[:at]


def test_no_damage_to_a_cached_kernel_costs_more_than_a_compilation(tmp_path, monkeypatch):
    def add():
        fresh, total = jit.kernel(add_rows.py_func), np.array([[5, 0]], np.uint32)
        fresh(total, total.copy(), np.array([[7, 0]], np.uint32))
        return int(total[0, 0]), len(fresh.stats.cache_hits)

    monkeypatch.setenv("RSA_LAB_CACHE", str(tmp_path))
    assert [add(), add()] == [(3, 0), (3, 1)]
    [path] = (path for path in tmp_path.rglob("*") if path.is_file())
    content, source, entry = path.read_bytes(), random.Random(1), path.relative_to(tmp_path).parts
    for _ in range(200):
        for broken in damaged(content, source):
            path.write_bytes(broken)
            assert cache.read_entry(*entry) is None
    assert [add(), add()] == [(3, 0), (3, 1)]


def test_without_the_compiler_auto_uses_gmp_and_a_named_back_end_says_why():
    code = f"""{LONG_JOB}
costs.LOAD.value = costs.COMPILE.value = 0.0
for _ in range(3):
    assert rsa_lab.powmod([2] * 8, n - 1, n) == [1] * 8
    assert (rsa_lab.Residues(range(9999), n) * 2).sum() == 9999 * 9998
    assert rsa_lab.multiply(2**2**20, 2**2**20) == 2**2**21
for backend in "cpu", "textbook":
    for call in (
        lambda: rsa_lab.powmod(2, 3, n, backend=backend),
        lambda: rsa_lab.multiply(n, n, backend=backend),
        lambda: rsa_lab.Residues([2], n, backend) + 1,
    ):
        try:
            call()
        except rsa_lab.BackendUnavailable as error:
            print(error)
"""
    assert run(code, NUMBA_DISABLE_JIT="1").stdout.count("NUMBA_DISABLE_JIT") == 6
    assert run(f"import sys; sys.modules['numba'] = None\n{code}").stdout.count("Numba") == 6


def test_a_kernel_that_cannot_be_compiled_is_reported_as_such():
    with pytest.raises(CompilerUnavailable, match="cannot compile"):
        jit.kernel(lambda: sys.getrecursionlimit())()


def test_auto_counts_a_cold_cache(tmp_path):
    code = f"""{LONG_JOB}
from rsa_lab.arithmetic.primitives import Power
print(*(fastest(Job(Power, 2048, count, 2048), 1).backend.name for count in (600, 600)))"""
    assert run(code, RSA_LAB_CACHE=str(tmp_path)).stdout.split() == ["gmp", "gmp"]


def test_a_compilation_is_announced_and_a_cached_kernel_is_not(tmp_path):
    code = "import rsa_lab; rsa_lab.Residues([5], 7, 'textbook') + 5"
    told = [run(code, RSA_LAB_CACHE=str(tmp_path), RSA_LAB_QUIET="").stderr for _ in range(2)]
    assert "`rsa-lab compile`" in told[0]
    assert told[1] == ""


def test_after_the_compile_command_nothing_is_left_to_compile():
    code = """
import os
import rsa_lab
from rsa_kernels.cache import announce_compilation
from rsa_lab.commands.cli import main
assert main(["compile"]) == 0
announce_compilation.cache_clear()
del os.environ["RSA_LAB_QUIET"]
key = rsa_lab.generate_key(1024, seed=2, backend="cpu")
key.public_key.verify([b""] * 50, key.sign([b""] * 50, backend="cpu"), backend="cpu")
rsa_lab.powmod(3, range(2**200, 2**200 + 500), key.n, backend="cpu")
rsa_lab.mulmod(3**20_000, 5**20_000, 7**20_000, backend="cpu")
(rsa_lab.Residues(range(1, 500), key.n, "cpu") ** 70).inverse().prod()
"""
    done = run(code, RSA_LAB_QUIET="1")
    assert "cpu: long products ready" in done.stdout
    assert done.stderr == ""
