"""What `check` says about the slips that any exercise invites."""

import textwrap

import pytest

from rsa_lab.experiments.teaching import check
from tests.experiments.teaching.answers import answer, complaint, solution

HELPERS = """
def plain(x):
    return x
@njit
def compiled(x):
    return x.bit_length()
"""
NOT_COMPILED = [
    ("c = plain(1)", "c = plain(1)", "plain is plain Python"),
    ("c = compiled(1)", "in compiled: return x.bit_length()", "an integer has no .bit_length"),
    ("out = 0\nout[0] = 1", "out[0] = 1", "line 8 gives the name out to something new"),
    ("c = limb", "c = limb", "limb is not defined"),
    ("carry += 1", "carry += 1", "carry is used before it is given a value"),
    ("c = a[len(a) / 2]", "c = a[len(a) / 2]", "an index is a float"),
    ("c = a[0] / 2 >> 1", "c = a[0] / 2 >> 1", "a float has no bits"),
    ("if a[0]: return 1, 2", "return 1, 2\n  line 9, in add: return 0", "the same kind of value"),
    ("c = 0\nfor x in a: c = c + a\nreturn c", "c = c + a", "c is an integer in one place"),
    ("c = []\nreturn len(c)", "c = []", "Use an array"),
    ("c = pow(a[0], 2, 7)", "c = pow(a[0], 2, 7)", "no pow of three arguments"),
    ("c = np.zeros(3, int)", "c = np.zeros(3, int)", "such as np.int64"),
    ("c = np.zeroes(3)", "c = np.zeroes(3)", "zeroes"),
    ("c = reversed(a)", "c = reversed(a)", "Numba cannot use reversed"),
    ("print(f'{a[0]:x}')", "print(f'{a[0]:x}')", "print only plainly"),
    ("import math", "import math", "a kernel cannot import"),
]
RETURNING = "add", "barrett_reduce", "window_power", "warp_carries", "share", "decrypt", "all_ones"
HINTS = [
    ("multiply", "out[:] = 0", "out = np.zeros(len(out), np.int64)", "gives the name out to"),
    ("add", "    return carry", "    return a + b + 1, carry", "returns a new array"),
    ("add_lanes", "    carry = out[", "    out = out.copy()\n    carry = out[", "write into the"),
    ("add_on_gpu", "out[limbs, mine] = carry", "out = carry", "gives the name out to"),
    ("butterflies", "half = len(powers)", "half, x = len(powers), x.copy()", "with x[i] ="),
    ("montgomery_reduce", "subtract_if_possible(out, t[k:], n)", "return t[k:-1]", "write into"),
    ("montgomery_reduce", "subtract_if_possible(out, t[k:], n)", "pass", "nothing was written"),
    *((exercise, "    return ", "    _ = ", "returns nothing") for exercise in RETURNING),
    ("barrett_reduce", "return estimate, ", "return ", "return 2 values"),
    ("share", "//", "/", "that is a float"),
    ("add", "    return carry", "    b[0] = 0\n    return carry", "only read b"),
    ("add_lanes", "    for i in", "    a += b\n    b = 0 * b\n    for i in", "only read a"),
    ("add_on_gpu", "carry = total // BASE", "carry = b[i, mine] = total // BASE", "only read b"),
    ("butterflies", "powers[i] % p\n", "powers[i] % p\n    powers[0] = 0", "only read powers"),
    ("window_power", "    return power", "    digits[:] = 0\n    return power", "only read digits"),
    ("add_on_gpu", "mine < count", "True", "in add_on_gpu: total = a[i, mine] + b[i, mine]"),
    ("all_ones", "result & bit", "result * bit", "use & for a product"),
    ("all_ones", "bits[0]", "bits[1]", "in all_ones: result = bits[1]\nHint: that index is"),
]


def kernel(body):
    body = textwrap.indent(f"{body}\nreturn 0", "    ")
    return answer("add", f"{HELPERS[1:]}@njit(boundscheck=True)\ndef add(out, a, b):\n{body}")


@pytest.mark.parametrize(("body", "line", "cause"), NOT_COMPILED)
def test_what_numba_refuses_gets_the_students_line_and_a_plain_cause(body, line, cause):
    said = complaint("add", kernel(body))
    assert line in said.partition("Cause:")[0]
    assert cause in said.partition("Cause:")[2]
    assert len(said.splitlines()) <= 5


@pytest.mark.parametrize(("exercise", "old", "new", "hint"), HINTS)
def test_the_hint_fits_the_slip(exercise, old, new, hint):
    assert hint in complaint(exercise, solution(exercise, old, new))


@pytest.mark.parametrize("line", ["out[len(a)] = 0", "out[0] = a[0] // b[0]"])
def test_an_error_in_compiled_code_gets_its_line(line):
    assert f"on: line 9, in add: {line}" in complaint("add", kernel(f"c = 0\n{line}"))


def test_operands_that_are_changed_and_restored_fail_as_one_array():
    saved = ("total = a[i] *", "limb = a[i]; a[i] = 0; total = limb *")
    restored = ("carry = total // BASE", "carry = total // BASE; a[i] = limb")
    said = complaint("multiply", solution("multiply", *saved, restored))
    assert "b: the same array as a" in said
    assert "Hint: one array was passed twice" in said


@pytest.mark.parametrize("decorator", ["", "@njit"])
@pytest.mark.parametrize(("result", "shown"), [("(2 * x > d) ^ x % 2", 0), ("x % 2", 2)])
def test_printing_is_shown_for_the_failing_input_or_else_the_first(
    decorator, result, shown, capsys
):
    source = f"def decrypt(c, w, d):\n    print('at', c)\n    x = c * w % d\n    return {result}"
    function = answer("decrypt", f"{decorator}\n{source}")
    said = complaint("decrypt", function) if shown else repr(check("decrypt", function))
    assert said.partition("it printed:\n")[2] == f"  at {shown}"
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("text", ["'line\\n' * 10**5", "'x' * 10**6"])
def test_printing_is_cut_short(text):
    said = repr(
        check("decrypt", solution("decrypt", "    return", f"    print({text})\n    return"))
    )
    assert said.endswith("… and more")
    assert len(said) < 2500
