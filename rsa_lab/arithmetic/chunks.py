"""The one loop over a long job: a chunk at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_chunks(start: Callable[[slice], T], count: int, step: int) -> Iterator[T]:
    """start(part) for consecutive parts of range(count), each of at most `step` items."""
    if 0 < count <= step:
        return map(start, [slice(0, count)])
    return one_ahead(start(slice(at, min(at + step, count))) for at in range(0, count, step))


def one_ahead(batches: Iterable[T]) -> Iterator[T]:
    """Each batch once the next has been started, so that a GPU computes while Python converts."""
    started = []
    for batch in batches:
        started.append(batch)
        if len(started) > 1:
            yield started.pop(0)
    yield from started
