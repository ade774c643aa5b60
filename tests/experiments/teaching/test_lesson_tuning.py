"""The ladder: its checkers, the vectors that it lends, and what its races say."""

import random
import re

import numpy as np
import pytest
from numba import njit

from rsa_lab.experiments.teaching import Ladder, check, multiplies, pictures
from rsa_lab.experiments.teaching.exercises.ladder import EXERCISES
from rsa_lab.experiments.teaching.ladder import Step
from rsa_lab.experiments.teaching.pictures.canvas import Picture
from rsa_lab.experiments.teaching.tuning import Rung, vectors
from rsa_lab.experiments.teaching.tuning.vectors import DIGIT_BITS, LANES
from tests.experiments.teaching.answers import answer, complaint, solution, survivors
from tests.experiments.teaching.lessons import lesson

SLIPS = [
    ("interleaved", "first + second", "second", "expected: "),
    ("interleaved", "b[0], t[i], 0)", "0, t[i], 0)", "k = 1"),
    ("interleaved", "k = len(n)", "k = len(n); out[:] = 0", "called with: out is a"),
    ("interleaved", "out[:] = t[k:]", "return t[k:]", "returns a new array"),
    ("interleaved", "out[:] = t[k:]", "out[:] = t[k:]; n[0] = 1", "changes n"),
    ("windowed", "range(width)", "range(width * (d > 0))", "digits: [1, 0]"),
    ("windowed", "range(2, len(table))", "[*range(2, len(table))] * 2", "products, where"),
    ("late_carries", "t[i + 1] += t[i] >> 28", "pass", "k = 1"),
    ("late_carries", "finish(out, t)", "out[:] = t[k:] & 0xFFFFFFFF", "a digit of β or more"),
    ("late_carries", "2 * k, np.uint64", "2 * k - 1, np.uint64", "IndexError"),
    ("in_lanes", "wide(m[lane], digit)", "wide(m[0], digit)", "expected: "),
    ("in_lanes", "np.empty(BATCH,", "np.empty(k,", "IndexError"),
    ("in_vectors", "store(t, i + k, above)", "store(t, i + k + 1, above)", "there is no row 2"),
    ("in_vectors", "(m, load(n, j))", "(load(t, i), load(n, j))", "needs a vector of digits"),
    ("in_vectors", "+ other_low + above", "+ x + above", "needs a vector of columns"),
    ("square_columns", "range(2 * k)", "range(2 * k - 1)", "k: 0x1"),
    ("square_columns", "lows << 1, highs << 1", "lows << 1, highs", "k: 0x2"),
    ("square_columns", "above = highs", "above = highs; product_halves(*[load(a, 0)] * 2)", "3 p"),
]
HARMLESS = {
    # The same place, counted from the end; and an addition to the digit that is dropped.
    "interleaved": ["t[i - k] = first + second", "first = second = 1"],
    "late_carries": ["t = np.zeros(3 * k, np.uint64)"],
    "in_lanes": ["t, m = (np.zeros((3 * k, BATCH), np.uint64), np.empty(BATCH, np.uint32))"],
    "in_vectors": ["t = np.zeros((3 * k, LANES), np.int64)"],
}
STYLES = {
    "interleaved": """
def interleaved(out, a, b, n, n_prime):
    k = len(n)
    t = [0] * (k + 1)
    for x in a.tolist():
        m = (t[0] + x * int(b[0])) % 2**32 * n_prime % 2**32
        for row, factor in ((b, x), (n, m)):
            carry = 0
            for j, y in enumerate(row.tolist()):
                carry, t[j] = divmod(t[j] + factor * y + carry, 2**32)
            t[k] += carry
        t = [*t[1:k], t[k] % 2**32, t[k] // 2**32]
    out[:] = t[:k]
    return out
""",
    "windowed": """
def windowed(product, result, table, digits, width, n, n_prime):
    for d in range(2, 2**width):
        product(table[d], table[d // 2], table[d - d // 2], n, n_prime)
    for place, d in enumerate(digits):
        for _ in range(width if place else 0):
            product(result, result, result, n, n_prime)
        if d:
            product(result, table[d], result, n, n_prime)
""",
    "late_carries": """
def late_carries(out, a, b, n, n_prime):
    k = len(n)
    t = np.zeros(2 * k, np.uint64)
    for i, x in enumerate(a):
        t[i : i + k] += b.astype(np.uint64) * x
    for i in range(k):
        t[i : i + k] += n.astype(np.uint64) * (wide(t[i], n_prime) & MASK)
        t[i + 1] += t[i] >> 28
    finish(out, t)
""",
    "in_lanes": """
def in_lanes(out, a, b, n, n_prime):
    for lane in range(out.shape[1]):
        late_carries(out[:, lane], a[:, lane], b[:, lane], n, n_prime)
""",
    "in_vectors": """
def in_vectors(out, a, b, n, n_prime):
    t = np.zeros((2 * len(n), LANES), np.int64)
    for i in range(len(n)):
        for j in range(len(n)):
            for up, half in enumerate(product_halves(load(a, i), load(b, j))):
                store(t, i + j + up, load(t, i + j + up) + half)
    reduce(out, t, n, n_prime)
""",
    "square_columns": """
def square_columns(t, a):
    t[:] = 0
    for i in range(len(a)):
        for j in range(i + 1):
            low, high = product_halves(load(a, i), load(a, j))
            first = second = zero()
            first += low
            second += high
            if j < i:
                first, second = first + low, second + high
            store(t, i + j, load(t, i + j) + first)
            store(t, i + j + 1, load(t, i + j + 1) + second)
""",
}


