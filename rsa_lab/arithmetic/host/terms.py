"""Sums of more products than a transform can add exactly."""

from rsa_lab.arithmetic.ring import Choices


def exact_parts(chosen: Choices, most: int) -> list[Choices]:
    """Choices that add up to `chosen`, with at most `most` terms in each of their sums."""
    longest = int(chosen.sum(axis=(1, 2)).max(initial=0))
    if longest <= most:
        return [chosen]
    part = (chosen.reshape(len(chosen), -1).cumsum(axis=1).reshape(chosen.shape) - 1) // most
    return [chosen & (part == number) for number in range(-(-longest // most))]
