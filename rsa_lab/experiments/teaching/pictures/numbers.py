"""Limbs, the two reductions, and windows."""

import math

from numba import njit

from rsa_kernels.cpu.lanes.modulus import Words
from rsa_kernels.cpu.lanes.windows import Steps, plan_windows, room_for_steps
from rsa_lab.arithmetic.operations.user_limbs import to_limbs
from rsa_lab.experiments.teaching.pictures.canvas import (
    BLUE,
    DEEP_BLUE,
    FAINT,
    GREEN,
    LEFT,
    ORANGE,
    PLAIN,
    RED,
    ROW,
    WIDTH,
    Picture,
    counted,
    digits,
    require,
)


def limbs(number: int, limb_bits: int) -> Picture:
    """A number's bits, cut into the limbs that `to_limbs` gives."""
    require(0 <= number < 1 << 64, "a number from 0 to 2^64 - 1")
    parts = to_limbs(number, limb_bits=limb_bits).tolist()[::-1]
    picture, count = Picture(), len(parts)
    width = (WIDTH - LEFT) / max(count, 64 / limb_bits)
    picture.row("index", reversed(range(count)), width, None)
    picture.row("bits", digits(number, count * limb_bits, 2), width / limb_bits, None)
    picture.row("limb, in hex", [f"{part:#x}" for part in parts], width, [BLUE, ORANGE])
    picture.row("in decimal", parts, width, None)
    return picture.saying(
        f"{number:,} in base 2^{limb_bits}: {counted(count, 'limb')}, with limb 0 on the right. "
        f"The product of two such numbers takes {counted(count**2, 'limb product')}."
    )


def montgomery(t: int, n: int, step: int) -> Picture:
    """Montgomery's reduction of t in decimal, up to `step`: one for each digit, and two more.

    A t of n·R or more is first reduced modulo n·R, which leaves its residue as it was.
    """
    require(1 < n < 10**8 and math.gcd(n, 10) == 1, "an n below 10^8 that ends in 1, 3, 7 or 9")
    k, n_prime = len(str(n)), -pow(n, -1, 10) % 10
    given, t = t, t % (n * 10**k)
    picture, places, total, done = Picture(), 2 * k + 1, t, min(step, k)
    if t != given:
        picture.row("", [], 0, note=f"The method needs 0 ≤ t < n·R, so t is a·b mod {n * 10**k}.")

    def row(label: str, number: int, zeros: int, fill: str, note: str = "", shift: int = 0) -> None:
        shown = max(len(str(number)) + shift, zeros)
        cells = [None] * (places - shown) + digits(number, shown - shift) + [None] * shift
        picture.row(label, cells, 24, [fill] * (places - zeros) + [GREEN] * zeros, note)

    row("t", t, 0, PLAIN, f"n = {n}, and n′ = {n_prime} because {n_prime}·n ends in 9")
    for place in range(done):
        digit = total // 10**place % 10
        m = digit * n_prime % 10
        total += m * n * 10**place
        why = f"m = {digit}·{n_prime} mod 10 = {m} turns the {digit} into 0"
        row(f"+ {m}·n·{10**place}", m * n, 0, ORANGE, why, place)
        row("=", total, place + 1, PLAIN)
    if step <= k:
        return picture.saying(
            f"{done} of {counted(k, 'digit')} cleared. Only multiples of n are added, so the "
            f"residue stays as it was: {total} mod {n} = {total % n}."
        )
    result = total // 10**k
    row(f"÷ {10**k}", result, 0, BLUE, "drop the zeros", k)
    if step == k + 1:
        return picture.saying(f"The division is exact, and leaves {result}, which is below 2n.")
    over = result >= n
    row("− n" if over else "result", result - over * n, 0, BLUE, "below n: done", k)
    result -= over * n
    return picture.saying(
        f"t / R mod n = {result}. Check: {result}·{10**k} mod {n} = {result * 10**k % n}, "
        f"and t mod n = {t % n}."
    )


