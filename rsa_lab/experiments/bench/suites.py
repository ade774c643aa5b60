"""The benchmark suites: which jobs are timed, and what each time is compared with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.experiments.bench import limits
from rsa_lab.experiments.bench.jobs import Decryptions, Exponentiations, Products
from rsa_lab.experiments.bench.openssl import Call, Padded
from rsa_lab.experiments.measure.columns import ColumnLike
from rsa_lab.experiments.measure.implementations import on_gpu
from rsa_lab.experiments.measure.sweeps import Sweep, measure_sweep
from rsa_lab.experiments.measure.timing import Trial
from rsa_lab.experiments.store.samples import Label
from rsa_lab.resources import usable_cpus

Benchmark = Exponentiations | Products | Decryptions
REPEATS = {"smoke": 1, "quick": 3, "paper": 5}
KBIT = 1 << 10


@dataclass(frozen=True)
class OnGpu:
    """A contender that makes its trial from a job and the `cuda` back end."""

    make: Callable[..., Trial]
    tensor_cores: bool = False


@dataclass(frozen=True)
class Suite:
    """Jobs along one axis, the contenders that each is timed on, and the ratios to show."""

    title: str
    axis: str
    jobs: Mapping[Any, Any]
    contenders: Mapping[str, Callable[..., Trial] | OnGpu]
    """Each makes a trial from a job."""
    ratios: tuple[tuple[str, str], ...] = (("cpu", "gmpy2"),)
    across_rows: bool = False

    def sweep_arguments(self) -> dict[str, Any]:
        """The implementations and the axis, as `Run.sweep` takes them."""

        def trial(make: Callable[..., Trial], *backend: Any, **row: Label) -> Trial:
            return make(self.jobs[row[self.axis]], *backend)

        ways = {
            name: on_gpu(tensor_cores=make.tensor_cores).using(partial(trial, make.make))
            if isinstance(make, OnGpu)
            else partial(trial, make)
            for name, make in self.contenders.items()
        }
        return {
            "implementations": ways,
            "across_rows": self.across_rows,
            self.axis: list(self.jobs),
        }

    def measure(self, name: str, repeats: int) -> Sweep:
        """Time the suite as a notebook would, but keep nothing."""
        ways, axes = self.sweep_arguments()["implementations"], {self.axis: self.jobs}
        return measure_sweep(name, ways, axes, repeats=repeats, across_rows=self.across_rows)

    def columns(self, sweep: Sweep) -> dict[str, ColumnLike]:
        """Each contender's time, then how many times as fast as its peer each of ours is."""
        times = {f"{name}_ms": column for name, column in sweep.columns("ms").items()}
        return {**times, **{f"{a}_vs_{b}": sweep[b] / sweep[a] for a, b in self.ratios}}


@dataclass(frozen=True)
class AgainstPeak(Suite):
    """Full exponentiations, with the first contender's share of the peak multiply rate."""

    yardstick: limits.Yardstick = limits.CPU

    def columns(self, sweep: Sweep) -> dict[str, ColumnLike]:
        columns, ours = super().columns(sweep), sweep[next(iter(self.contenders))]
        if ours.series.isna().all():
            return columns
        counts = {bits: job.count for bits, job in self.jobs.items()}
        peak_rate, products, ceiling = self.yardstick
        peak = peak_rate()
        at_peak = {bits: count * products(bits) / peak for bits, count in counts.items()}
        columns["peak_gigaproducts_per_s"] = dict.fromkeys(self.jobs, peak / 1e9)
        columns["percent_of_peak"] = 100 * (at_peak / ours)
        if ceiling:
            at_ceiling = {bits: count / ceiling(bits) for bits, count in counts.items()}
            columns["percent_of_ceiling"] = 100 * (at_ceiling / ours)
        return columns


