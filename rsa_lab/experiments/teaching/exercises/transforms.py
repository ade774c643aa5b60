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
    Slip,
    into,
    sparing,
    stressing_values,
)
from rsa_lab.schemes.fhe.noise import RECRYPT_HEADROOM


def butterflies(function: Function) -> Cases:
    def attempt(x: Array, powers: Array, p: int) -> Array:
        into(function, x, powers, p)
        return x

    source, generators = random.Random(0), {17: 3, 998_244_353: 3, 2_013_265_921: 31}
    for p, length, half in itertools.product(generators, (2, 4, 8, 16, 64), (1, 2, 4, 8, 32)):
        powers = [pow(generators[p], i * (p - 1) // (2 * half), p) for i in range(half)]
        for _ in range(6 if half < min(length, p - 1) else 0):
            x = source.choices(stressing_values(p, 12), k=length)
            expected = [
                ((x[i - half] - x[i]) * powers[i % half] if i & half else x[i] + x[i + half]) % p
                for i in range(length)
            ]
            inputs = {"x": np.array(x), "powers": np.array(powers), "p": p}
            yield Case(inputs, partial(sparing, "powers", inputs, attempt), expected)


def decrypt(function: Function) -> Cases:
    for d, w in ((7, 3), (9, 5), (101, 13), (2**31 - 1, 65_537), (2**31 - 3, 2**31 - 5)):
        noises = [value - d // 2 for value in stressing_values(d, 16)]
        for c, noise in sorted((noise * pow(w, -1, d) % d, noise) for noise in noises):
            yield Case({"c": c, "w": w, "d": d}, partial(function, c, w, d), noise % 2)


def all_ones(function: Function) -> Cases:
    """Its `recrypt` hands back a bit that Recrypt made earlier, so that long lists are quick."""
    public, secret = fhe.generate_keys(64, seed=3, backend="gmp", threads=1)
    worn = [unguarded(public.recrypt(bit)) for bit in public.encrypt([0, 1])]

    def is_lost(ciphertext: fhe.Ciphertext) -> bool:
        return secret.headroom(ciphertext) < RECRYPT_HEADROOM

    def attempt(bits: tuple[int, ...]) -> Any:
        lost: list[bool] = []  # For each bit that reached recrypt.

        def recrypt(ciphertext: Any) -> Any:
            several = isinstance(ciphertext, Iterable)
            results = []
            for given in ciphertext if several else [ciphertext]:
                lost.append(is_lost(given))
                results.append(unguarded(worn[0 if lost[-1] else secret.decrypt(given)]))
            return results if several else results[0]

        result = function([unguarded(worn[bit]) for bit in bits], recrypt)
        if result is None:
            return None
        if not isinstance(result, fhe.Ciphertext):
            raise Slip(f"{result!r}, which is no ciphertext", "return one encrypted bit.")
        if is_lost(result):
            return "garbled: its noise has wrapped round"
        if any(lost):
            return "garbled before it reached recrypt"
        if len(bits) > 2 and all(bits) and not lost:  # Two ANDs do not fit without it.
            hint = "use the recrypt that you are given, and leave the library's guarded bits out."
            raise Slip("never calls recrypt", hint)
        return secret.decrypt(result)

    short = (bits for count in (1, 2, 3) for bits in itertools.product((0, 1), repeat=count))
    for bits in short:
        yield Case({"bits, decrypted": bits}, partial(attempt, bits), min(bits))
    for count in (*range(4, 10), 33, 257):
        zeros = range(count) if count < 10 else (0, count // 2, count - 1)
        for zero in (None, *zeros):
            bits = tuple(int(place != zero) for place in range(count))
            words = f"{count} ones" + f", but for a 0 at index {zero}" * (zero is not None)
            shown = bits if count < 10 else words
            yield Case({"bits, decrypted": shown}, partial(attempt, bits), min(bits))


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
        forbids=("secret", "decrypt", "headroom"),
    ),
}
