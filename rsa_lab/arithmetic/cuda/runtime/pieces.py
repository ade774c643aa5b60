"""Cut an exponentiation into launches that a watchdog allows, and that Ctrl-C need not wait for."""

from collections.abc import Iterator
from typing import NamedTuple

from rsa_lab.arithmetic.cuda.runtime import device


class Piece(NamedTuple):
    """Items [start, stop) go through steps [low, high) of their exponents."""

    start: int
    stop: int
    high: int
    low: int
    seconds: float


def pieces(items: int, wave: int, steps: int, step_seconds: float) -> Iterator[Piece]:
    """A wave is as many items as the card holds at once, and it takes `step_seconds` a step.

    A piece has several whole waves, or else some steps of one wave, from the top down.
    """
    at_once = max(1, int(device.LAUNCH_SECONDS / step_seconds))
    stride = wave * max(1, at_once // steps)
    for start in range(0, items, stride):
        stop = min(start + stride, items)
        waves = -(-(stop - start) // wave)
        for high in range(steps, 0, -at_once):
            low = max(0, high - at_once)
            yield Piece(start, stop, high, low, waves * (high - low) * step_seconds)