@pytest.mark.parametrize(("exercise", "old", "new", "named"), SLIPS)
def test_a_slip_is_refused_with_its_cause(exercise, old, new, named):
    assert named in complaint(exercise, solution(exercise, old, new))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("exercise", EXERCISES)
def test_seeded_mutants_are_refused(exercise):
    assert survivors(exercise, HARMLESS.get(exercise, ())) == []


@pytest.mark.parametrize("exercise", EXERCISES)
def test_right_code_in_another_style_is_accepted(exercise):
    assert check(exercise, answer(exercise, STYLES[exercise]))


@pytest.mark.parametrize("exercise", ["late_carries", "in_lanes"])
def test_a_full_column_that_numba_takes_for_negative_is_refused(exercise):
    kernel = solution(exercise, "] >> 28", "] // 2**28")
    for helper in ("wide", "finish", "finish_lanes"):
        if helper in kernel.__globals__:
            kernel.__globals__[helper] = njit(kernel.__globals__[helper])
    assert "k = 127" in complaint(exercise, njit(kernel))


def test_a_stray_index_in_a_compiled_kernel_is_an_error_and_no_crash():
    @njit
    def late_carries(out, a, b, n, n_prime):
        out[10**12] = 0

    @njit
    def square_columns(t, a):
        vectors.store(t, 10**12, vectors.zero())

    assert "IndexError" in complaint("late_carries", late_carries)
    assert "IndexError" in complaint("square_columns", square_columns)


