"""On which back end a key computes, when it is made, loaded or unpickled."""

from collections.abc import Callable
from typing import TypeVar

from rsa_lab.arithmetic.choice import on_backend
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Multiply
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.errors import BackendUnavailable
from rsa_lab.schemes.fhe.parameters import BLOCKS, SELECTORS, determinant_bits

T = TypeVar("T")

_EXPECTED_PRODUCTS = 20_000
"""For `auto`: the products that GMP would need for the keys and for ten calls of Recrypt."""


def with_room_for_a_public_key(
    dimension: int, backend: str | Backend, threads: int | None, work: Callable[[Backend], T]
) -> T:
    """work(the chosen back end), or MemoryError beforehand."""

    def checked(chosen: Backend) -> T:
        residues = BLOCKS * SELECTORS + 200  # The stored powers of r, and room to work.
        needed = residues * determinant_bits(dimension) / 8 * (2 + chosen.prepared_growth)
        if needed > (free := chosen.free_bytes()):
            raise MemoryError(
                f"keys of dimension {dimension} need about {needed / 1e6:,.0f} MB on the "
                f"{chosen.name} back end, and {free / 1e6:,.0f} MB are free; "
                "try a smaller dimension"
            )
        return work(chosen)

    job = Job(Multiply, determinant_bits(dimension), _EXPECTED_PRODUCTS)
    return on_backend(backend, threads, job, checked)


def ring_for(determinant: int, backend: str | Backend, threads: int | None) -> Ring:
    job = Job(Multiply, determinant.bit_length(), _EXPECTED_PRODUCTS)
    return on_backend(backend, threads, job, lambda chosen: chosen.ring([determinant]))


def restored_ring(backend: Backend, moduli: tuple[int]) -> Ring:
    """On the back end that it came from, if this process has that."""
    try:
        return backend.ring(moduli)
    except BackendUnavailable:
        return ring_for(*moduli, "auto", None)
