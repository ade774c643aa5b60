"""What an exercise forbids is found however it is spelled, and nothing else is."""

import pytest

from rsa_lab.experiments.teaching.short_cuts import short_cut

NAMES = """
import builtins, functools, math, operator
import gmpy2, numpy as np, rsa_lab
from numba import njit
from numpy import mod as rest

BASE, FORMAT, raised, remainder = 2**16, "%d", pow, 0
cubed = functools.partial(pow, exp=3)
def power(x, e): return x * e
def mod(x, n): return x - n
def reduced(x, n): return x % n
def recursive(x): return recursive(x - 1) if x else 0
compiled = njit(reduced)
cached = functools.cache(lambda x, n: compiled(x, n))
def enclosing(g): return lambda *a: g(*a)
enclosed = enclosing(pow)
def by_default(x, n, g=divmod): return g(x, n)
class Ring:
    def reduce(self, x, n): return x % n
ring = Ring()
"""
REFUSED = {
    "%": [
        *("x % n", "x %= n", "(x + 1) % (n if e else 2)", "divmod(x, n)", "x.__mod__(n)"),
        *("np.mod(x, n)", "np.fmod(x, n)", "rest(x, n)", "operator.imod(x, n)", "math.fmod(x, n)"),
        *("gmpy2.f_mod(x, n)", "rsa_lab.mulmod(x, 1, n)", "from operator import mod as m"),
        *("reduced(x, n)", "compiled(x, n)", "cached(x, n)", "by_default(x, n)"),
        *("ring.reduce(x, n)", "Ring().reduce(x, n)", "[v % n for v in x]", "lambda: x % n"),
        *("def inner(): return x % n", "print('%d' % (x % n))", "print(f'{x % n}')"),
    ],
    "//": ["x // n", "x //= n", "divmod(x, n)", "np.floor_divide(x, n)", "operator.floordiv(x, n)"],
    "/": ["int(x / n)", "np.divide(x, n)", "operator.truediv(x, n)"],
    "pow": [
        *("pow(x, e, n)", "x**e % n", "x **= e", "x ** (2**e)", "(2 * x) ** e", "x**65537"),
        *("p = 1; p = p**e", "(x if e else 2) ** n", "math.pow(x, e)", "np.power(x, e)"),
        *("gmpy2.powmod(x, e, n)", "rsa_lab.powmod(x, e, n)", "builtins.pow(x, e)", "p = pow"),
        *("raised(x, e, n)", "cubed(x)", "enclosed(x, e)", "x.__pow__(e, n)"),
        "import gmpy2 as g; g.powmod(x, e, n)",
    ],
    "gmpy2": ["gmpy2.mpz(x)", "from gmpy2 import mpz"],
    "power": ["power(x, e)"],
}
ALLOWED = [
    *("'x % n, or pow(x, e)'", "pass  # x % n", "print('%d' % x)", "print('%d %x' % (x, n))"),
    *("print(FORMAT % x)", "form = '%d'; print(form % x)", "print(f'{x:.0%}', 'pow')"),
    *(
        "2**e",
        "2 ** (e + 1)",
        "2 ** len(x)",
        "np.ones(2 ** (e if e else n), int).sum()",
        "BASE**e",
        "x**2",
        "x **= 2",
    ),
    *("power(x, e) + mod(x, n) + remainder", "pow = 1; x * pow", "recursive(x)", "np.ones(e)"),
    *("x >> e & n", "x.modulus", "x.powers", "[2**i for i in range(e)]", "e = n; 2**e"),
]


def function(line):
    names = {"__name__": "__main__"}
    exec(f"{NAMES}\ndef f(x, e, n):\n    {line}", names)
    return names["f"]


@pytest.mark.parametrize("forbidden", REFUSED)
def test_every_spelling_of_a_short_cut_is_found(forbidden):
    assert [line for line in REFUSED[forbidden] if not short_cut(function(line), [forbidden])] == []


def test_text_namesakes_squares_and_powers_of_the_base_are_no_offence():
    assert [line for line in ALLOWED if short_cut(function(line), ["%", "//", "/", "pow"])] == []