def test_the_vector_instructions_and_their_model_agree_with_python():
    def steps(out, digits, x, y):
        low, high = vectors.product_halves(vectors.load(x, 0), vectors.load(y, 0))
        vectors.store(out, 0, high + vectors.carry_of(low))
        vectors.store(digits, 0, vectors.digit_of(low))

    source, top = random.Random(4), 2**DIGIT_BITS
    for function in (steps, njit(steps)):
        for _ in range(50):
            values = [0, 1, top // 2, top - 1, source.randrange(top), source.randrange(top)]
            x, y = (source.choices(values, k=LANES) for _ in "xy")
            out, digits = np.zeros((1, LANES), np.int64), np.zeros((1, LANES), np.uint64)
            function(out, digits, vectors.as_digits([x]), vectors.as_digits([y]))
            found = zip(out[0].tolist(), vectors.values_of(digits)[0].tolist(), strict=True)
            assert list(found) == [divmod(a * b, top) for a, b in zip(x, y, strict=True)]


@pytest.mark.parametrize(
    ("product", "layout"),
    [
        ("interleaved", {"digit_bits": 32}),
        ("in_lanes", {"digit_bits": 28, "lanes": 32}),
        ("in_vectors", {"digit_bits": DIGIT_BITS, "lanes": LANES}),
    ],
)
def test_a_rung_is_a_powmod_for_a_batch_that_does_not_fill_its_lanes(product, layout):
    rung, n = Rung(solution(product), solution("windowed"), width=2, **layout), 2**96 - 17
    for exponent in (0, 1, 0x9D):
        assert rung([0, n - 1, 3**55], exponent, n) == [pow(x, exponent, n) for x in (0, -1, 3**55)]


def test_multiplies_tells_vector_instructions_from_the_others():
    @njit
    def in_lanes(out, x):
        vectors.store(out, 0, vectors.product_halves(vectors.load(x, 0), vectors.load(x, 0))[0])

    alone = njit(lambda x, y: x * y)
    assert not multiplies(alone)
    alone(3, 5), in_lanes(np.zeros((1, LANES), np.int64), vectors.as_digits([range(LANES)]))
    assert ["vectors" in name for name in multiplies(alone)] == [False]
    assert any("vectors" in name for name in multiplies(in_lanes))


def test_a_rung_races_the_one_before_and_says_why_if_it_gains_nothing(monkeypatch, capsys):
    seconds = {"textbook": 8.0, "1. a": 4.0, "2. b": 4.1, "3. c": 2.0, "gmpy2": 1.0, "cpu": 0.5}

    def made_up(self, functions):
        return {name: seconds[name] for name in (*functions, "gmpy2", "cpu")}, "Made up."

    def climb(name, kernel):
        rung = Rung(kernel, kernel, digit_bits=28)
        return repr(steps.climb(name, rung, needs=[], ours="jit.py", if_no_gain="The reason."))

    monkeypatch.setattr(Ladder, "_race", made_up)
    steps, kernel = Ladder(64, 1), njit(lambda: None)
    assert climb("1. a", kernel) == "“1. a” runs 2.00 times as fast as “textbook”. Made up."
    assert "2.00 times as fast as “1. a”" in climb("3. c", kernel)
    assert re.search("0.98 .*“1. a”.*no gain.*no vector.*The reason", climb("2. b", kernel))
    assert re.findall(r"([\d.]+) × GMP", steps.race()._repr_html_())[1:4] == [
        "0.25",
        "0.24",
        "0.50",
    ]
    assert climb("2. b", kernel.py_func) == "None"
    assert "@njit" in capsys.readouterr().out
    assert list(steps.rungs) == ["1. a", "3. c"]


def test_each_rung_unfolds_a_file_of_the_library():
    text = "".join(cell.source for cell in lesson("4_tuning").code_cells)
    shown = [Step(Picture(), name)._repr_html_() for name in re.findall(r'ours="(.*)"', text)]
    assert [bool(re.search(r"(?s)<pre>.*def ", html)) for html in shown] == [True] * len(EXERCISES)


def test_the_pictures_work_out_what_they_show():
    reduced = 7105 * 6835 * pow(10**4, -1, 7927) % 7927
    found = re.search(r"t is (\d+)", repr(pictures.interleaved(7105, 6835, 7927, 3)))
    assert int(found[1]) in (reduced, reduced + 7927)
    assert "always fit" in repr(pictures.column_room(28, 2048))
    assert "overflow by 1 bit" in repr(pictures.column_room(28, 4096))
    assert "= 99980001 = 9998·β + 1." in repr(pictures.halves(9999, 9999))
    assert "= 6000 = 1·β − 4000." in repr(pictures.halves(60, 100))
    assert "2 products to be doubled (blue), and one square" in repr(pictures.square(6, 4))
