"""A digest changes with whatever a workload can reach, and with nothing else."""

import os
import re
import subprocess
import sys
from types import ModuleType

import pytest

from rsa_lab.experiments import on_cpu, on_gmp
from rsa_lab.experiments.measure.digests import code_of, what_changed, work_of
from rsa_lab.experiments.measure.sweeps import Plan, rows_of

IMPORTS = "import collections, dataclasses, functools, gmpy2, numba, numpy, pandas, random, types\n"
REACHED = {
    "constant": "def work(n): return @",
    "global": "K = @\ndef work(n): return K",
    "helper": "def helper(): return @\ndef work(n): return [helper() for _ in range(n)]",
    "default": "def work(n, *, k=@): return k",
    "closure": "work = (lambda k: lambda n: k)(@)",
    "partial": "work = functools.partial(pow, exp=@)",
    "set of words": "K = {'a', 'b', 'c', '@'}\ndef work(n): return K",
    "array": "K = numpy.arange(9000) % (8998 + @)\ndef work(n): return K",
    "frame": "K = pandas.DataFrame({'a': [@]})\ndef work(n): return K",
    "mpz": "K = gmpy2.mpz(@) << 20000\ndef work(n): return K",
    "generator's seed": "K = random.Random(@)\ndef work(n): return K",
    "beside a lock": "K = {'lock': __import__('threading').Lock(), 'k': @}\ndef work(n): return K",
    "cached": "@functools.cache\ndef helper(): return @\ndef work(n): return helper()",
    "compiled": "@numba.njit\ndef helper(): return @\ndef work(n): return helper()",
    "managed": "@__import__('contextlib').contextmanager\ndef work(n): yield @",
    "method": "class C:\n def m(self, n): return self.k()\n def k(self): return @\nwork = C().m",
    "static": "class C:\n    @staticmethod\n    def k(): return @\ndef work(n): return C.k()",
    "property": "class C:\n    @property\n    def k(self): return @\ndef work(n): return C().k",
    "base": "class B: k = @\nclass C(B): pass\ndef work(n): return C.k",
    "dataclass": "@dataclasses.dataclass\nclass C:\n    k: int = @\ndef work(n): return C().k",
    "tuple": "K = collections.namedtuple('K', 'k')(@)\ndef work(n): return K",
    "namespace": "K = types.SimpleNamespace(f=lambda: @)\ndef work(n): return K.f()",
    "recursion": "def work(n): return work(n - 1) if n else @",
    "circle": "K = [@]\nK.append(K)\ndef work(n): return K",
}


def filled(source, value):
    """With the value for each @ that begins no decorator."""
    return re.sub(r"@(?!\w)", str(value), source)


def plan_of(source, value, monkeypatch, way=None):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    exec(IMPORTS + filled(source, value), vars(notebook))
    return Plan("s", {"a": way or notebook.work}, rows_of({"n": 1}), 1, way and notebook.work)


@pytest.mark.parametrize("source", REACHED.values(), ids=REACHED)
def test_a_digest_follows_the_content(source, monkeypatch):
    first, again, edited = (code_of(plan_of(source, k, monkeypatch)) for k in (1, 1, 2))
    assert first == again
    assert what_changed(first, edited, {})


@pytest.mark.parametrize(
    "source",
    [
        "import mine\ndef work(n): return mine.f()",
        "from mine import f\ndef work(n): return f()",
        "def work(n):\n    from mine import f\n    return f()",
        "def work(n): return __import__('mine').f()",
        "import mine\nname = 'f'\ndef work(n): return getattr(mine, name)()",
        "import package.part\ndef work(n): return package.part.f()",
        "def work(n):\n    from package import part\n    return part.f()",
        "work = __import__('runpy').run_path('mine.py')['f']",
    ],
)
def test_a_readers_module_is_followed_however_it_is_imported(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "package").mkdir()
    (tmp_path / "package/part.py").write_text("from mine import f")
    found = []
    for value in (1, 1, 22):
        (tmp_path / "mine.py").write_text(f"K = {value}\ndef f(n=0): return K")
        monkeypatch.syspath_prepend(tmp_path)
        found.append(code_of(plan_of(source, 0, monkeypatch)))
        for name in ("mine", "package", "package.part"):
            sys.modules.pop(name, None)
    assert found[0] == found[1]
    assert what_changed(found[0], found[2], {})


def test_a_digest_is_the_same_in_every_process():
    sources = [filled(source, 1) for source in REACHED.values()]
    code = (
        f"{IMPORTS}from rsa_lab.experiments.measure import digests, sweeps\n"
        f"for source in {sources!r}:\n    exec(source)\n"
        "    print(sorted(digests.code_of(sweeps.Plan('s', {'a': work}, {'': {}}, 1)).items()))"
    )
    seeds = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "12")
    one, other = (subprocess.check_output([sys.executable, "-c", code], env=env) for env in seeds)
    assert one == other


def test_like_work_has_like_values_on_any_back_end(monkeypatch):
    def work(value, way):
        return work_of(plan_of(REACHED["global"], value, monkeypatch, way))

    assert work(1, on_cpu(2)) == work(1, on_cpu(64)) == work(1, on_gmp())
    assert work(1, on_cpu(2)) not in (work(2, on_cpu(2)), work(1, on_cpu(2).using(crt=False)))
