"""`compare`: check a user's exponentiation function, then time it beside ours."""

import base64
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import gmpy2
import pandas as pd

from rsa_lab.arithmetic.choice import check_name, thread_count
from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.job import MAX_POWER_BITS
from rsa_lab.arithmetic.operands import Operand, as_integer, as_ints
from rsa_lab.arithmetic.stress import runs_of_bits, stressing_moduli, stressing_residues
from rsa_lab.experiments.bench.jobs import Exponentiations
from rsa_lab.experiments.bench.suites import OnGpu, Suite, on
from rsa_lab.experiments.measure.columns import as_column
from rsa_lab.experiments.measure.machine import naming_a_missing_card
from rsa_lab.experiments.measure.own_function import BatchPower, for_batches
from rsa_lab.experiments.measure.sweeps import one_or_several
from rsa_lab.experiments.measure.timing import EmptyCell, Trial, simulations
from rsa_lab.experiments.present.drawing import assign_styles, draw
from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.present.plots import Figure, Plot
from rsa_lab.experiments.printing import silenced


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. A notebook shows it as the table and the plot."""

    table: pd.DataFrame
    """By bits and implementation: `seconds` for the batch, `per_second`, and, if gmpy2 was timed,
    `vs_gmpy2`."""
    _figure: Figure

    @property
    def caption(self) -> str:
        """What was timed, and any remarks on the timings."""
        return self._figure.text

    def save_plot(self, path: str | PathLike[str]) -> None:
        """Write the plot as a .png, .svg or .pdf file."""
        suffix = Path(path).suffix.lower().lstrip(".")
        if suffix not in ("png", "svg", "pdf"):
            raise ValueError(f"the name of a plot must end in .png, .svg or .pdf: {path}")
        Path(path).write_bytes(self._drawn(suffix))

    def _drawn(self, suffix: str) -> bytes:
        return draw(self._figure, assign_styles([self._figure]), [suffix])[suffix]

    def __repr__(self) -> str:
        table = self.table.to_string(float_format=_figures, na_rep="")
        return "\n".join([table, *self._figure.remarks])

    def _repr_html_(self) -> str:
        image = base64.b64encode(self._drawn("png")).decode()
        table = self.table.to_html(float_format=_figures, na_rep="")
        picture = f'<img alt="Exponentiations a second" src="data:image/png;base64,{image}">'
        return table + picture + render("caption", text=self.caption)


def _figures(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def compare(
    functions: Mapping[str, Callable[..., Any]],
    *,
    bits: Operand = 2048,
    batch: int = 1024,
    threads: int = 1,
    backends: str | Iterable[str] = ("cpu", "gmp"),
) -> Comparison:
    """Check each function on carry-stressing operands, then time it beside our `backends`.

    A function takes (bases, exponent, modulus), a list and two ints, and returns the powers. One
    that takes a single base, as `pow` does, is called for each. The modulus is odd and has `bits`
    bits (one size or several), bases are below it, and the exponent is no longer. A wrong answer
    raises ValueError with its operands. Printing is silenced, and a function that runs on Numba's
    CUDA simulator is checked but not timed.

    `backends` has names that `powmod` takes, and `threads` is for those. "gmp" stands for gmpy2
    itself, with none of our code around it, so its row is called gmpy2.
    """
    sizes, batch = as_ints(bits, "bits")[0], as_integer(batch, "batch")
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise TypeError('functions must map names to functions, as in {"mine": my_powmod}')
    if not sizes or not 8 <= min(sizes) <= max(sizes) <= MAX_POWER_BITS:
        raise ValueError(f"bits must be from 8 to {MAX_POWER_BITS:,}")
    if batch < 1:
        raise ValueError(f"batch must be at least 1, not {batch}")
    threads = thread_count(threads)
    ours = dict(_contender(name, threads) for name in one_or_several(backends))
    if taken := [name for name in functions if name in ours]:
        raise ValueError(f"{taken[0]!r} names one of our own rows; choose another name")
    if not functions and not ours:
        raise ValueError("there is nothing to compare: give a function or a back end")
    caption = _caption(batch, list(ours), threads)

    jobs = {size: Exponentiations(size, batch) for size in sizes}
    with silenced(), naming_a_missing_card():
        theirs = {str(name): _checked(str(name), f, sizes) for name, f in functions.items()}
        sweep = Suite("", "bits", jobs, theirs | ours).measure("compare", repeats=3)

    seconds = sweep.seconds
    columns = {"seconds": seconds, "per_second": batch / seconds}
    if "gmpy2" in ours:  # A ratio of the medians beside it.
        columns["vs_gmpy2"] = as_column(sweep["gmpy2"].series) / seconds
    rates = {name: batch / sweep[name] for name in sweep.implementations}
    plot = Plot(
        rates, "modulus (bits)", "exponentiations a second", log="y", kind="bars", crowded=True
    )
    table = pd.DataFrame({name: column.series for name, column in columns.items()})
    return Comparison(table, Figure("compare", caption, [plot]))


def _contender(backend: Any, threads: int) -> tuple[str, Callable[..., Trial] | OnGpu]:
    """A back end's row, and the maker of its trials."""
    check_name(backend)
    if backend == "gmp":
        return "gmpy2", lambda job: job.gmpy2(threads)
    return backend, OnGpu(Exponentiations.ours) if backend == "cuda" else on(backend, threads)


