"""The exercises on RSA and how it breaks. The functions that a student is handed spy, or fail."""

import itertools
import math
import random
from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import gmpy2

from rsa_lab.experiments.teaching.exercises.case import (
    Case,
    Cases,
    Exercise,
    Function,
    Slip,
    stressing_values,
)


class Key(NamedTuple):
    n: int
    e: int
    d: int
    p: int
    q: int


class _Exponent(int):
    """Refuses x ** e where that would seem to hang."""

    def __rpow__(self, x: int, n: int | None = None, /) -> Any:
        if n is None and x.bit_length() * self > 1 << 20:
            raise OverflowError("x ** e is too long to work out: write pow(x, e, n)")
        return pow(x, int(self), n)


def _keys(*prime_bits: int) -> Iterator[Key]:
    """For each length, a key with p < q and a small e, and one with p > q and the usual e."""
    for bits in prime_bits:
        p = int(gmpy2.next_prime(random.Random(bits).randrange(1 << bits - 1, 1 << bits)))
        q = int(gmpy2.next_prime(p + p // 2))
        phi = (p - 1) * (q - 1)
        for least, primes in ((3, (p, q)), (65537, (q, p))):
            e = next(e for e in itertools.count(least) if math.gcd(e, phi * p * q) == 1)
            yield Key(p * q, _Exponent(e), pow(e, -1, phi), *primes)


def _messages(key: Key) -> list[int]:
    return sorted(random.Random(key.d + i).randrange(2, key.n - 1) for i in range(4))


def make_key(function: Function) -> Cases:
    def works(key: Key, given: Any) -> bool:
        match given:
            case [n, Integral() as d] if n == key.n:
                return int(d) > 0 and key.e * int(d) % math.lcm(key.p - 1, key.q - 1) == 1
        return False

    for key in _keys(3, 4, 5, 8, 16, 64, 256):
        inputs = {"p": key.p, "q": key.q, "e": key.e}
        expected = f"[{key.n}, {key.d}], or another positive d that undoes e"
        yield Case(inputs, partial(function, *inputs.values()), expected, rule=partial(works, key))


def forge(function: Function) -> Cases:
    """With primes so long that a random factor has an inverse."""

    def sign(key: Key, m: int, x: int) -> int:
        if x % key.n == m:
            raise PermissionError("the signer will not sign m")
        return pow(x, key.d, key.n)

    for key in _keys(32, 64, 128):
        for m in _messages(key):
            inputs = {"m": m, "n": key.n, "e": key.e}
            attempt = partial(function, *inputs.values(), partial(sign, key, m))
            yield Case(inputs, attempt, pow(m, key.d, key.n))


def recombine(function: Function) -> Cases:
    for n, _, _, p, q in _keys(2, 3, 8, 64, 256):
        for s in sorted({p, q, *stressing_values(n, 12)}):
            inputs = {"s_p": s % p, "s_q": s % q, "p": p, "q": q}
            yield Case(inputs, partial(function, *inputs.values()), s)


def factor(function: Function) -> Cases:
    for key in _keys(3, 4, 8, 64, 256):
        n, e, d, p, q = key
        for m, (sound, broken) in itertools.product(_messages(key), [(p, q), (q, p)]):
            faulty = (pow(m, d, n) + sound * random.Random(m).randrange(1, broken)) % n
            inputs = {"m": m, "faulty": faulty, "n": n, "e": e}
            expected, either = f"[{p}, {q}], in either order", [[p, q], [q, p]].__contains__
            yield Case(inputs, partial(function, *inputs.values()), expected, rule=either)


def square_and_multiply(function: Function) -> Cases:
    """From either end of d. The two products that involve only the starting 1 may be left out."""

    def attempt(x: int, d: int, n: int) -> Any:
        most, products = d.bit_length() + d.bit_count(), 0

        def times(a: int, b: int) -> int:
            nonlocal products
            products += 1
            if products > 2 * most:
                raise RuntimeError(f"it goes on calling times, where {most} products are enough")
            return a * b % n

        power = function(x, d, times)
        if power != pow(x, d, n) or most - 2 <= products <= most:
            return power
        hint = "call times once for each bit and again for each 1, and multiply in no other way."
        raise Slip(f"is right, but its count of products is {products} and not {most}", hint)

    for d in sorted({*range(1, 18), *stressing_values(1 << 40, 12), (1 << 600) - 3} - {0}):
        for x, n in ((2, 1009), (0, 77), (3**30, 2**61 - 1)):
            yield Case({"x": x, "d": d, "n": n}, partial(attempt, x, d, n), pow(x, d, n))


def _blinded_run(function: Function, m: int, key: Key, seed: int) -> tuple[Any, list[Any]]:
    """The result, and what private_power was given. That takes the true root, whatever d is."""
    source, calls = random.Random(seed), []

    def randbelow(bound: int) -> int:
        if bound < 1 << 60:
            raise ValueError(f"a random number below {bound} is too easy to guess")
        return source.randrange(bound)

    def private_power(x: int, d_p: int, d_q: int) -> int:
        for name, exponent, prime in (("p", d_p, key.p), ("q", d_q, key.q)):
            if exponent <= 0 or (exponent - key.d) % (prime - 1):
                raise ValueError(f"d_{name} must be positive, and equal to d modulo {name} - 1")
        calls.append((x % key.n, d_p, d_q))
        return int(gmpy2.powmod(x, pow(key.e, -1, (key.p - 1) * (key.q - 1)), key.n))

    return function(m, key, private_power, randbelow), calls


def blinded(function: Function) -> Cases:
    afresh = "in every call, draw r and each k with the randbelow that was given, and use them."

    def attempt(m: int, key: Key) -> Any:
        right, runs = pow(m, key.d, key.n), [_blinded_run(function, m, key, i) for i in range(24)]
        if wrong := [result for result, _ in runs if result != right]:
            return wrong[0]
        # Only a function that raises something to d by itself can be misled by a false d.
        if _blinded_run(function, m, key._replace(d=key.d + 2), 0)[0] != right or not runs[0][1]:
            hint = "only private_power may raise to d. To undo r^e, multiply by the inverse of r."
            raise Slip("uses d in an exponentiation of its own, which nothing blinds", hint)
        x, d_p, d_q = zip(*(call for _, calls in runs for call in calls), strict=True)
        for name, values in (("x", x), ("d_p", d_p), ("d_q", d_q)):
            if len(set(values)) < len(values):
                raise Slip(f"gives private_power the same {name} in two signatures", afresh)
            if max(values) - min(values) < max(values) >> 8:
                hint = "reduce d modulo p - 1 before you add k·(p - 1), and likewise for q."
                raise Slip(f"always gives private_power the same top bits of {name}", hint)
        if _blinded_run(function, m, key, 0) != runs[0]:
            raise Slip("blinds with numbers that do not come from this call's randbelow", afresh)
        return right

    for key in _keys(80, 128):
        for m in (1, 2, *_messages(key)[:2]):
            yield Case(
                {"m": m, "key": key._asdict()}, partial(attempt, m, key), pow(m, key.d, key.n)
            )


def checked(function: Function) -> Cases:
    """It may try again after a fault, so long as no wrong signature gets out."""

    def attempt(m: int, key: Key, answers: list[int]) -> Any:
        given = iter(answers[:-1] + answers[-1:] * 100)

        def sign(x: int) -> int:
            if x != m or (signature := next(given, None)) is None:
                raise RuntimeError("sign must be given m, and not be tried again for ever")
            return signature

        try:
            return function(m, key.n, key.e, sign)
        except ValueError as error:
            # Its e-th power gives the prime away too. Short numbers may be there by chance.
            telling = {x for s in answers for x in (s, pow(s, key.e, key.n)) if x >> 32} - {m}
            if any(f"{x:{form}}" in str(error) for x in telling for form in "dx"):
                hint = "say that there was a fault, and show no number that came from it."
                raise Slip("raises an error that gives the signature away", hint) from None
            return "a ValueError"

    for key in _keys(3, 8, 64):
        n, e, d, p, q = key
        for m in (*_messages(key), 0, 1, n - 1):
            good = pow(m, d, n)
            scripts = [[good]]
            for bad in ((good + p) % n, (good + q) % n, (good + 1) % n):
                scripts += [[bad], [bad, good], [good, bad]]
            for answers in scripts:
                allowed = [good] * (good in answers) + ["a ValueError"] * (answers != [good])
                said = ", then ".join(
                    f"{s} ({'right' if s == good else 'faulty'})" for s in answers
                )
                inputs = {"m": m, "n": n, "e": e, "sign gives": said}
                run, expected = partial(attempt, m, key, answers), " or ".join(map(str, allowed))
                yield Case(inputs, run, expected, rule=allowed.__contains__)


EXERCISES = {
    "make_key": Exercise(
        make_key, "return n and then d. Invert e modulo (p - 1)·(q - 1), and not modulo n."
    ),
    "forge": Exercise(
        forge, "signing turns a factor of r^e into one of r. Divide by multiplying by an inverse."
    ),
    "recombine": Exercise(
        recombine, "invert q modulo p, and reduce h modulo p. Either prime may be the larger."
    ),
    "factor": Exercise(
        factor, "raise the faulty signature to e, take away m, and find the other prime with //."
    ),
    "square_and_multiply": Exercise(
        square_and_multiply,
        "start from 1. Square for every bit, and then multiply if it is 1. The text '0' is true.",
        forbids=("pow",),
    ),
    "blinded": Exercise(
        blinded,
        "add k·(p - 1) to d_p and k·(q - 1) to d_q, with k below 2**64. "
        "Multiply by r^e going in, and by the inverse of r coming out, modulo n.",
    ),
    "checked": Exercise(
        checked,
        "raise the signature to e, and return the very one that you tested. A fault may repeat.",
    ),
}
