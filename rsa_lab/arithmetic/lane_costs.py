"""Rough costs of the CPU kernels, in seconds, for choosing between ways to do a job.

They are on the scale of a 3 GHz Zen 5, as GMP's are. The double-precision figure is a third above
what a Zen 3 shows beside GMP, for cores whose multiplies and adds share their ports.
"""

from functools import lru_cache

from rsa_kernels.cpu.unit import Unit

MAX_WINDOW = 6
MAX_TABLE_BYTES = 1 << 24


def _digit_product_seconds(unit: Unit) -> float:
    return 0.32e-9 if unit.ifma else 0.42e-9


@lru_cache
def lane_product_seconds(unit: Unit, bits: int) -> float:
    """One modular product in every lane."""
    return 6e-8 + 1.6 * unit.digits(bits) ** 2 * _digit_product_seconds(unit)


@lru_cache
def spread_product_seconds(unit: Unit, bits: int) -> float:
    """One modular product of a number that is spread across the lanes."""
    return 4.5e-8 + 3.6 * unit.spread_digits(bits) ** 2 / unit.lanes * _digit_product_seconds(unit)


@lru_cache
def sliding_window(bits: int, ones: int) -> int:
    """log2 of the table that needs the fewest products, for an exponent with that many 1 bits."""
    return min(range(MAX_WINDOW + 1), key=lambda w: (1 << w) + min(ones, bits / (w + 1.5)))


@lru_cache
def power_seconds(
    unit: Unit, bits: int, count: int, exponent_bits: int, moduli: int, threads: int
) -> tuple[float, float]:
    """A batch of exponentiations: with one number in each lane, and with each number spread."""
    products = 1.2 * exponent_bits + 3
    in_lanes = -(-count // (unit.lanes * threads)) * products * lane_product_seconds(unit, bits)
    spread = -(-count // threads) * (products + 12) * spread_product_seconds(unit, bits)
    folds = moduli * unit.spread_digits(bits) * (4e-7 + 4e-10 * bits)
    return in_lanes, 1.5e-5 + folds + spread


@lru_cache
def table_width(count: int, exponent_bits: int, row_bytes: int) -> tuple[int, float]:
    """For one base and many exponents: the best digit width of a table, and its products an item.

    The width is 0 where no table fits in memory or beats plain exponentiation.
    """
    options = [(1.2 * exponent_bits + 3, 0)]
    for width in range(1, 13):
        places = -(-exponent_bits // width)
        if 0 < (places << width) * row_bytes <= MAX_TABLE_BYTES:
            set_up = (3 << width) * places + max(places, 8) * exponent_bits + 2000 * width
            options.append((places + 3 + set_up / count, width))
    products, width = min(options)
    return width, products
