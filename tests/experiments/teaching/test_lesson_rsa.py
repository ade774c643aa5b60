"""Lesson 0: its checkers judge the point of each exercise, and its attacks and defences work."""

import math
import random
import re
import secrets
import statistics

import pytest

from rsa_lab.experiments.teaching import check, controls, pictures
from rsa_lab.experiments.teaching.exercises.attacks import EXERCISES
from tests.experiments.teaching.answers import answer, complaint, solution, survivors
from tests.experiments.teaching.lessons import lesson, solutions, tagged

STYLES = """
def make_key(p, q, e):
    return [q * p, pow(e, -1, math.lcm(p - 1, q - 1))]
def make_key(p, q, e):
    a, b, x, y = e, p * q - p - q + 1, 1, 0
    while b:
        a, b, x, y = b, a % b, y, x - a // b * y
    return p * q, x + (p - 1) * (q - 1)
def make_key(p, q, e):
    import gmpy2
    return gmpy2.mpz(p) * q, gmpy2.invert(e, (p - 1) * (q - 1))
def recombine(s_p, s_q, p, q):
    return (s_p * q * pow(q, -1, p) + s_q * p * pow(p, -1, q)) % (p * q)
def recombine(a, b, p, q):
    return a + p * ((b - a) * pow(p, q - 2, q) % q)
def recombine(s_p, s_q, p, q):
    return sum(s * pow(b, a - 1, p * q) for s, a, b in [(s_p, p, q), (s_q, q, p)]) % (p * q)
def forge(m, n, e, sign):
    return sign(3) * sign(m * pow(3, -1, n) % n) % n
def forge(m, n, e, sign):
    return n - sign(n - m)
def forge(m, n, e, sign):
    s = sign(m * 2**e)
    return (s + s % 2 * n) // 2
def forge(m, n, e, sign):
    import random
    r = random.Random(m).randrange(2, n)
    return sign(m * pow(r, e, n) % n) * pow(r, -1, n) % n
def factor(m, faulty, n, e):
    a, b = n, (m - pow(faulty, e, n)) % n
    while b:
        a, b = b, a % b
    return [n // a, a]
def factor(m, s, n, e):
    return sorted((p := math.gcd(n, pow(s, e, n) - m), n // p))
def factor(m, faulty, n, e):
    import gmpy2
    p = gmpy2.gcd(gmpy2.powmod(faulty, e, n) - m, n)
    return p, gmpy2.divexact(n, p)
def square_and_multiply(x, d, times):
    result = 1
    while d:
        if d & 1:
            result = times(result, x)
        x, d = times(x, x), d >> 1
    return result
def square_and_multiply(x, d, times):
    if d == 1:
        return x
    half = square_and_multiply(x, d // 2, times)
    return times(x, times(half, half)) if d % 2 else times(half, half)
def square_and_multiply(x, d, times):
    y = x
    for i in reversed(range(d.bit_length() - 1)):
        y = times(y, y)
        y = times(y, x) if d & 2**i else y
    return y
def blinded(m, key, private_power, randbelow):
    while math.gcd(r := 2 + randbelow(key.n - 2), key.n) != 1:
        pass
    exponents = [key.d % (x - 1) + (2**63 + randbelow(2**63)) * (x - 1) for x in (key.p, key.q)]
    return pow(r, -1, key.n) * private_power(m * pow(r, key.e, key.n), *exponents) % key.n
def blinded(m, key, private_power, randbelow):
    d = key.d + randbelow(1 << 64) * (key.p - 1) * (key.q - 1)
    r = randbelow(key.n)
    return r * private_power(m * pow(r, -key.e, key.n) % key.n, d, d) % key.n
def blinded(m, key, private_power, randbelow):
    def root(x):
        k, p, q = randbelow(key.n), key.p - 1, key.q - 1
        return private_power(x=x, d_p=key.d % p + k * p, d_q=key.d % q + k * q)
    r = randbelow(key.n)
    return root(m * r % key.n) * root(pow(r, -1, key.n)) % key.n
def checked(m, n, e, sign):
    if (pow(s := sign(m), e, n) - m) % n == 0:
        return s
    raise ValueError
def checked(m, n, e, sign):
    for attempt in range(3):
        s = sign(m)
        if pow(s, e, n) == m:
            return s
    raise ValueError(f"3 faults in signing {m} modulo {n}")
def checked(m, n, e, sign):
    class Fault(ValueError): ...
    first, second = sign(m), sign(m)
    if first != second or math.gcd(pow(first, e, n) - m, n) != n:
        raise Fault("no")
    return second
"""
RIGHT = re.findall(r"(?m)^(def (\w+).*\n(?: .*\n)+)", STYLES)

