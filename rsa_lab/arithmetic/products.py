"""`multiply`: plain products of integers, from a few bits to millions."""

from itertools import cycle
from typing import overload

from rsa_lab.arithmetic import direct
from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.operands import Operand, broadcast, check_product_limit
from rsa_lab.arithmetic.ring import Backend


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
    if backend == "auto" and (done := direct.multiply(a, b, threads)):
        return done
    (left, right), count = broadcast(a=a, b=b)
    check_product_limit(a=left, b=right)
    # A transform repays itself only if both factors are long, so the shorter side decides.
    lefts, rights, bits = left.values, right.values, min(left.bits, right.bits)
    chosen = choose_backend(backend, threads, Job(bits, 1 if count is None else count, moduli=0))
    if count == 0:
        return []
    if len(lefts) < len(rights):
        lefts, rights = rights, lefts
    if min(lefts) >= 0 and min(rights) >= 0:
        products = chosen.multiply(lefts, rights)
    else:
        sizes = chosen.multiply(list(map(abs, lefts)), list(map(abs, rights)))
        signed = zip(sizes, lefts, cycle(rights))
        products = [-size if (x < 0) != (y < 0) else size for size, x, y in signed]
    return products[0] if count is None else products
