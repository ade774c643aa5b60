"""What the GPU lesson imports. Students keep copies of it, so these names and their uses stay."""

from rsa_lab.arithmetic.cuda import Card, find_card
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.teaching.gpu.compiler import can_compile, resources
from rsa_lab.experiments.teaching.gpu.pictures import group, occupancy, registers, sectors
from rsa_lab.experiments.teaching.gpu.simulator import trace

__all__ = [
    "can_compile",
    "card",
    "group",
    "occupancy",
    "registers",
    "resources",
    "sectors",
    "trace",
]


def card() -> Card | None:
    """The card that a student's kernels can be timed on, if any. Prints which, or why none."""
    try:
        found = find_card()
    except BackendUnavailable as error:
        print(f"No card will be used, so the lesson will count and not time.\nThe reason: {error}")
        return None
    print(f"Your card is {found.name}, with {found.multiprocessors} multiprocessors.")
    return found
