"""From the `backend=` and `threads=` arguments to a back end."""

from dataclasses import dataclass

from rsa_lab.arithmetic.cpu import CpuBackend
from rsa_lab.arithmetic.gmp import GmpBackend
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.arithmetic.textbook import TextbookBackend
from rsa_lab.arithmetic.threads import usable_cpus

BACKEND_NAMES = ("auto", "cpu", "cuda", "gmp", "textbook")


@dataclass(frozen=True)
class Job:
    """What `auto` needs to know of the work ahead."""

    bits: int
    """The length of the modulus; under CRT, of a factor; for a plain product, of an operand."""
    count: int
    exponent_bits: int = 0
    """0 for a product."""
    moduli: int = 1
    """How many different moduli need their constants; 0 for a plain product."""
    one_base: bool = False


def choose_backend(backend: str | Backend, threads: int | None, job: Job) -> Backend:
    """The back end of that name, or for "auto" the fastest for `job`.

    An experiment may pass a Backend with its knobs set; that is returned as it is.
    """
    if isinstance(backend, Backend):
        return backend
    threads = usable_cpus() if threads is None else as_integer(threads, "threads")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if backend in ("auto", "gmp"):
        return GmpBackend(threads)
    if backend == "cpu":
        return CpuBackend(threads)
    if backend == "textbook":
        return TextbookBackend(threads)
    raise ValueError(f"unknown backend {backend!r}: choose from {', '.join(BACKEND_NAMES)}")
