"""The exercises on the transform and on encrypted bits."""

import itertools
import random
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from rsa_lab import fhe
from rsa_lab.experiments.teaching.bare_gates import unguarded
from rsa_lab.experiments.teaching.exercises.case import (
    Array,
    Case,
    Cases,
    Exercise,
    Function,
    stressing_values,
)
from rsa_lab.schemes.fhe.noise import RECRYPT_HEADROOM


def butterflies(function: Function) -> Cases:
    def attempt(x: list[int], powers: list[int], p: int) -> Array:
        points = np.array(x)
        function(points, np.array(powers), p)
        return points

    source, generators = random.Random(0), {17: 3, 998_244_353: 3, 2_013_265_921: 31}
    for p, length, half in itertools.product(generators, (2, 4, 8, 16, 64), (1, 2, 4, 8, 32)):
        powers = [pow(generators[p], i * (p - 1) // (2 * half), p) for i in range(half)]
        for _ in range(6 if half < min(length, p - 1) else 0):
            x = source.choices(stressing_values(p, 12), k=length)
            expected = [
                ((x[i - half] - x[i]) * powers[i % half] if i & half else x[i] + x[i + half]) % p
                for i in range(length)
            ]
            yield Case({"x": x, "powers": powers, "p": p}, partial(attempt, x, powers, p), expected)


def decrypt(function: Function) -> Cases:
    for d, w in ((7, 3), (9, 5), (101, 13), (2**31 - 1, 65_537), (2**31 - 3, 2**31 - 5)):
        noises = [value - d // 2 for value in stressing_values(d, 16)]
        for c, noise in sorted((noise * pow(w, -1, d) % d, noise) for noise in noises):
            yield Case({"c": c, "w": w, "d": d}, partial(function, c, w, d), noise % 2)


def all_ones(function: Function) -> Cases:
    public, secret = fhe.generate_keys(64, seed=3, backend="gmp", threads=1)
    worn = [unguarded(public.recrypt(bit)) for bit in public.encrypt([0, 1])]

    def is_lost(ciphertext: fhe.Ciphertext) -> bool:
        return secret.headroom(ciphertext) < RECRYPT_HEADROOM

    def attempt(bits: tuple[int, ...]) -> Any:
        lost: list[fhe.Ciphertext] = []

        def recrypt(ciphertext: Any) -> Any:
            several = isinstance(ciphertext, Iterable)
            given = list(ciphertext) if several else [ciphertext]
            lost.extend(filter(is_lost, given))
            results = list(map(unguarded, public.recrypt(given)))
            return results if several else results[0]

        result = function([worn[bit] for bit in bits], recrypt)
        if not isinstance(result, fhe.Ciphertext):
            return f"{result!r}, which is no ciphertext"
        if is_lost(result):
            return "garbled: its noise has wrapped round"
        return "garbled before it reached recrypt" if lost else secret.decrypt(result)

    short = (bits for count in (1, 2, 3) for bits in itertools.product((0, 1), repeat=count))
    longer = [
        (1,) * 4,
        (1, 1, 1, 0),
        (1, 1, 1, 1, 0),
        (0, 1, 1, 1, 1),
        (1, 1, 0, 1, 1, 1),
        (1,) * 9,
    ]
    for bits in (*short, *longer):
        yield Case({"bits, decrypted": bits}, partial(attempt, bits), min(bits))


EXERCISES = {
    "butterflies": Exercise(
        butterflies,
        "read both points before you write either, and go through every block of x.",
    ),
    "decrypt": Exercise(
        decrypt,
        "a residue above d / 2 stands for a negative number, and as d is odd, its parity differs.",
    ),
    "all_ones": Exercise(
        all_ones,
        "a recrypted bit has room for one AND, and a product must be recrypted before the next.",
    ),
}
