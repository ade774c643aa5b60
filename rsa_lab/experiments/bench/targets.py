"""The headline speeds, each as a multiple of a peer's in the same run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.cluster.trials import file_decryption_seconds
from rsa_lab.experiments.bench.jobs import SEED, Decryptions, Exponentiations, Products
from rsa_lab.experiments.bench.pmkrsa import multi_key_rsa
from rsa_lab.experiments.bench.suites import MBIT, Benchmark, Suite, batch_size
from rsa_lab.experiments.measure.columns import ColumnLike
from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.measure.timing import Timed, Trial
from rsa_lab.experiments.papers.ranks import empty_without_ranks
from rsa_lab.experiments.papers.wang2012 import workloads as wang


@dataclass(frozen=True)
class Target:
    ours: Callable[[], Trial]
    peer: Callable[[], Trial]
    peer_name: str


@dataclass(frozen=True)
class Targets(Suite):
    def columns(self, sweep: Sweep) -> dict[str, ColumnLike]:
        return {
            "peer": {name: target.peer_name for name, target in self.jobs.items()},
            **{f"{name}_ms": column for name, column in sweep.columns("ms").items()},
            "ratio": sweep["peer"] / sweep["ours"],
        }


def _against_gmpy2(job: Benchmark) -> Target:
    return Target(partial(job.ours, "cpu", 1), job.gmpy2, "gmpy2")


def _against_openssl(job: Decryptions) -> Target:
    return Target(partial(job.ours, "cpu", 1), job.openssl, "OpenSSL")


def _against_gmp(workload: Callable[..., Trial]) -> Target:
    """The same code of ours on two back ends."""
    return Target(partial(workload, CpuBackend()), partial(workload, GmpBackend()), "gmp")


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
    def batch(bits: int) -> Exponentiations:
        return Exponentiations(bits, 256 if profile == "paper" else batch_size(profile, bits))

    rows = {
        "powmod 1024": _against_gmpy2(batch(1024)),
        "one RSA-2048 decryption": _against_openssl(Decryptions(2048, 1)),
    }
    if profile != "smoke":
        usual, even = Exponentiations(2048, 256), Exponentiations(2048, 256, even=True)
        pmkrsa = partial(multi_key_rsa, key_bits=2048, keys=16, seed=SEED)
        rows |= {
            "powmod 256": _against_gmpy2(Exponentiations(256, 2048)),
            "powmod 2048": _against_gmpy2(batch(2048)),
            "powmod 4096": _against_gmpy2(batch(4096)),
            "powmod 8192": _against_gmpy2(batch(8192)),
            "powmod 2048, e = 65537": _against_gmpy2(Exponentiations(2048, 256, 17)),
            "powmod 1024, a modulus and exponent each": _against_gmpy2(
                replace(batch(1024), varying="all")
            ),
            "one base, 2,000 exponents of 256 bits, 4096": _against_gmpy2(
                Exponentiations(4096, 2000, 256, varying="exponent")
            ),
            "Barrett, even 2048": Target(
                partial(even.ours, "cpu", 1), partial(usual.ours, "cpu", 1), "Montgomery"
            ),
            "two threads, 2048": Target(
                partial(usual.ours, "cpu", 2), partial(usual.ours, "cpu", 1), "one thread"
            ),
            "256 RSA-2048 decryptions": _against_openssl(Decryptions(2048, 256)),
            "256 RSA-4096 decryptions": _against_openssl(Decryptions(4096, 256)),
            "multiply, 1 Mbit": _against_gmpy2(Products(MBIT)),
            "multiply, 16 Mbit": _against_gmpy2(Products(16 * MBIT)),
            "PMKRSA-2048 encryption": _against_gmp(
                partial(pmkrsa, direction="encrypt", file_mb=0.5)
            ),
            "PMKRSA-2048 decryption": _against_gmp(
                partial(pmkrsa, direction="decrypt", file_mb=1 / 32)
            ),
            "790-kbit modular product on limbs": _against_gmp(
                partial(wang.modular_product, bits=790_000, seed=SEED)
            ),
        }
    if profile == "paper":
        rows |= {
            f"FHE {name}, dimension 2048": _against_gmp(partial(job, dimension=2048, seed=SEED))
            for name, job in {"Decrypt": wang.decrypt, "Recrypt": wang.recrypt}.items()
        }
        rows["two MPI ranks decrypt 3 MB"] = Target(
            partial(_file_on_ranks, 2), partial(_file_on_ranks, 1), "one rank"
        )
    contenders = {"ours": lambda target: target.ours(), "peer": lambda target: target.peer()}
    return Targets(
        "Headline speeds, on one thread unless they say otherwise", "target", rows, contenders
    )