D_P, D_Q = (f" + randbelow(2**64) * ({prime} - 1)" for prime in "pq")
SIGNED = "private_power(m * pow(r, e, n) % n, d_p, d_q) * pow(r, -1, n) % n"
SLIPS = [
    ("make_key", "(p - 1) * (q - 1)", "p * q", "not modulo n"),
    ("make_key", "(p - 1) * (q - 1)", "p - 1", "undoes e"),
    ("make_key", "(q - 1))", "(q - 1)) - (p - 1) * (q - 1)", "positive d"),
    ("make_key", "return p * q, ", "return ", "return n and then d"),
    ("make_key", "pow(e, -1, (p - 1) * (q - 1))", "1 / e", "yours: ["),
    ("recombine", " % p\n", "\n", "reduce h"),
    ("recombine", "(s_p - s_q)", "abs(s_p - s_q)", "yours"),
    ("forge", "m * pow(2, e, n) % n", "m", "will not sign m"),
    ("forge", "m * pow(2, e, n) % n", "m + n", "will not sign m"),
    ("forge", "* pow(2, -1, n) % n", "// 2", "by an inverse"),
    ("forge", "pow(2, e, n)", "2", "yours"),
    ("factor", "n // prime", "n / prime", "e+"),
    ("factor", "prime, n // prime", "1, n", "yours: [1, "),
    ("factor", "prime, n // prime", "prime", "in either order"),
    ("factor", "pow(faulty, e, n)", "faulty**e", "write pow(x, e, n)"),
    ("square_and_multiply", 'bit == "1"', "bit", "'0' is true"),
    ("square_and_multiply", '"{d:b}"', '"{d:b}"[::-1]', "d: 2"),
    ("square_and_multiply", '"{d:b}"', '"{d:b}"[:64]', "yours"),
    ("square_and_multiply", "times(power, x)", "power * x % 1009", "yours"),
    ("square_and_multiply", "times(power, x)", "times(times(power, x), 1)", "is 3 and not 2"),
    ("blinded", "randbelow(n)", "1", "the same x"),
    ("blinded", "randbelow(n)", "0x123456789ABCDEF", "the same x"),
    ("blinded", "randbelow(n)", "m + 1", "the same x"),
    ("blinded", "randbelow(n)", "vars(blinded).setdefault(n, randbelow(n))", "the same x"),
    ("blinded", "randbelow(n)", "2 + randbelow(1000)", "too easy to guess"),
    ("blinded", "randbelow(n)", "__import__('random').randrange(n)", "do not come from"),
    ("blinded", " * pow(r, -1, n)", "", "inverse of r"),
    ("blinded", "pow(r, e, n)", "r**e", "write pow(x, e, n)"),
    ("blinded", D_P, "", "the same d_p"),
    ("blinded", D_Q, "", "the same d_q"),
    ("blinded", "randbelow(2**64)", "2**64", "the same d_p"),
    ("blinded", "2**64", "2 ^ 64", "too easy to guess"),
    ("blinded", "d % (q - 1)", "d", "same top bits of d_q"),
    ("blinded", "* (p - 1)", "* p", "equal to d modulo p - 1"),
    ("blinded", "d_p, d_q) *", "d_p % (p - 1), d_q) *", "the same d_p"),
    ("blinded", SIGNED, "pow(m, d, n)", "of its own"),
    ("blinded", SIGNED, f"{SIGNED} and pow(m, d, n)", "of its own"),
    ("blinded", SIGNED, "private_power(m * r, d_p, d_q) * pow(r, -d, n) % n", "of its own"),
    ("checked", "pow(signature, e, n) != m", "False", "expected: a ValueError"),
    ("checked", "pow(signature, e, n) != m", "True", "yours: a ValueError"),
    ("checked", "pow(signature, e, n) != m", "sign(m) != signature", "A fault may repeat"),
    ("checked", "pow(signature, e, n) != m", "1 < math.gcd(pow(signature, e, n) - m, n) < n", "(f"),
    ("checked", "!= m", "!= m or not signature", "m: 0"),
    ("checked", "return signature", "return sign(m)", ", then "),
    ("checked", "raise ValueError", "print", "expected: a ValueError"),
    ("checked", '"the signature was faulty"', "signature", "gives the signature away"),
    ("checked", '"the signature was faulty"', "hex(signature)", "gives the signature away"),
    ("checked", '"the signature was faulty"', "pow(signature, e, n)", "gives the signature away"),
    ("checked", 'raise ValueError("the signature was faulty")', "checked(m, n, e, sign)", "ever"),
]
# A longer k blinds as well.
LONGER_K = [
    f"d_{prime} = d % ({prime} - 1) + randbelow({bound}) * ({prime} - 1)"
    for prime in "pq"
    for bound in ("3 ** 64", "2 ** 65")
]


@pytest.mark.parametrize(("source", "exercise"), RIGHT, ids=[name for _, name in RIGHT])
def test_right_code_in_another_style_is_accepted(source, exercise):
    assert check(exercise, answer(exercise, source))


@pytest.mark.parametrize(("exercise", "old", "new", "said"), SLIPS)
def test_a_slip_is_refused_and_explained(exercise, old, new, said):
    assert said in complaint(exercise, solution(exercise, old, new))


def test_multiplying_d_times_is_refused_and_not_waited_for():
    def one_by_one(x, d, times):
        power = x
        for _ in range(d - 1):
            power = times(power, x)
        return power

    assert "count of products" in complaint("square_and_multiply", one_by_one)


