"""A notebook's own experiment on a machine whose clock counts work, so that no test times anything.

GMP computes every result, and the notebook checks it. Only the seconds are made up.
"""

import math
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import gmpy2

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.gmp.ring import GmpRing
from rsa_lab.experiments.measure import timing
from rsa_lab.experiments.measure.implementations import Implementation
from rsa_lab.experiments.run import Run
from rsa_lab.experiments.runner.notebooks import Notebook
from tests.notebooks import Result

power = cache(gmpy2.powmod)  # Every column repeats the same ones.
clock = SimpleNamespace(now=0.0)


def read_clock():
    clock.now += 1e-6
    return clock.now


@dataclass(frozen=True)
class Modelled(GmpBackend):
    """It works on `at_once` items at a time, each at `speed` times the pace of one core."""

    at_once: int = 1
    speed: float = 1
    launch: float = 0

    def charge(self, items, work):
        clock.now += self.launch + math.ceil(items / self.at_once) * work / self.speed

    def make_ring(self, moduli, reduction):
        return ModelledRing(self, moduli, reduction)

    def multiply(self, a, b):
        self.charge(len(a), a[0].bit_length() / 2**20)
        return super().multiply(a, b)

    def staged_product(self, a, b):
        product = super().staged_product(a, b)
        return lambda: self.charge(1, a.bit_length() / 2**20) or product()


class ModelledRing(GmpRing):
    def multiply(self, a, b):
        self.backend.charge(len(a), self.bits / 2**20)
        return super().multiply(a, b)

    def power(self, bases, exponents):
        self.backend.charge(len(bases), self.bits**2 * max(exponents).bit_length() / 2**26)
        return [power(base, *exponents, *self.moduli) for base in bases]


def run_modelled(slug, folder, monkeypatch, *, until, cores, threads_run, gpu, **parameters):
    """Run the smoke profile as far as the claim `until`. `threads_run` may work at one time."""

    def backend(way):
        return gpu if way.name == "cuda" else Modelled(at_once=min(way.threads, threads_run))

    monkeypatch.chdir(folder)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=read_clock))
    monkeypatch.setattr(timing, "MOST_CALLS", 1)
    monkeypatch.setattr(Implementation, "backend", backend)
    monkeypatch.setattr(Implementation, "emulated", False)
    monkeypatch.setattr(Run, "drift", 0.0)
    monkeypatch.setattr(Run, "figure", lambda *_, **__: None)
    first, set_up, *cells = Notebook.find(slug).code_cells
    exec(first.source, names := {})
    exec(set_up.source, names := names | {"profile": "smoke", **parameters})
    vars(names["run"]).update(physical_cores=cores, has_gpu=True)
    for cell in cells:
        exec(cell.source, names)
        if f'"{until}"' in cell.source:
            break
    return Result(folder / "results/notebook" / slug, None)