def _caption(batch: int, ours: list[str], threads: int) -> str:
    """Says where each back end runs, and so raises BackendUnavailable if cuda has no card."""
    parts = [f"Batches of {batch} with a full-length exponent"]
    if on_cpu := [name for name in ours if name != "cuda"]:
        names = " and ".join(filter(None, [", ".join(on_cpu[:-1]), on_cpu[-1]]))
        parts.append(f"{names} on {'one thread' if threads == 1 else f'{threads} threads'}")
    if "cuda" in ours:
        parts.append(f"cuda on {find_card().name}, with the copies to and from it")
    return "; ".join(parts) + "."


def _checked(name: str, function: Callable[..., Any], sizes: list[int]) -> Callable[..., Trial]:
    """Hold a function to gmpy2 at every size, and give the maker of its trials."""
    power, source = for_batches(function, sizes[0]), random.Random(0)
    simulated = {}
    for bits in sizes:
        with simulations() as simulated[bits]:
            _stress(name, power, bits, source)
    return lambda job: _trial(name, power, job, simulated[job.bits])


def _stress(name: str, power: BatchPower, bits: int, source: random.Random) -> None:
    for modulus in stressing_moduli(bits, 4, source, odd=True):
        bases = stressing_residues(modulus, 16, source)
        for exponent in (1, 2, 3, 0, 65537, 2**64 - 1, runs_of_bits(bits, source)):
            exponent &= (1 << bits) - 1
            some = bases if exponent.bit_length() <= 64 else bases[-2:]
            _verify(name, power(some[:], exponent, modulus), some, exponent, modulus)


def _trial(name: str, power: BatchPower, job: Exponentiations, simulated: set[str]) -> Trial:
    bases, exponent, modulus = job.operands
    if simulated:  # The whole batch with its long exponent could take hours, for no figure.
        _verify(name, power(bases[:], 3, modulus), bases, 3, modulus)
        raise EmptyCell(min(simulated))

    def check(results: Any) -> bool:
        results = _as_list(name, results, len(bases))
        if not (right := job.check(results)):
            _verify(name, results, bases, exponent, modulus)  # To say which item it was.
        return right

    return Trial(lambda: power(bases[:], exponent, modulus), check, warm_up=lambda: None)


def _as_list(name: str, results: Any, count: int) -> list[int]:
    values, single = as_ints(results, f"the result of {name}")
    if single or len(values) != count:
        raise ValueError(f"{name} returned {len(values)} results for {count} bases")
    return values


def _verify(name: str, results: Any, bases: list[int], exponent: int, modulus: int) -> None:
    for base, result in zip(bases, _as_list(name, results, len(bases)), strict=True):
        if result != (expected := int(gmpy2.powmod(base, exponent, modulus))):
            raise ValueError(
                f"{name} is wrong for base = {base:#x}, exponent = {exponent:#x}, "
                f"modulus = {modulus:#x}: it gave {result:#x}, not {expected:#x}"
            )
