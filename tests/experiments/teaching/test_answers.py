"""The checkers of lessons 1 to 3 refuse mutants and short cuts, and accept any right style."""

import operator
from functools import reduce

import pytest

from rsa_lab import fhe
from rsa_lab.experiments.teaching import check
from rsa_lab.experiments.teaching.exercises import numbers, transforms, workers
from tests.cluster.conftest import mpi  # noqa: F401
from tests.experiments.teaching.answers import answer, complaint, solution, survivors

ON_RANKS = "powers_on_ranks"
HERE = sorted({*numbers.EXERCISES, *workers.EXERCISES, *transforms.EXERCISES} - {ON_RANKS})
HARMLESS = {
    # The 1 lands in the limb that was just cleared, which is then dropped.
    "montgomery_reduce": ["carry = 1"],
    # d is odd, so it is not twice anything, and adding it flips the parity as subtracting does.
    "decrypt": ["if 2 * noise >= d:", "noise += d"],
    # The extra cut is never read.
    ON_RANKS: ["cuts = [len(bases) * rank // comm.size for rank in range(comm.size + 2)]"],
}
STYLES = """
def add(out, a, b):
    carry = False
    for i, (x, y) in enumerate(zip(a.tolist(), b.tolist())):
        carry, out[i] = divmod(x + y + carry, BASE)
    return carry

def add(out, a, b):
    out[:] = a
    out += b
    for i in range(1, len(out)):
        out[i] += out[i - 1] >> BITS
    top = out[-1] >= BASE
    out &= BASE - 1
    return top

def multiply(out, a, b):
    columns, carry = np.append(np.convolve(a, b), 0), 0
    for i, column in enumerate(columns):
        carry, out[i] = divmod(column + carry, BASE)
    return out

def multiply(out, a, b):
    result = [0] * len(out)
    for i, j in np.ndindex(len(a), len(b)):
        result[i + j] += int(a[i]) * int(b[j])
    for i in range(len(out) - 1):
        result[i + 1] += result[i] >> 16
    out[:] = [column & 0xFFFF for column in result]

def montgomery_reduce(out, t, n, n_prime):
    k = n.size
    for i in range(2 * k):
        if i < k:
            t[i : i + k] += (t[i] * n_prime & BASE - 1) * n
        t[i + 1] += t[i] >> BITS
        t[i] &= BASE - 1
    subtract_if_possible(out, t[k:], n)

def barrett_reduce(t, n, mu, q):
    "Neither t % n nor t // n."
    print("%d is less than %d" % (t, 2**q))  # No t % n here.
    estimate = t * mu >> q
    remainder = t - estimate * n
    while remainder >= n:
        remainder -= n
    return [estimate, remainder]

def window_power(x, digits, width, n):
    "As pow(x, e, n)."
    def times(a, b):
        return a * b % n
    table, power = [1], 1
    while len(table) < 2**width:
        table.append(times(table[-1], x))
    for digit in digits:
        for _ in range(width):
            power = power**2 % n
        power = times(power, table[digit]) if digit else power
    return power

def add_lanes(out, a, b):
    carry = np.zeros(a.shape[1], np.int64)
    for i in range(len(a)):
        carry, out[i] = np.divmod(a[i] + b[i] + carry, BASE)
    out[-1] = carry

def warp_carries(generate, propagate):
    carries = 0
    for _ in range(32):
        carries = (generate | propagate & carries) << 1
    return carries

def warp_carries(generate, propagate):
    return (2 * generate + propagate) ^ propagate

def share(count, workers, worker):
    size, extra = divmod(count, workers)
    start = worker * size + min(worker, extra)
    return np.array([start, start + size + (worker < extra)])

def add_on_gpu(out, a, b):
    for mine in range(cuda.grid(1), a.shape[1], cuda.gridsize(1)):
        out[0, mine] = 0
        for i in range(a.shape[0]):
            total = a[i, mine] + b[i, mine] + out[i, mine]
            out[i, mine], out[i + 1, mine] = total & 0xFFFF, total >> 16

def add_on_gpu(out, a, b):
    mine, carry = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x, 0
    if mine >= a.shape[1]:
        return
    for i in range(len(a)):
        carry, out[i][mine] = divmod(a[i][mine] + b[i][mine] + carry, BASE)
    out[len(a)][mine] = carry

def butterflies(x, powers, p):
    x = x.reshape(-1, 2, len(powers))
    x[:, 0], x[:, 1] = (x[:, 0] + x[:, 1]) % p, (x[:, 0] - x[:, 1]) * powers % p

def decrypt(c, w, d):
    return ((c * w + d // 2) % d - d // 2) & 1

def decrypt(c, w, d):
    return (c * w % d % 2 == 1) != (c * w % d > d / 2)

def all_ones(bits, recrypt):
    if len(bits) == 1:
        return bits[0]
    half = len(bits) // 2
    return recrypt(all_ones(bits[:half], recrypt) & all_ones(bits[half:], recrypt))

def all_ones(bits, recrypt):
    result = 1
    while bits:
        result = recrypt(result & bits.pop())
    return result
"""
STYLES = [(style[4 : style.index("(")], style) for style in STYLES.strip().split("\n\n")]
JOINED = "sum(int(limb) << 16 * i for i, limb in enumerate({}))"
SHORT_CUTS = [
    ("add", "carry = 0", f"carry, whole = 0, {JOINED.format('a')}", "more than 64 bits"),
    ("multiply", "out[:] = 0", f"out[:] = 0 * {JOINED.format('b')}", "more than 64 bits"),
    ("multiply", "out[:] = 0", "out[:] = 0 * int.from_bytes(a)", "without `from_bytes`"),
    (
        "montgomery_reduce",
        "k = len(n)",
        "from rsa_lab import from_limbs; k = len(n)",
        "without `from_limbs`",
    ),
    ("barrett_reduce", "t - estimate * n", "t % n", "in barrett_reduce: remainder = t % n"),
    ("barrett_reduce", "(t * mu) >> q", "t * mu // 2**q", "without `//`"),
    ("barrett_reduce", "t - estimate * n", "pow(t, 1, n)", "without `pow`"),
    ("window_power", "table[d - 1] * x % n", "pow(x, d, n)", "without `pow`"),
    ("window_power", "table[d - 1] * x % n", "x**d % n", "without `**`"),
    ("add_on_gpu", "if mine < count:", "for mine in range(count):", "one thread writes 4 columns"),
    ("all_ones", "bits[1:]", "bits[1:5]", "[1, 1, 1, 1, 1, 0]"),
    ("all_ones", "bits[1:]", "bits[1:100]", "257 ones, but for a 0 at index 128"),
    ("all_ones", "bits[1:]", "bits[1:][-7:]", "[1, 0, 1, 1, 1, 1, 1, 1, 1]"),
    ("all_ones", "bits[0]", "bits[secret.decrypt(bits).index(0)]", "without `secret`"),
]