def batch_size(profile: str, bits: int) -> int:
    """256 items, or fewer where GMP would need many seconds for them."""
    most_work = {"smoke": 1 << 30, "quick": 1 << 39, "paper": 1 << 43}[profile]
    return max(8, min(256, most_work // bits**3 // 8 * 8))


def on(backend: str, threads: int = 1) -> Callable[[Benchmark], Trial]:
    return lambda job: replace(job.ours(backend, threads), uses_gmp=backend == GmpBackend.name)


def suites(profile: str) -> dict[str, Suite]:
    """Every suite but the targets, by name. All run on one thread unless they say otherwise."""
    small, cores = profile == "smoke", usable_cpus()
    bits = 256 if small else 2048
    count = batch_size(profile, 2 * bits)
    sizes = [256, 512] if small else [256, 512, 1024, 2048, 3072, 4096, 8192]
    sizes += [16_384] * (profile == "paper")
    items = [1, 8] if small else [1, 2, 4, 8, 16, 64]
    items = [n for n in items if n < batch_size(profile, bits)]  # That one is a row of "sizes".
    pair: dict[str, Callable[..., Trial]] = {"cpu": on("cpu"), "gmpy2": lambda job: job.gmpy2()}
    with_auto = {**pair, "auto": on("auto")}
    auto_ratios = ("cpu", "gmpy2"), ("auto", "gmpy2")
    product_kbits = [4, 64] if small else [4, 16, 64, 256, 1024, 4096, 16_384]
    thread_counts = sorted({cores, *(1 << i for i in range(cores.bit_length()))})
    busy = Exponentiations(bits, min(1024, 4 * cores * count))
    usual, many = (1024, 16) if small else (2048, 256)
    padded = [Padded(call, usual, n) for call in get_args(Call) for n in (1, many)]
    padded += [] if small else [Padded("decrypt_oaep", size, 64) for size in (3072, 4096)]
    return {
        "sizes": AgainstPeak(
            "Batches with a full-length exponent, by modulus size",
            "bits",
            {size: Exponentiations(size, batch_size(profile, size)) for size in sizes},
            pair,
        ),
        "batches": Suite(
            f"{bits}-bit exponentiations, by batch size",
            "items",
            {n: Exponentiations(bits, n) for n in items},
            with_auto,
            auto_ratios,
        ),
        "shapes": Suite(
            f"Other exponents, moduli and reductions at {bits} bits",
            "job",
            {
                "Barrett": Exponentiations(bits, count, reduction="barrett"),
                "even modulus": Exponentiations(bits, count, even=True),
                "a modulus and exponent each": Exponentiations(bits, count, varying="all"),
                "256-bit exponent": Exponentiations(bits, 256, 256),
                "e = 65537": Exponentiations(bits, 1024, 17),
                "17-bit exponents and a modulus each": Exponentiations(
                    bits, 1024, 17, varying="all"
                ),
                "mulmod": Products(bits, 2048, modular=True),
                "mulmod at 256 bits": Products(256, 8192, modular=True),
                "mulmod at 64 bits": Products(64, 8192, modular=True),
                "powmod at 64 bits": Exponentiations(64, 4096),
                "e = 65537 at 64 bits": Exponentiations(64, 8192, 17),
                "64 bits, a modulus and exponent each": Exponentiations(64, 4096, varying="all"),
                "plain products of 256 bits": Products(256, 8192),
            },
            {**with_auto, "gmp": on("gmp")},
            (*auto_ratios, ("gmp", "gmpy2")),
        ),
        "rsa": Suite(
            "Raw RSA decryption with CRT",
            "job",
            {
                f"{n} of {size} bits": Decryptions(size, n)
                for size in ([1024] if small else [1024, 2048, 3072, 4096])
                for n in (1, 64)
            },
            pair,
        ),
        "padded": Suite(
            "OAEP and PSS at their defaults, which guard the private key as OpenSSL does",
            "job",
            {f"{job.call}, {job.count} of {job.bits} bits": job for job in padded},
            {"auto": Padded.ours, "openssl": Padded.openssl},
            (("auto", "openssl"),),
        ),
        "threads": Suite(
            f"{busy.count} exponentiations of {bits} bits, with equally many threads on each side",
            "threads",
            {threads: threads for threads in thread_counts},
            {"cpu": partial(busy.ours, "cpu"), "gmpy2": busy.gmpy2},
            across_rows=True,
        ),
        "products": Suite(
            "One plain product, by operand size",
            "kbits",
            {kbits: Products(kbits * KBIT) for kbits in product_kbits},
            with_auto,
            auto_ratios,
        ),
        "gpu": AgainstPeak(
            "Batches that fill a GPU, resident there or from ints to ints, beside every CPU core",
            "bits",
            {
                size: Exponentiations(size, gpu_batch_size(profile, size))
                for size in sizes
                if size <= 4096
            },
            {
                "gpu_resident": OnGpu(Exponentiations.resident),
                "gpu_tensor_resident": OnGpu(Exponentiations.resident, tensor_cores=True),
                "gpu": OnGpu(Exponentiations.ours),
                "cpu": _beside_the_gpu,
            },
            (("gpu", "cpu"), ("gpu_tensor_resident", "gpu_resident")),
            yardstick=limits.GPU,
        ),
    }


def gpu_batch_size(profile: str, bits: int) -> int:
    return 8 if profile == "smoke" else min(1 << 17, (1 << 27) // bits)


def _beside_the_gpu(job: Benchmark) -> Trial:
    """These batches are too long to be worth a CPU's time unless there is a GPU to compare."""
    on_gpu().backend()
    return job.ours("cpu", usable_cpus())
