"""Each exercise's cases, and the hint that goes with a failure, by the name that `check` takes."""

from collections.abc import Callable

from rsa_lab.experiments.teaching.exercises import numbers, transforms, workers
from rsa_lab.experiments.teaching.exercises.case import Cases, Function

EXERCISES: dict[str, tuple[Callable[[Function], Cases], str]] = {
    "add": (
        numbers.add,
        "limbs are listed lowest first. The carry that comes in can cause the carry that goes out.",
    ),
    "multiply": (
        numbers.multiply,
        "clear out first (it held 0xdead), and keep each row's last carry. Lengths may differ.",
    ),
    "montgomery_reduce": (
        numbers.montgomery_reduce,
        "a row's carry may ripple to the very top of t, and the upper half may still be n or more.",
    ),
    "barrett_reduce": (
        numbers.barrett_reduce,
        "multiply before you shift. What is left may be n or more, and n itself is not reduced.",
    ),
    "window_power": (
        numbers.window_power,
        "a digit of 0 needs its squarings too, and every product must be reduced before the next.",
    ),
    "add_lanes": (
        workers.add_lanes,
        "each inner list is one limb of every lane. A lane needs a carry of its own.",
    ),
    "warp_carries": (
        workers.warp_carries,
        "lane 0 is the rightmost bit. Bit i says that a carry comes into lane i, not out of it.",
    ),
    "share": (
        workers.share,
        "the count need not divide evenly, and there may be more workers than items.",
    ),
    "add_on_gpu": (
        workers.add_on_gpu,
        "there may be several blocks, and the last may have threads with no number to work on.",
    ),
    "powers_on_ranks": (
        workers.powers_on_ranks,
        "every rank must call scatter and gather, and the results must keep the bases' order.",
    ),
    "butterflies": (
        transforms.butterflies,
        "read both points before you write either, and go through every block of x.",
    ),
    "decrypt": (
        transforms.decrypt,
        "a residue above d / 2 stands for a negative number, and as d is odd, its parity differs.",
    ),
    "all_ones": (
        transforms.all_ones,
        "a recrypted bit has room for one AND, and a product must be recrypted before the next.",
    ),
}