@pytest.mark.parametrize("exercise", EXERCISES)
def test_no_mutant_of_a_solution_passes(exercise):
    assert survivors(exercise, LONGER_K if exercise == "blinded" else (), most=100) == []


@pytest.fixture(scope="module")
def solved():
    """The names that the solved lesson leaves, with every draw seeded and no plot drawn."""
    names, answers = {}, tagged(solutions("0_rsa"), "exercise")
    with pytest.MonkeyPatch.context() as patch:
        source = random.Random(0)
        patch.setattr(secrets, "randbits", source.getrandbits)
        patch.setattr(secrets, "randbelow", source.randrange)
        for name in ("sample", "randrange"):
            patch.setattr(random, name, getattr(source, name))
        patch.setattr(controls, "display", lambda _: None)
        for cell in lesson("0_rsa").code_cells:
            exec(answers.get(cell.id, cell).source.replace("display(timing_attack(", "(("), names)
        yield names


def test_padding_stops_what_raw_rsa_allows(solved, capsys):
    solved["tamper"](solved["my_key"]())
    said = r"Raw.*True\nPSS.*forgery.*False\nPSS.*honest.*True\nRaw.*as 200\nOAEP.*refused"
    assert re.match(said, capsys.readouterr().out)


def test_only_the_check_stops_the_fault_attack(solved):
    attack, key = solved["fault_attack"], solved["my_key"]()
    for name in ("plain_sign", "blinded_sign"):
        assert re.search(f"{str(key.p)[:20]}.*True", attack(solved[name], key))
    assert "no signature came out" in attack(solved["guarded_sign"], key)


@pytest.mark.parametrize(("source", "exercise"), RIGHT, ids=[name for _, name in RIGHT])
def test_whatever_is_accepted_serves_the_rest_of_the_lesson(solved, monkeypatch, source, exercise):
    monkeypatch.setitem(solved, exercise, answer(exercise, source))
    key, attack = solved["my_key"](), solved["fault_attack"]
    solved["tamper"](key)
    solved["cost"](solved["guarded_sign"], solved["key_with"](450))  # It asserts the signature.
    assert attack(solved["plain_sign"], key).endswith("True")
    assert "no signature came out" in attack(solved["guarded_sign"], key)


@pytest.mark.parametrize("ones", [50, 450])
def test_only_a_blinded_exponent_hides_its_weight(solved, ones):
    cost, key = solved["cost"], solved["key_with"](ones)
    for name in ("plain_sign", "base_only_sign"):
        assert cost(solved[name], key)[0] == 2 * (500 + ones)
    guarded = statistics.median(cost(solved["guarded_sign"], key)[0] for _ in range(9))
    assert guarded == pytest.approx(2 * 1.5 * 576, rel=0.02)


def test_a_print_left_in_the_loop_is_silent_while_it_is_timed(solved, monkeypatch, capsys):
    noisy = solution("square_and_multiply", "return power", "return print(power) or power")
    monkeypatch.setitem(solved, "square_and_multiply", noisy)
    plot = solved["timing_attack"]({"plain": solved["plain_sign"]}, rounds=1)
    assert f"{(500 + 450) / (500 + 50):.2f} times the products" in repr(plot)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("e", range(1, 21))
def test_the_picture_of_powers_undoes_e_just_when_it_can(e):
    said, ciphertexts = repr(pictures.powers(3, 11, e)), {m**e % 33 for m in range(33)}
    if len(ciphertexts) < 33:
        assert f"only {len(ciphertexts)} ciphertexts" in said
    else:
        d = int(re.search(r"d = (\d+)", said)[1])
        assert all(m ** (e * d) % 33 == m for m in range(33))


def test_the_fault_that_is_drawn_spoils_one_half_and_gives_the_other_prime():
    for s, error in [(0, 1), (38, 3), (76, 10)]:
        said = repr(pictures.crt(7, 11, s, error))
        faulty = int(re.search(r"row to (\d+)", said)[1])
        assert (faulty % 11, math.gcd(faulty - s, 77)) == ((s + error) % 11, 7)
        assert said.endswith("= 7.")


def test_the_products_drawn_are_those_of_question_5():
    assert "".join(re.findall(">([SM])<", pictures.squarings(89)._repr_html_())) == "SMSSMSMSSSM"


def test_the_plot_of_a_leak_compares_medians():
    samples = {9: [(30, 0.004), (30, 0.004), (30, 5.0)], 1: [(20, 0.002)]}
    assert "1.50 times the products and 2.00 times the time" in repr(pictures.leak({"a": samples}))


@pytest.mark.parametrize(
    ("picture", "arguments"),
    [
        (pictures.powers, (3, 9, 3)),
        (pictures.powers, (7, 11, 7)),
        (pictures.crt, (7, 7, 1)),
        (pictures.squarings, (0,)),
        (pictures.squarings, (2**20,)),
        (pictures.leak, ({},)),
        (pictures.leak, ({"a": {1: [(1, 1.0)]}},)),
    ],
)
def test_a_picture_says_what_it_needs(picture, arguments):
    with pytest.raises(ValueError, match="this picture needs"):
        picture(*arguments)
