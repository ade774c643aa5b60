"""A product as a convolution, the transform's butterflies, and the headroom of ciphertexts."""

from collections.abc import Mapping

import numpy as np

from rsa_kernels.textbook.ntt.field import GENERATOR, PRIME
from rsa_kernels.textbook.ntt.transform import Points, add_product, merge_level, split_level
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
    RULE,
    WHITE,
    WIDTH,
    Picture,
    counted,
    digits,
    require,
)
from rsa_lab.fhe import Ciphertext, SecretKey
from rsa_lab.schemes.fhe.noise import RECRYPT_HEADROOM
from rsa_lab.schemes.fhe.parameters import COEFFICIENT_BITS

SMALL_PRIME, SMALL_ROOT, POINTS = 17, 2, 8


def _convolved(a: int, b: int, length: int) -> list[int]:
    """The columns of a·b in decimal, lowest first, from the textbook back end's kernels."""

    def roots(order: int, sign: int) -> Points:
        root = pow(GENERATOR, sign * (PRIME - 1) // order, PRIME)
        return np.array([pow(root, i, PRIME) for i in range(order // 2)], np.uint64)

    x, y, columns = (np.array(digits(number, length)[::-1], np.uint64) for number in (a, b, 0))
    orders = [2 << level for level in range(length.bit_length() - 1)]
    for order in reversed(orders):
        split_level(x, roots(order, 1))
        split_level(y, roots(order, 1))
    add_product(columns, x, y, np.uint64(pow(length, -1, PRIME)))
    for order in orders:
        merge_level(columns, roots(order, -1))
    return list(map(int, columns))


def convolution(a: int, b: int, length: int) -> Picture:
    """a·b by a real transform of `length` points, one decimal digit in each."""
    require(length in (2, 4, 8, 16), "a length of 2, 4, 8 or 16")
    require(0 <= min(a, b) <= max(a, b) < 10**length, f"an a and a b of up to {length} digits")
    columns, carries = _convolved(a, b, length), [0]
    for column in columns:
        carries.append((column + carries[-1]) // 10)
    result = sum(column * 10**place for place, column in enumerate(columns))
    picture, cell, right = Picture(), 38, result == a * b
    picture.row("place", [None, *reversed(range(length))], cell, None)
    for label, number in (("a", a), ("b", b)):
        padding = length - len(str(number))
        fills = [WHITE] * (padding + 1) + [PLAIN] * length
        picture.row(label, [None, *digits(number, length)], cell, fills)
    picture.row("columns, by NTT", [None, *columns[::-1]], cell, BLUE)
    picture.row("carry coming in", carries[::-1], cell, None)
    cells = [carries[-1] or None, *digits(result, length)]
    picture.row("digits", cells, cell, GREEN if right else ORANGE)
    if right:
        return picture.saying(f"{result} is indeed {a}·{b}.")
    return picture.saying(
        f"{result} is not {a}·{b} = {a * b}. The columns past place {length - 1} had no room, "
        f"and were added to the lowest ones: the two agree only modulo 10^{length} − 1."
    )


def butterflies(number: int, levels: int) -> Picture:
    """The first `levels` of the three levels that transform eight digits modulo 17."""
    require(
        0 <= number < 10**POINTS and 0 <= levels <= 3,
        "a number of up to 8 digits, and 0 to 3 levels",
    )
    p, x, picture = SMALL_PRIME, digits(number, POINTS)[::-1], Picture()
    rows, gap, cell = [picture.y + (i + 1) * (ROW + 4) for i in range(POINTS)], 200, 32
    for i, y in enumerate(rows):
        picture.text(LEFT - 10, y, f"digit {i}", "end")
        picture.box(LEFT, y, cell, PLAIN, x[i])
    for level in range(3):
        half, done, old = POINTS >> level + 1, level < levels, x[:]
        start, end = LEFT + level * gap + cell, LEFT + (level + 1) * gap
        picture.text((start + end) / 2, picture.y, f"h = {half}", colour=FAINT)
        for i, y in enumerate(rows):
            twiddle = pow(SMALL_ROOT, i % half << level, p)
            x[i] = ((old[i - half] - old[i]) * twiddle if i & half else old[i] + old[i + half]) % p
            colour = (RED if i & half else DEEP_BLUE) if level == levels - 1 else RULE
            picture.line((start, y), (end, y), colour=colour)
            picture.line((start, rows[i ^ half]), (end - 40, y), colour=colour)
            if i & half:
                picture.text(end - 20, y - 10, f"×{twiddle}", colour=RED if done else FAINT)
            fill = (ORANGE if i & half else BLUE) if done else WHITE
            picture.box(end, y, cell, fill, x[i] if done else "")
    for i, y in enumerate(rows):
        point = pow(SMALL_ROOT, int(f"{i:03b}"[::-1], 2), p)
        picture.text(LEFT + 3 * gap + cell + 8, y, f"A({point})", "start", FAINT)
    picture.y = rows[-1] + ROW
    return picture.saying(
        f"Modulo {p}, with ω = {SMALL_ROOT}. Blue: two points added. Orange: the upper minus the "
        f"lower, times a power of ω. Butterflies done: {levels * POINTS // 2} of 12."
    )


def headroom(secret: SecretKey, ciphertexts: Mapping[str, Ciphertext]) -> Picture:
    """The room that the noise of each ciphertext has left to grow, and the bit that it gives."""
    rooms = {label: secret.headroom(ciphertext) for label, ciphertext in ciphertexts.items()}
    rooms = {label: room if room >= RECRYPT_HEADROOM else 0 for label, room in rooms.items()}
    picture, span, most = Picture(), WIDTH - LEFT - 230, max(COEFFICIENT_BITS, *rooms.values())
    for label, room in rooms.items():
        picture.box(LEFT, picture.y, span, ORANGE)
        picture.box(LEFT + span * (1 - room / most), picture.y, span * room / most, GREEN)
        bit = secret.decrypt(ciphertexts[label]) if room else None
        note = f"{counted(round(room), 'bit')} left; decrypts to {bit}" if room else "lost: garbled"
        picture.text(LEFT + span + 12, picture.y, note, "start", FAINT if room else RED)
        picture.row(label, [], 0)
    return picture.saying(
        "Measured with the secret key, in bits. Orange is what the noise has grown by, and green "
        "is the headroom. A bit counts as lost once it has less than the 5 that Recrypt needs."
    )