def barrett(t: int, n: int, q: int) -> Picture:
    """Barrett's estimate of t / n from a reciprocal of q bits, and the subtractions left to do."""
    require(0 < n < 10**12, "an n from 1 to 10^12 - 1")
    require(0 <= t < 10**12, "an a and a b whose product t is from 0 to 10^12 - 1")
    require(0 <= q <= 80, "a q from 0 to 80")
    mu, quotient = (1 << q) // n, t // n
    estimate = t * mu >> q
    short, picture = quotient - estimate, Picture()
    shown, unit = min(short, 8), (WIDTH - LEFT) / 11
    picture.y += ROW
    y, start = picture.y, LEFT + 2 * unit
    picture.label("t, in pieces")
    picture.box(LEFT, y, 2 * unit, BLUE, f"{estimate}·n at once")
    for hop in range(shown):
        skipped = hop == 4 and short > shown
        picture.box(start + hop * unit, y, unit, ORANGE, "…" if skipped else "n")
    end = start + (shown + t % n / n) * unit
    picture.box(start + shown * unit, y, t % n / n * unit, GREEN)
    picture.line((end, y - 26), (end, y + 12), colour=RED)
    picture.text(end + 14, y - 34, f"t = {t}", "end", RED)
    picture.text(LEFT + unit, y + 26, "estimated", colour=DEEP_BLUE)
    picture.text(start + (shown + 0.6) * unit, y + 26, f"rest {t % n}", colour=FAINT)
    if short:
        picture.text(start + shown * unit / 2, y + 26, f"{short} more", colour=FAINT)
    picture.y += 2 * ROW
    return picture.saying(
        f"μ = ⌊2^{q} / {n}⌋ = {mu}, so the estimate is ⌊t·μ / 2^{q}⌋ = {estimate}. The true "
        f"quotient is {quotient}: {counted(short, 'subtraction')} to go. "
        f"Here t has {counted(t.bit_length(), 'bit')}."
    )


@njit  # type: ignore[untyped-decorator, unused-ignore]
def _plan(steps: Steps, exponents: Words, window: int) -> tuple[int, int]:
    return plan_windows(steps, exponents, 0, window)


def planned_windows(exponent: int, width: int) -> tuple[dict[int, int], int, int]:
    """The cpu back end's plan: each window by its lowest bit, table products, and squarings."""
    steps, running = room_for_steps(64, width - 1), 1 << width - 1
    count, entry = _plan(steps, to_limbs([exponent], limb_bits=64), width - 1)
    table = running if width > 1 else 0
    main, found, place = steps[table:count].tolist(), {}, 0
    for _, a, b in reversed(main):
        if a == b:
            place += 1
        else:
            found[place] = 2 * b + 1
    found[place] = 2 * (main[0][1] if main else entry) + 1
    return found, table, place


def windows(exponent: int, width: int) -> Picture:
    """The sliding windows of at most `width` bits that the cpu back end cuts an exponent into."""
    require(0 < exponent < 1 << 64 and 1 <= width <= 6, "0 < exponent < 2^64 and a width of 1 to 6")
    found, table, squarings = planned_windows(exponent, width)
    picture, length = Picture(), exponent.bit_length()
    cell, fills = min(26, (WIDTH - LEFT) / length), [PLAIN] * length
    for number, (low, value) in enumerate(sorted(found.items())):
        size, fill = value.bit_length(), (BLUE, ORANGE)[number % 2]
        first = length - low - size
        fills[first : first + size] = [fill] * size
        picture.box(LEFT + first * cell, picture.y + ROW, size * cell, fill, value)
    picture.row("exponent", digits(exponent, length, 2), cell, fills)
    picture.row("multiply by x to the", [], cell)
    products = len(found) - 1
    return picture.saying(
        f"{counted(table, 'product')} for the table + {counted(squarings, 'squaring')} + "
        f"{counted(products, 'product')} for windows "
        f"= {table + squarings + products} in all. The leftmost window is only looked up."
    )
