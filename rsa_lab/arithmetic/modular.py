"""`powmod` and `mulmod`: Python's own semantics, on any back end, for batches of any length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, get_args, overload

from rsa_lab.arithmetic import direct
from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.operands import Operand, broadcast, check_product_limit
from rsa_lab.arithmetic.ring import Backend, Reduction, Ring
from rsa_lab.arithmetic.threads import one_ahead
from rsa_lab.errors import NotInvertible

Ints = list[int]


@overload
def powmod(  # type: ignore[overload-overlap]
    base: int,
    exponent: int,
    modulus: int,
    *,
    backend: str | Backend = ...,
    reduction: Reduction = ...,
    threads: int | None = ...,
) -> int: ...
@overload
def powmod(
    base: Operand,
    exponent: Operand,
    modulus: Operand,
    *,
    backend: str | Backend = ...,
    reduction: Reduction = ...,
    threads: int | None = ...,
) -> Ints: ...
def powmod(
    base: Operand,
    exponent: Operand,
    modulus: Operand,
    *,
    backend: str | Backend = "auto",
    reduction: Reduction = "auto",
    threads: int | None = None,
) -> int | Ints:
    """pow(base, exponent, modulus), item by item.

    Each operand is an integer or an ordered iterable of them; a single integer serves every item.
    The result is an int if all three were single, and otherwise a list.

    `backend` is "cpu", "cuda", "gmp", "textbook" or "auto". `reduction` is "montgomery" (odd moduli
    only), "barrett" or "auto". `threads` defaults to the CPUs that this process may use.
    """
    if backend == reduction == "auto" and (done := direct.powmod(base, exponent, modulus, threads)):
        return done
    operands, given = broadcast(base=base, exponent=exponent, modulus=modulus)
    (bases, exponents, moduli), exponent_bits = (x.values for x in operands), operands[1].bits or 1

    def choose(bits: int, items: int, distinct: int) -> Backend:
        one_base = len(bases) == distinct == 1
        return choose_backend(backend, threads, Job(bits, items, exponent_bits, distinct, one_base))

    results = _item_by_item(_powers, bases, exponents, moduli, given, reduction, choose)
    return results[0] if given is None else results


@overload
def mulmod(  # type: ignore[overload-overlap]
    a: int,
    b: int,
    modulus: int,
    *,
    backend: str | Backend = ...,
    reduction: Reduction = ...,
    threads: int | None = ...,
) -> int: ...
@overload
def mulmod(
    a: Operand,
    b: Operand,
    modulus: Operand,
    *,
    backend: str | Backend = ...,
    reduction: Reduction = ...,
    threads: int | None = ...,
) -> Ints: ...
def mulmod(
    a: Operand,
    b: Operand,
    modulus: Operand,
    *,
    backend: str | Backend = "auto",
    reduction: Reduction = "auto",
    threads: int | None = None,
) -> int | Ints:
    """a * b % modulus, item by item. Operands, options and result are as for `powmod`."""
    if backend == reduction == "auto" and (done := direct.mulmod(a, b, modulus, threads)):
        return done
    operands, given = broadcast(a=a, b=b, modulus=modulus)
    check_product_limit(a=operands[0], b=operands[1], modulus=operands[2])
    lefts, rights, moduli = (x.values for x in operands)

    def choose(bits: int, items: int, distinct: int) -> Backend:
        return choose_backend(backend, threads, Job(bits, items, moduli=distinct))

    results = _item_by_item(_products, lefts, rights, moduli, given, reduction, choose)
    return results[0] if given is None else results


def _powers(ring: Ring[Any], bases: Ints, exponents: Ints, count: int) -> Any:
    if min(exponents) < 0:
        bases = _inverted_where_negative(ring, _repeated(bases, count), _repeated(exponents, count))
        exponents = list(map(abs, exponents))
    if len(bases) == len(ring.moduli) == 1 and len(exponents) > 1:
        return ring.powers_of(ring.from_ints(bases), exponents)
    return ring.power(ring.as_factors(_repeated(bases, count)), exponents)


def _inverted_where_negative(ring: Ring[Any], bases: Ints, exponents: Ints) -> Ints:
    wanted = [x if e < 0 else 1 for x, e in zip(bases, exponents, strict=True)]
    inverses = ring.to_ints(ring.invert(ring.from_ints(wanted)))
    return [y if e < 0 else x for x, y, e in zip(bases, inverses, exponents, strict=True)]


def _products(ring: Ring[Any], a: Ints, b: Ints, count: int) -> Any:
    if len(a) < len(b):
        a, b = b, a
    b = _repeated(b, len(ring.moduli))
    return ring.multiply(ring.as_factors(_repeated(a, count)), ring.as_factors(b))


def _item_by_item(
    operation: Callable[[Ring[Any], Ints, Ints, int], Any],
    a: Ints,
    b: Ints,
    moduli: Ints,
    given: int | None,
    reduction: Reduction,
    choose: Callable[[int, int, int], Backend],
) -> Ints:
    """Apply a ring operation to every item: moduli of like size together, a chunk at a time."""
    _check_moduli(moduli, reduction)
    count = 1 if given is None else given
    if count == 0:
        choose(1, 0, 1)  # Nothing to compute, but a mistaken option is still an error.
        return []
    if moduli.count(moduli[0]) == len(moduli):
        moduli = moduli[:1]
    signed = min(moduli) < 0
    sizes = list(map(abs, moduli)) if signed else moduli

    def started() -> Iterator[tuple[Sequence[int], Ring[Any], Any]]:
        for backend, chunk in _chunks(sizes, count, choose):
            ring = backend.ring(_select(sizes, chunk), reduction)
            try:
                yield chunk, ring, operation(ring, _select(a, chunk), _select(b, chunk), len(chunk))
            except NotInvertible as error:
                raise NotInvertible(chunk[error.index]) from None

    results = [0] * count
    for chunk, ring, batch in one_ahead(started()):
        _scatter(results, chunk, ring.to_ints(batch))
    if signed:  # As in Python, a result takes the sign of its modulus.
        return [x % n for x, n in zip(results, _repeated(moduli, count), strict=True)]
    return results


def _chunks(
    moduli: Ints, count: int, choose: Callable[[int, int, int], Backend]
) -> Iterator[tuple[Backend, Sequence[int]]]:
    for group in _like_sizes(moduli, count):
        group_moduli = _select(moduli, group)
        bits = max(group_moduli).bit_length()
        backend = choose(bits, len(group), len(group_moduli))
        step = backend.chunk_items(bits)
        for start in range(0, len(group), step):
            yield backend, group[start : start + step]


def _check_moduli(moduli: Ints, reduction: Reduction) -> None:
    if reduction not in get_args(Reduction):
        raise ValueError(
            f"unknown reduction {reduction!r}: choose from {', '.join(get_args(Reduction))}"
        )
    if 0 in moduli:
        raise ValueError(f"{_modulus_name(moduli, moduli.index(0))} is zero")
    if reduction == "montgomery":
        for index, modulus in enumerate(moduli):
            if modulus % 2 == 0:
                raise ValueError(
                    f"{_modulus_name(moduli, index)} is even, and Montgomery reduction needs an "
                    "odd one; use reduction='barrett' or 'auto'"
                )


def _modulus_name(moduli: Ints, index: int) -> str:
    return "modulus" if len(moduli) == 1 else f"modulus[{index}]"


def _like_sizes(moduli: Ints, count: int) -> Iterable[Sequence[int]]:
    """The items' indices in groups, longest moduli first, so that a limit is met at once.

    A ring works at the width of its longest modulus. There are four groups to each doubling.
    """
    if _size_class(min(moduli)) == _size_class(max(moduli)):
        return [range(count)]
    groups = defaultdict(list)
    for index, modulus in enumerate(moduli):
        groups[_size_class(modulus)].append(index)
    return [groups[size] for size in sorted(groups, reverse=True)]


def _size_class(modulus: int) -> int:
    top = modulus.bit_length() - 1
    return top | ((1 << max(8, top.bit_length() - 3)) - 1)


def _select(values: Ints, indices: Sequence[int]) -> Ints:
    """The values at `indices`, which ascend; a single value stands for all."""
    if len(values) in (1, len(indices)):
        return values
    if isinstance(indices, range):
        return values[indices.start : indices.stop]
    return [values[index] for index in indices]


def _scatter(results: Ints, indices: Sequence[int], values: Ints) -> None:
    if isinstance(indices, range):
        results[indices.start : indices.stop] = values
    else:
        for index, value in zip(indices, values, strict=True):
            results[index] = value


def _repeated(values: Ints, count: int) -> Ints:
    return values * count if len(values) == 1 else values
