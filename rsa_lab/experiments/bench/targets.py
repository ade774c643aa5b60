"""Whole jobs, each beside a peer of its own. No other suite times any of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from rsa_lab.arithmetic.cpu.backend import CpuBackend
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.cluster.trials import file_decryption_seconds
from rsa_lab.experiments.bench.jobs import SEED, Exponentiations, product_in_place
from rsa_lab.experiments.bench.pmkrsa import multi_key_rsa
from rsa_lab.experiments.bench.suites import Suite
from rsa_lab.experiments.measure.columns import ColumnLike
from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.measure.timing import Timed, Trial
from rsa_lab.experiments.papers.ranks import empty_without_ranks
from rsa_lab.experiments.papers.wang2012.workloads import Scheme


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


def _against_gmp(workload: Callable[..., Trial]) -> Target:
    """The same code of ours on two back ends."""
    return Target(
        partial(workload, CpuBackend()),
        lambda: replace(workload(GmpBackend()), uses_gmp=True),
        "gmp",
    )


def _recrypt(backend: Backend) -> Trial:
    scheme = Scheme(backend, 2048, SEED)
    return scheme.trial(lambda: scheme.public.recrypt(scheme.one))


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
    bits, count = (512, 20) if profile == "smoke" else (4096, 2000)
    one_base = Exponentiations(bits, count, 256, varying="exponent")
    rows = {
        f"one base, {count:,} exponents of 256 bits, {bits}": Target(
            partial(one_base.ours, "cpu", 1), one_base.gmpy2, "gmpy2"
        ),
        "790-kbit modular product on limbs": _against_gmp(partial(product_in_place, bits=790_000)),
    }
    if profile != "smoke":
        pmkrsa = partial(multi_key_rsa, key_bits=2048, keys=16, seed=SEED)
        rows |= {
            "PMKRSA-2048 encryption": _against_gmp(
                partial(pmkrsa, direction="encrypt", file_mb=0.5)
            ),
            "PMKRSA-2048 decryption": _against_gmp(
                partial(pmkrsa, direction="decrypt", file_mb=1 / 32)
            ),
        }
    if profile == "paper":
        rows["FHE Recrypt, dimension 2048"] = _against_gmp(_recrypt)
        rows["two MPI ranks decrypt 3 MB"] = Target(
            partial(_file_on_ranks, 2), partial(_file_on_ranks, 1), "one rank"
        )
    contenders = {"ours": lambda target: target.ours(), "peer": lambda target: target.peer()}
    return Targets(
        "Whole jobs, on one thread unless they say otherwise", "target", rows, contenders
    )
