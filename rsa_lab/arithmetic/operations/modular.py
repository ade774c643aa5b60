"""`powmod` and `mulmod`: Python's own semantics, on any back end, for batches of any length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import get_args, overload

from rsa_lab.arithmetic.choice import as_chosen, on_backend, with_window
from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.job import Job, Reduction
from rsa_lab.arithmetic.limbs import reduced
from rsa_lab.arithmetic.operands import Operand, broadcast, check_product_limit, snapshot
from rsa_lab.arithmetic.operations import direct
from rsa_lab.arithmetic.operations.powers import (
    least_alike,
    like_lengths,
    without_negatives,
)
from rsa_lab.arithmetic.primitives import Multiply, Power, PowersOf
from rsa_lab.arithmetic.ring import Backend, Batch, Choice, Ring, count_exponents, is_remembered
from rsa_lab.errors import NotInvertible

Ints = list[int]
_Operation = Callable[[Ring, Ints, Ints, int], Batch]
"""Takes a ring, both operands and the number of results."""
_Task = tuple[Sequence[int], Job, _Operation]
"""The places of some items, their job, and what does it."""
_Started = tuple[Sequence[int], Ring, Batch]


@overload
def powmod(  # type: ignore[overload-overlap]
    base: int,
    exponent: int,
    modulus: int,
    *,
    backend: str | Backend = ...,
    reduction: Reduction = ...,
    threads: int | None = ...,
    window: int | None = ...,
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
    window: int | None = ...,
) -> Ints: ...
def powmod(
    base: Operand,
    exponent: Operand,
    modulus: Operand,
    *,
    backend: str | Backend = "auto",
    reduction: Reduction = "auto",
    threads: int | None = None,
    window: int | None = None,
) -> int | Ints:
    """pow(base, exponent, modulus), item by item.

    Each operand is an integer or an ordered iterable of them; a single integer serves every item.
    The result is an int if all three were single, and otherwise a list.

    `backend` is "cpu", "cuda", "gmp", "textbook" or "auto". `reduction` is "montgomery" (odd moduli
    only), "barrett" or "auto". `threads` defaults to the CPUs that this process may use.

    `window` is how many bits of the exponent to take at a time, from 1 (the binary method) to 8.
    With one, "auto" is "cpu", and "gmp" is refused. By default the back end chooses.
    """
    if window is not None:
        backend = with_window(backend, threads, window)
    base, exponent, modulus = snapshot(base), snapshot(exponent), snapshot(modulus)
    if backend == reduction == "auto" and (done := direct.powmod(base, exponent, modulus, threads)):
        return done
    operands, given = broadcast(base=base, exponent=exponent, modulus=modulus)
    bases, exponents, moduli = (x.values for x in operands)
    job = Job(Power, 1, 1 if given is None else given, operands[1].bits, reduction=reduction)
    results = _item_by_item(bases, exponents, moduli, job, backend, threads)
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
    a, b, modulus = snapshot(a), snapshot(b), snapshot(modulus)
    if backend == reduction == "auto" and (done := direct.mulmod(a, b, modulus, threads)):
        return done
    operands, given = broadcast(a=a, b=b, modulus=modulus)
    check_product_limit(a=operands[0], b=operands[1], modulus=operands[2])
    lefts, rights, moduli = (x.values for x in operands)
    a_bits, b_bits, bits = (x.bits for x in operands)
    share = min(1.0, round(max(min(a_bits, b_bits), a_bits + b_bits - bits) / max(bits, 1), 1))
    job = Job(Multiply, 1, 1 if given is None else given, reduction=reduction, factor_share=share)
    results = _item_by_item(lefts, rights, moduli, job, backend, threads)
    return results[0] if given is None else results


def _power_tasks(
    group: Sequence[int], job: Job, bases: Ints, exponents: Ints, moduli: Ints
) -> Iterator[_Task]:
    """A batch takes as long as its longest exponent, so those of like length go together."""
    least = min(own := _select(exponents, group))
    if len(own) < len(exponents):
        job = job._replace(exponent_bits=max(max(own), -least).bit_length())
    shortest = least if least >= 0 else min(map(abs, own))
    if shortest.bit_length() < least_alike(job.exponent_bits):
        for places in like_lengths(own):
            some = [group[place] for place in places.tolist()]
            yield from _power_tasks(some, job, bases, exponents, moduli)
    elif len(bases) == len(moduli) == 1 < len(own) and least >= 0:
        earlier = count_exponents(reduced(bases, moduli)[0], moduli[0], len(own))
        yield group, job._replace(primitive=PowersOf, earlier_items=earlier), _powers_of
    else:
        yield group, job, _powers


def _powers_of(ring: Ring, base: Ints, exponents: Ints, _: int) -> Batch:
    return ring.powers_of(ring.from_ints(base), exponents)


def _powers(ring: Ring, bases: Ints, exponents: Ints, count: int) -> Batch:
    batch = ring.as_factors(_repeated(bases, count))
    return ring.power(*without_negatives(ring, batch, exponents))


def _products(ring: Ring, a: Ints, b: Ints, count: int) -> Batch:
    if len(a) < len(b):
        a, b = b, a
    b = _repeated(b, len(ring.moduli))
    return ring.multiply(ring.as_factors(_repeated(a, count)), ring.as_factors(b))


def _item_by_item(
    a: Ints,
    b: Ints,
    moduli: Ints,
    job: Job,
    backend: str | Backend,
    threads: int | None,
) -> Ints:
    """The powers or products of all the items: like ones as one job, a chunk at a time."""
    _check_moduli(moduli, job.reduction)
    if (count := job.items) == 0:  # Nothing to compute, but a mistaken option is still an error.
        return on_backend(backend, threads, job, lambda _: [])
    if moduli.count(moduli[0]) == len(moduli):
        moduli = moduli[:1]
    signed = min(moduli) < 0
    sizes, results = list(map(abs, moduli)) if signed else moduli, [0] * count

    def work(group: Sequence[int], bits: int, operation: _Operation, chosen: Choice) -> None:
        def start(part: slice) -> _Started:
            own = _select(sizes, chunk := group[part])
            ring = chosen.backend.ring(own, job.reduction).bound_to(chosen)
            try:
                batch = operation(ring, _select(a, chunk), _select(b, chunk), len(chunk))
            except NotInvertible as error:
                raise NotInvertible(chunk[error.index]) from None
            return chunk, ring, batch

        for chunk, ring, batch in in_chunks(start, len(group), chosen.backend.chunk_items(bits)):
            _scatter(results, chunk, ring.to_ints(batch))

    for like in _like_sizes(sizes, count):
        tasks: Iterable[_Task] = [(like, job, _products)]
        if job.primitive is Power:
            tasks = _power_tasks(like, job, a, b, sizes)
        for group, part, operation in tasks:
            bits = max(own := _select(sizes, group)).bit_length()
            known = is_remembered(own)
            part = part._replace(bits=bits, items=len(group), moduli=len(own), remembered=known)
            as_chosen(backend, threads, part, partial(work, group, bits, operation))
    if signed:  # As in Python, a result takes the sign of its modulus.
        return [x % n for x, n in zip(results, _repeated(moduli, count), strict=True)]
    return results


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
    if len(moduli) == 1 or _size_class(min(moduli)) == _size_class(max(moduli)):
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