@pytest.mark.parametrize("exercise", HERE)
def test_no_wrong_mutant_passes(exercise):
    assert survivors(exercise, HARMLESS.get(exercise, ()), most=30) == []


@pytest.mark.parametrize(("exercise", "source"), STYLES, ids=[name for name, _ in STYLES])
def test_right_code_passes_in_any_style(exercise, source):
    assert check(exercise, answer(exercise, source))


def test_every_exercise_has_another_style():
    assert {name for name, _ in STYLES} == set(HERE)


@pytest.mark.parametrize(("exercise", "old", "new", "said"), SHORT_CUTS)
def test_a_short_cut_is_refused(exercise, old, new, said):
    assert said in complaint(exercise, solution(exercise, old, new))


@pytest.mark.usefixtures("mpi")
def test_no_wrong_mutant_passes_on_ranks(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 2)
    assert survivors(ON_RANKS, HARMLESS[ON_RANKS], most=2) == []


@pytest.mark.usefixtures("mpi")
def test_ranks_may_take_turns_at_the_bases_and_print():
    source = """def powers_on_ranks(comm, bases, exponent, modulus):
    print("rank", comm.rank)
    bases = comm.bcast(bases)
    mine = {i: bases[i] ** exponent % modulus for i in range(comm.rank, len(bases), comm.size)}
    return [power for _, power in sorted(sum(comm.allgather([*mine.items()]), []))]"""
    assert repr(check(ON_RANKS, answer(ON_RANKS, source))).endswith("rank 0\n  rank 1\n  rank 2")


def test_leaving_recrypt_to_the_librarys_guarded_gates_is_refused():
    public, _ = fhe.generate_keys(64, seed=3, backend="gmp")

    def all_ones(bits, recrypt):
        return reduce(operator.and_, bits, public.encrypt(1))

    assert "never calls recrypt" in complaint("all_ones", all_ones)
