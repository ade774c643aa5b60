"""The ideas behind a faster Montgomery product, and the speeds that they reach."""

import math
from collections.abc import Collection, Mapping

from rsa_lab.experiments.teaching.pictures.canvas import (
    BLUE,
    FAINT,
    GREEN,
    LEFT,
    ORANGE,
    PLAIN,
    RED,
    ROW,
    WHITE,
    WIDTH,
    Picture,
    counted,
    digits,
    require,
)


def speeds(seconds: Mapping[str, float], own: Collection[str]) -> Picture:
    """A bar for each way's speed, from its time for one exponentiation. One of them is gmpy2."""
    picture, scale = Picture(), (WIDTH - LEFT - 190) * min(seconds.values())
    for name, time in seconds.items():
        picture.label("GMP" if name == "gmpy2" else name)
        picture.box(LEFT, picture.y, scale / time, ORANGE if name in own else BLUE)
        words = f"{seconds['gmpy2'] / time:.2f} × GMP, {time * 1e3:.3g} ms each"
        picture.text(LEFT + scale / time + 8, picture.y, words, "start")
        picture.y += ROW
    return picture


def interleaved(a: int, b: int, n: int, row: int) -> Picture:
    """One row of Montgomery's product in decimal: add a digit of a times b, and clear a digit."""
    require(
        1 < n < 10**6 and math.gcd(n, 10) == 1, "an n of up to 6 digits, ending in 1, 3, 7 or 9"
    )
    k, n_prime = len(str(n)), -pow(n, -1, 10) % 10
    require(0 <= min(a, b) <= max(a, b) < n, "an a and a b below n")
    require(row >= 0, "a row of 0 or more")
    row, t = min(row, k - 1), 0
    for i in range(row + 1):
        before, digit = t, a // 10**i % 10
        m = (before + digit * b) * n_prime % 10
        t = (before + digit * b + m * n) // 10
    picture = Picture()

    def show(label: str, number: int, fills: str | list[str], note: str = "") -> None:
        picture.row(label, [*digits(number, k + 2), *[None] * row], 40, fills, note)

    picture.row("place", reversed(range(k + 2 + row)), 40, None)
    show("t", before, PLAIN, "what the rows before have left")
    show(f"+ a[{row}]·b", digit * b, BLUE, f"{digit} × {b}")
    show("+ m·n", m * n, ORANGE, f"{m} × {n}, which makes the lowest digit 0")
    show("t", 10 * t, [*[PLAIN] * (k + 1), GREEN], "the next row starts one place higher")
    if row < k - 1:
        return picture.saying(f"Row {row} of rows 0 to {k - 1}. Without its 0, t is {t}.")
    return picture.saying(
        f"The last row. Without its 0, t is {t}, and a·b / R mod n is "
        f"{a * b * pow(10**k, -1, n) % n}. Each of the {k} rows passed over t once."
    )


def column_room(digit_bits: int, bits: int) -> Picture:
    """Whether a 64-bit column holds all the products that meet in it, with no carry taken out."""
    require(1 <= digit_bits <= 32 and bits > 0, "digits of 1 to 32 bits, and a modulus")
    k, unit, picture = -(-(bits + 2) // digit_bits), (WIDTH - LEFT) / 76, Picture()
    growth = (2 * k).bit_length()
    picture.label("a column")
    picture.box(LEFT, picture.y, 64 * unit, WHITE, "64 bits")
    picture.y += ROW
    picture.label("its largest sum")
    picture.box(LEFT, picture.y, 2 * digit_bits * unit, BLUE, f"one product: {2 * digit_bits} bits")
    picture.box(LEFT + 2 * digit_bits * unit, picture.y, growth * unit, ORANGE, f"+ {growth}")
    spare = 64 - 2 * digit_bits - growth
    edge = LEFT + 64 * unit
    picture.line((edge, 4), (edge, picture.y + 18), colour=RED if spare < 0 else FAINT, dashed=True)
    picture.y += ROW
    fate = f"overflow by {counted(-spare, 'bit')}" if spare < 0 else "always fit"
    return picture.saying(
        f"{bits} bits take k = {k} digits of {digit_bits} bits, and a Montgomery product takes "
        f"2k² = {2 * k * k:,} multiplications. Up to 2k = {2 * k} products meet in one column, "
        f"which adds {growth} bits. They {'can ' * (spare < 0)}{fate}."
    )


def halves(x: int, y: int) -> Picture:
    """An exact product of 4-digit numbers on a calculator that keeps only 5 digits of a result."""
    require(0 <= min(x, y) <= max(x, y) <= 9999, "an x and a y of up to 4 digits")
    start, base, picture = 10**8, 10**4, Picture()
    rounded = round(x * y + start, -4)
    high, low = (rounded - start) // base, x * y - (rounded - start)
    kept = [*[BLUE] * 5, *[WHITE] * 4]
    picture.row("x·y + C", digits(x * y + start, 9), 36, PLAIN, "exact, inside the multiplier")
    picture.row("rounded", digits(rounded, 9), 36, kept, "only five digits come out")
    picture.row("high", [None, *digits(high, 4), *[None] * 4], 36, BLUE, "take C away")
    lost = [*[None] * 4, "−" if low < 0 else None, *digits(abs(low), 4)]
    picture.row("low", lost, 36, ORANGE, "x·y − high·β is short, so it comes out exactly")
    return picture.saying(
        f"With β = 10⁴ and C = 10⁸: {x} × {y} = {x * y} = {high}·β {'−+'[low >= 0]} {abs(low)}."
    )


def square(k: int, column: int) -> Picture:
    """The products of a square, with those of one column picked out."""
    require(1 <= k <= 8 and column >= 0, "1 to 8 digits, and a column of 0 or more")
    picture, column = Picture(), min(column, 2 * k - 2)
    picture.row("column", reversed(range(2 * k - 1)), 46, None)
    for i in range(k):
        others = [c - i if 0 <= c - i < k else None for c in reversed(range(2 * k - 1))]
        fills = [
            WHITE if j is None or j < i else PLAIN if i + j != column else (BLUE, ORANGE)[i == j]
            for j in others
        ]
        cells = [None if j is None else "" if j < i else f"a{i}·a{j}" for j in others]
        picture.row(f"row {i}", cells, 46, fills)
    pairs = len(range(max(0, column - k + 1), (column + 1) // 2))
    return picture.saying(
        f"Column {column} has {counted(pairs, 'product')} to be doubled (blue), and "
        f"{'no square' if column % 2 else 'one square (orange)'}. Each empty box repeats a product "
        f"above it, so {k * (k + 1) // 2} products do the work of {k * k}."
    )
