"""The speeds that the project holds itself to, each as a multiple of a peer's in the same run.

The figures are for one thread of an AMD Zen 3 or later. On any other CPU, batches of up to
4096 bits should reach 1.5 times gmpy2, and the rest is reported as it is measured.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.cluster.trials import file_decryption_seconds
from rsa_lab.experiments.bench.jobs import SEED, Decryptions, Powers, Products
from rsa_lab.experiments.bench.suites import MBIT, Job, Suite, batch_size
from rsa_lab.experiments.columns import ColumnLike
from rsa_lab.experiments.keys import seeded_key
from rsa_lab.experiments.papers.liu2021.workloads import multi_key_rsa
from rsa_lab.experiments.papers.wang2012 import workloads as wang
from rsa_lab.experiments.ranks import empty_without_ranks
from rsa_lab.experiments.sweeps import Sweep
from rsa_lab.experiments.timing import Timed, Trial


@dataclass(frozen=True)
class Target:
    ours: Callable[[], Trial]
    peer: Callable[[], Trial]
    peer_name: str
    must: float
    aim: float | None = None


@dataclass(frozen=True)
class Targets(Suite):
    def columns(self, sweep: Sweep) -> dict[str, ColumnLike]:
        ratio = sweep["peer"] / sweep["ours"]
        measured = ratio.series.dropna()
        return {
            "peer": {name: target.peer_name for name, target in self.jobs.items()},
            **{f"{name}_ms": column for name, column in sweep.columns("ms").items()},
            "ratio": ratio,
            "must": {name: target.must for name, target in self.jobs.items()},
            "aim": {name: target.aim for name, target in self.jobs.items()},
            "met": {name: _verdict(self.jobs[name], value) for name, value in measured.items()},
        }


def _verdict(target: Target, ratio: float) -> str:
    if ratio < target.must:
        return "NO"
    return "aim too" if target.aim and ratio >= target.aim else "yes"


def _against_gmpy2(job: Job, must: float, aim: float | None = None) -> Target:
    return Target(partial(job.ours, "cpu", 1), job.gmpy2, "gmpy2", must, aim)


def _against_openssl(job: Decryptions, must: float, aim: float) -> Target:
    return Target(partial(job.ours, "cpu", 1), job.openssl, "OpenSSL", must, aim)


def _against_gmp(workload: Callable[..., Trial], must: float) -> Target:
    """The same code of ours on two back ends."""
    return Target(partial(workload, CpuBackend()), partial(workload, GmpBackend()), "gmp", must)


def _file_on_ranks(ranks: int) -> Trial:
    """Without start-up, on one thread a rank. The call raises if the file comes back wrong."""

    def call() -> Timed:
        with empty_without_ranks():
            times = file_decryption_seconds(
                seeded_key(2048, SEED), [ranks], size=3 << 20, repeats=1
            )
        return Timed(times[ranks], times[ranks][0])

    return Trial(call, bool, warm_up=lambda: None, workers=ranks)


def targets(profile: str) -> Targets:
    def batch(bits: int) -> Powers:
        return Powers(bits, 256 if profile == "paper" else batch_size(profile, bits))

    rows = {
        "powmod 1024": _against_gmpy2(batch(1024), 2.9, 4),
        "one RSA-2048 decryption": _against_openssl(Decryptions(2048, 1), 0.9, 1.3),
    }
    if profile != "smoke":
        usual, even = Powers(2048, 256), Powers(2048, 256, even=True)
        pmkrsa = partial(multi_key_rsa, key_bits=2048, keys=16, seed=SEED)
        rows |= {
            "powmod 2048": _against_gmpy2(batch(2048), 2.9, 4),
            "powmod 4096": _against_gmpy2(batch(4096), 2.7, 3.5),
            "powmod 8192": _against_gmpy2(batch(8192), 1.8, 3),
            "powmod 2048, e = 65537": _against_gmpy2(Powers(2048, 256, 17), 2.7, 4),
            "powmod 1024, a modulus and exponent each": _against_gmpy2(
                replace(batch(1024), varying="all"), 2.4, 3.5
            ),
            "one base, 2,000 exponents of 256 bits, 4096": _against_gmpy2(
                Powers(4096, 2000, 256, varying="exponent"), 10, 20
            ),
            "Barrett, even 2048": Target(
                partial(even.ours, "cpu", 1), partial(usual.ours, "cpu", 1), "Montgomery", 0.5
            ),
            "two threads, 2048": Target(
                partial(usual.ours, "cpu", 2), partial(usual.ours, "cpu", 1), "one thread", 1.7
            ),
            "256 RSA-2048 decryptions": _against_openssl(Decryptions(2048, 256), 2.2, 3),
            "256 RSA-4096 decryptions": _against_openssl(Decryptions(4096, 256), 2.2, 3),
            "multiply, 1 Mbit": _against_gmpy2(Products(MBIT), 2.2, 4),
            "multiply, 16 Mbit": _against_gmpy2(Products(16 * MBIT), 3.4, 6),
            "PMKRSA-2048 encryption": _against_gmp(
                partial(pmkrsa, direction="encrypt", file_mb=0.5), 1.8
            ),
            "PMKRSA-2048 decryption": _against_gmp(
                partial(pmkrsa, direction="decrypt", file_mb=1 / 32), 2.1
            ),
            "790-kbit modular product on limbs": _against_gmp(
                partial(wang.modular_product, bits=790_000, seed=SEED), 4
            ),
        }
    if profile == "paper":
        rows |= {
            f"FHE {name}, dimension 2048": _against_gmp(partial(job, dimension=2048, seed=SEED), 3)
            for name, job in {"Decrypt": wang.decrypt, "Recrypt": wang.recrypt}.items()
        }
        rows["two MPI ranks decrypt 3 MB"] = Target(
            partial(_file_on_ranks, 2), partial(_file_on_ranks, 1), "one rank", 1.7
        )
    contenders = {"ours": lambda target: target.ours(), "peer": lambda target: target.peer()}
    return Targets("Targets, on one thread unless they say otherwise", "target", rows, contenders)
