"""A whole product: digits, the transform, a product point by point, the way back, the carries."""

import numpy as np

from rsa_kernels.textbook.natural import Limbs
from rsa_kernels.textbook.ntt.carries import add_around, resolve_carries
from rsa_kernels.textbook.ntt.transform import Points, Roots, add_product, merge_level, split_level


def multiply(a: Limbs, b: Limbs, roots: Roots) -> Limbs:
    """a·b, for a product of at most `roots.length` digits. A longer one wraps round."""
    x, y = forward(digits_of(a, roots.length), roots), forward(digits_of(b, roots.length), roots)
    product = np.zeros_like(x)
    add_product(product, x, y, roots.scale)
    return number_of(backward(product, roots))


def digits_of(number: Limbs, length: int) -> Points:
    """The coefficients of a polynomial whose value at 2^16 is the number."""
    points, digits = np.zeros(length, np.uint64), number.view(np.uint16)[:length]
    points[: len(digits)] = digits
    return points


def forward(points: Points, roots: Roots) -> Points:
    """In place, from a polynomial's coefficients to its values at the roots of unity."""
    for powers in roots.there:
        split_level(points, powers)
    return points


def backward(points: Points, roots: Roots) -> Points:
    """In place, from the values back to `roots.length` times the coefficients."""
    for powers in roots.back:
        merge_level(points, powers)
    return points


def number_of(coefficients: Points) -> Limbs:
    """The polynomial's value at 2^16."""
    digits = np.empty(len(coefficients), np.uint16)
    add_around(digits.view(np.uint8), 0, resolve_carries(digits, coefficients))
    return digits.view(np.uint32)
