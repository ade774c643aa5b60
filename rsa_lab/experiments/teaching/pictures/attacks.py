"""RSA on tiny numbers, the CRT and a fault in it, and what an exponentiation gives away."""

import math
from collections.abc import Mapping, Sequence

import gmpy2
import numpy as np

from rsa_lab.experiments.teaching.pictures.canvas import (
    BLUE,
    DEEP_BLUE,
    FAINT,
    GREEN,
    INK,
    LEFT,
    ORANGE,
    PLAIN,
    RED,
    ROW,
    WIDTH,
    Picture,
    counted,
    require,
)

Samples = Mapping[int, Sequence[tuple[int, float]]]
"""For each count of 1 bits, the products and the seconds that each signature took."""
_MARKS = (("●", RED), ("◯", INK), ("■", DEEP_BLUE))


def _require_primes(p: int, q: int) -> None:
    primes = p != q and all(2 < x < 20 and gmpy2.is_prime(x) for x in (p, q))
    require(primes, "two different odd primes below 20")


def powers(p: int, q: int, e: int) -> Picture:
    """Every message modulo p·q raised to e, and back again if that can be done."""
    _require_primes(p, q)
    require(p * q < 40 and e > 0, "a p·q below 40 and a positive e")
    n, phi, picture = p * q, (p - 1) * (q - 1), Picture()
    sent, cell = [pow(m, e, n) for m in range(n)], (WIDTH - LEFT) / n
    picture.row("message m", range(n), cell)
    picture.row(f"c = m^{e} mod {n}", sent, cell, [(BLUE, ORANGE)[sent.count(c) > 1] for c in sent])
    if (common := math.gcd(e, phi)) > 1:
        return picture.saying(
            f"e = {e} and φ = {phi} share the factor {common}. The {n} messages give only "
            f"{len(set(sent))} ciphertexts, and nobody can tell which message an orange one was."
        )
    d = pow(e, -1, phi)
    picture.row(f"c^{d} mod {n}", [pow(c, d, n) for c in sent], cell, GREEN)
    return picture.saying(
        f"Each message has a ciphertext of its own. d = {d} brings it back, because "
        f"{e}·{d} = {e * d} leaves 1 modulo φ = {phi}."
    )


def crt(p: int, q: int, s: int, error: int = 0) -> Picture:
    """The numbers below p·q by their remainders; s, and s with `error` added to its half mod q."""
    _require_primes(p, q)
    n, picture = p * q, Picture()
    s, at = s % n, {(x % p, x % q): x for x in range(n)}
    faulty = at[s % p, (s + error) % q]
    picture.row(f"mod {q} →", range(q), 36, None)
    for i in range(p):
        row = [at[i, j] for j in range(q)]
        lit = [BLUE if i == s % p or (x % q == s % q and faulty == s) else PLAIN for x in row]
        fills = [{faulty: ORANGE, s: GREEN}.get(x, fill) for x, fill in zip(row, lit, strict=True)]
        picture.row(f"{i} mod {p}", row, 36, fills)
    if faulty == s:
        return picture.saying(
            f"{s} is the only number below {n} that leaves {s % p} modulo {p} and {s % q} "
            f"modulo {q}."
        )
    return picture.saying(
        f"The fault moves {s} (green) along its row to {faulty} (orange). They differ by "
        f"{abs(faulty - s)}, and gcd({abs(faulty - s)}, {n}) = {math.gcd(faulty - s, n)}."
    )


def squarings(exponent: int) -> Picture:
    """The products of square-and-multiply in order of time, under the bits that cause them."""
    require(0 < exponent < 1 << 20, "an exponent from 1 to 2^20 - 1")
    picture, cell, steps = Picture(), (WIDTH - LEFT) / 40, ""
    for bit in map(int, f"{exponent:b}"):
        picture.box(LEFT + len(steps) * cell, picture.y, (1 + bit) * cell, PLAIN, bit)
        steps += "S" + "M" * bit
    picture.row(f"bits of {exponent}", [], 0)
    picture.row("products, in turn", steps, cell, [BLUE if s == "S" else ORANGE for s in steps])
    return picture.saying(
        f"{counted(steps.count('S'), 'squaring')} (S) + "
        f"{counted(steps.count('M'), 'multiplication')} (M) = {len(steps)} products."
    )


def leak(signers: Mapping[str, Samples]) -> Picture:
    """Products and time against the 1 bits of the exponent, for each of up to three signers."""
    require(1 <= len(signers) <= len(_MARKS), "one to three signers")
    require(all(len(s) > 1 and all(s.values()) for s in signers.values()), "samples of two keys")
    # For each signer and key: three quartiles, each of products and of milliseconds.
    quartiles = {
        name: {
            ones: np.percentile(samples[ones], (25, 50, 75), axis=0) * (1, 1e3)
            for ones in sorted(samples)
        }
        for name, samples in signers.items()
    }
    picture, width, height = Picture(), 340, 190
    bottom, weights = picture.y + 20 + height, sorted({w for s in signers.values() for w in s})
    for panel, title in enumerate(("products (counted)", "time in ms (measured)")):
        highest = max(q[2, panel] for keys in quartiles.values() for q in keys.values())
        unit = 10 ** math.floor(math.log10(highest / 4))
        tick = next(unit * k for k in (1, 2, 5, 10) if 5 * unit * k > highest)
        left, up = 70 + panel * 440, height / max(1.08 * highest, tick * (highest // tick))
        across = {ones: left + width * ones / (1.08 * weights[-1]) for ones in weights}
        picture.text(left + width / 2, picture.y - 6, title)
        picture.line((left, bottom - height), (left, bottom), (left + width, bottom))
        for value in np.arange(0, height / up, tick):
            picture.text(left - 8, bottom - value * up, f"{value:g}", "end", FAINT)
        for ones, x in across.items():
            picture.text(x, bottom + 14, ones, colour=FAINT)
        picture.text(left + width / 2, bottom + 34, "1 bits in the private exponent")
        for keys, (mark, colour) in zip(quartiles.values(), _MARKS, strict=False):
            bars = [[(across[w], bottom - v * up) for v in q[:, panel]] for w, q in keys.items()]
            picture.line(*(middle for _, middle, _ in bars), colour=colour, dashed=colour == INK)
            for low, middle, high in bars:
                picture.line(low, high, colour=colour)
                picture.text(*middle, mark, colour=colour)
    picture.y, said = bottom + 2.2 * ROW, []
    for at, (name, (mark, colour)) in enumerate(zip(signers, _MARKS, strict=False)):
        picture.text(70 + 220 * at, picture.y, f"{mark} {name}", "start", colour)
        first, *_, last = quartiles[name].values()
        products, time = last[1] / first[1]
        said.append(f"{name}, {products:.2f} times the products and {time:.2f} times the time")
    picture.y += ROW
    return picture.saying(
        "Marks are medians, and bars span the middle half of the signatures. The key with the "
        f"most 1 bits against that with the fewest: {'; '.join(said)}."
    )
