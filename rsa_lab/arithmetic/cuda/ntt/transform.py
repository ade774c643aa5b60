"""Batches of transforms in device memory, and the launches that take them there and back."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_kernels.cuda.ntt.plan import BLOCK, GENERATOR, PRIME, Plan
from rsa_lab.arithmetic.cuda.ntt.carries import Coefficients, Numbers
from rsa_lab.arithmetic.cuda.runtime.device import Buffer, Device

FORWARD = Kernel("ntt.passes", "forward")
BACKWARD = Kernel("ntt.passes", "backward")
FILL_TWIDDLES = Kernel("ntt.passes", "fill_twiddles")


class Points(NamedTuple):
    """`items` transforms, end to end."""

    buffer: Buffer
    items: int
    plan: Plan


def empty_points(device: Device, items: int, plan: Plan) -> Points:
    return Points(device.allocate(8 * items * plan.points), items, plan)


def forward(numbers: Numbers, plan: Plan) -> Points:
    """The transform of each number's digits."""
    points = empty_points(numbers.rows.buffer.device, len(numbers.rows), plan)
    _run(FORWARD, points, plan.passes[::-1], *numbers.arguments, plan.width)
    return points


def backward(points: Points, factors: Points | None = None) -> Coefficients:
    """Transform back in place, after multiplying by `factors`, which repeat and may be `points`."""
    plan = points.plan
    _run(
        BACKWARD,
        points,
        plan.passes,
        *((factors.buffer.address, factors.items) if factors else (0, 0)),
    )
    return Coefficients(points.buffer, points.items, plan.points, plan.width)


def product(a: Numbers, b: Numbers, plan: Plan) -> Coefficients:
    """a · b, item by item; b repeats."""
    points = forward(a, plan)
    return backward(points, points if a == b else forward(b, plan))


def _run(kernel: Kernel, points: Points, passes: list[tuple[int, int]], *arguments: int) -> None:
    buffer, items, plan = points
    twiddles = _twiddles(buffer.device, plan.levels)
    for bits in passes:
        job = buffer.address, twiddles.address, plan.levels, *bits
        buffer.device.launch(kernel, items * plan.points // 8, BLOCK, buffer, *job, *arguments)


@lru_cache(maxsize=8)
def _twiddles(device: Device, levels: int) -> Buffer:
    root = device.upload(np.array([pow(GENERATOR, PRIME >> levels, PRIME)], np.uint64))
    table = device.allocate(8 << levels)
    device.launch(FILL_TWIDDLES, 1 << levels - 3, BLOCK, table, table.address, levels, root.address)
    return table
