"""`multiply`: plain products of integers, from a few bits to millions."""

from itertools import cycle
from typing import overload

from rsa_lab.arithmetic.choice import as_chosen
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operands import Operand, broadcast, check_product_limit, snapshot
from rsa_lab.arithmetic.operations import direct
from rsa_lab.arithmetic.ring import Backend, Choice


@overload
def multiply(  # type: ignore[overload-overlap]
    a: int, b: int, *, backend: str | Backend = ..., threads: int | None = ...
) -> int: ...
@overload
def multiply(
    a: Operand, b: Operand, *, backend: str | Backend = ..., threads: int | None = ...
) -> list[int]: ...
def multiply(
    a: Operand, b: Operand, *, backend: str | Backend = "auto", threads: int | None = None
) -> int | list[int]:
    """a * b, item by item, for operands of up to 2^27 bits.

    Operands, options and result are as for `powmod`.
    """
    a, b = snapshot(a), snapshot(b)
    if backend == "auto" and (done := direct.multiply(a, b, threads)):
        return done
    (left, right), count = broadcast(a=a, b=b)
    check_product_limit(a=left, b=right)
    lefts, rights = left.values, right.values
    if len(lefts) < len(rights):
        lefts, rights = rights, lefts
    job = Job.of_products(left.bits, right.bits, len(lefts))

    def work(chosen: Choice) -> list[int]:
        if count == 0:
            return []
        product = chosen.for_products().product
        if min(lefts) >= 0 and min(rights) >= 0:
            return product(chosen.backend, lefts, rights)
        sizes = product(chosen.backend, list(map(abs, lefts)), list(map(abs, rights)))
        signed = zip(sizes, lefts, cycle(rights))
        return [-size if (x < 0) != (y < 0) else size for size, x, y in signed]

    products = as_chosen(backend, threads, job, work)
    return products[0] if count is None else products
