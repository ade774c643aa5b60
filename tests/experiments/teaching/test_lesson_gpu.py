"""The GPU lesson's simulator, checkers and pictures. test_card_lesson.py has what needs CUDA."""

import itertools
import re
import threading

import numpy as np
import pytest
from numba import cuda, int32, njit, uint32

from rsa_lab.experiments.teaching import check, gpu, race
from rsa_lab.experiments.teaching.exercises import cards
from rsa_lab.experiments.teaching.gpu import compiler
from rsa_lab.experiments.teaching.gpu.simulator import KernelError
from rsa_lab.experiments.teaching.gpu.words import word_type
from tests.experiments.teaching.answers import answer, complaint, solution, survivors

DEALT = "range(cuda.grid(1), out.shape[1], cuda.gridsize(1))"
SLICES = "range(*[out.shape[1] * (cuda.grid(1) + x) // cuda.gridsize(1) for x in (0, 1)])"
SCATTERED = DEALT.replace("cuda.grid(1)", "cuda.threadIdx.x * cuda.gridDim.x + cuda.blockIdx.x")
SHUFFLE_M = "m = shuffle((low + d) * n_prime, first)"
SLIPS = [
    ("multiply_add", "uint32(total >> 32)", "total >> 32", "the types uint32 and uint64"),
    ("multiply_add", "uint64(a) * uint64(b)", "uint32(a * b)", "a: 0x80000000"),
    ("multiply_add", "total >> 32", "total / 2**32", "d: 0xffffffff"),
    ("thread_product", "t[j] = 0", "pass", "t starts as rubbish"),
    ("thread_product", "t[k - 1], t[k] =", "t[k - 1], _ =", "expected: "),
    ("thread_product", "if j > 0", "if True", "0xffffffff, " * 31),  # t[-1] is t[32].
    ("thread_product", "b[i]", "b[i / 1]", "Divide with //"),
    ("thread_product", "array(33", "array(32", "has the shape (32,), and no index 32"),
    ("thread_product", "b_i = b[i]", "b_i = b[i]; b[i] = b_i", "writes into b"),
    ("thread_product", "for i in range(k):", "i = 0\n    while i < k:", "Is a loop endless?"),
    ("thread_product", "subtract_if_possible(out, t, n)", "return t", "returns a value"),
    # NumPy would get this right, but on a card the sum is signed because c starts as a plain 0.
    (
        "thread_product",
        "low, c = multiply_add(a[j], b_i, t[j], c)",
        "low = uint64(a[j]) * b_i + t[j] + c; c = low >> 32; low = uint32(low)",
        "expected: ",
    ),
    ("product_by_rows", "message < len(out)", "True", "thread 1 of block 0, out has the shape"),
    ("product_by_rows", "cuda.grid(1)", "cuda.threadIdx.x", "launched as: [2, 4]"),
    ("product_by_rows", "if message < len(out)", "for message in range(len(out))", "same limb"),
    ("product_by_columns", DEALT, SLICES, "not coalesced: its reads use 25%"),
    ("product_by_columns", DEALT, SCATTERED, "not coalesced: its reads use 50%"),
    ("product_by_columns", DEALT, "range(out.shape[1] * (cuda.grid(1) == 0))", "its share is"),
    ("product_by_columns", "cuda.gridsize(1)", "cuda.blockDim.x", "and its share is 3"),
    ("product_by_columns", "cuda.gridsize(1)", "1000", "1 of 3 wrong. Message 2 has a = ["),
    ("product_by_groups", "(low + d)", "low", "k = 2"),
    ("product_by_groups", "first + i", "i", "of 32 wrong"),
    ("product_by_groups", "cuda.laneid", "cuda.laneid % 16", "Message 16"),
    ("product_by_groups", "shuffle(b_j, first + i)", "b[message, i]", "touches 2 limbs of b"),
    ("product_by_groups", SHUFFLE_M, f"{SHUFFLE_M} if rank == 0 else 0", "only 16 of 32 threads"),
    ("product_by_groups", "    out[m", "    if rank: return\n    out[m", "Thread 1 has finished"),
    ("product_by_groups", "shuffle(b_j,", "cuda.shfl_sync(-1, b_j,", "takes an int32"),
]
STYLES = {
    "multiply_add": [
        "return uint32(a * b + c + d), uint32(a * b + c + d >> 32)",
        """
    wide = np.uint64(a) * np.uint64(b) + np.uint64(c) + np.uint64(d)
    return np.uint32(wide & np.uint64(0xFFFFFFFF)), np.uint32(wide >> np.uint64(32))
    """,
        """
    high, low = divmod(uint64(a) * uint64(b) + uint64(c + d), uint64(2**32))
    return uint32(low), uint32(high)
    """,
    ],
    "thread_product": [
        # Two passes in each round, and one carry of 64 bits.
        """
    k, t = len(n), cuda.local.array(shape=34, dtype=np.uint32)
    t[:] = 0
    for limb in b:
        carry = uint64(0)
        for j in range(k + 1):
            carry += t[j] + (a[j] * limb if j < k else uint64(0))
            t[j], carry = carry, carry >> 32
        t[k + 1], m, carry = carry, uint32(t[0] * n_prime), uint64(0)
        for j in range(k + 2):
            carry += t[j] + (m * n[j] if j < k else uint64(0))
            t[max(j - 1, 0)], carry = carry, carry >> 32
    subtract_if_possible(out, t[: k + 1], n)
    """,
        # As in lesson 1: the whole product, and then its reduction.
        """
    k, t = n.size, cuda.local.array(65, uint32)
    for i in range(65):
        t[i] = 0
    for i, limb in enumerate(a):
        for j in range(k):
            t[i + j], t[i + k] = multiply_add(limb, b[j], t[i + j], t[i + k])
    for i in range(k):
        m, carry, j = t[i] * n_prime % 2**32, 0, 0
        while j < k or carry:
            t[i + j], carry = multiply_add(m, n[j] if j < k else 0, t[i + j], carry)
            j += 1
    subtract_if_possible(out, t[k:], n)
    """,
    ],
    "product_by_rows": [
        """
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i >= a.shape[0]:
        return
    thread_product(out[i, :], a[i, :], b[i, :], n, n_prime)
    """,
        """
    for i in range(cuda.grid(1), len(a), cuda.gridsize(1)):
        thread_product(out[i], b[i], a[i], n, n_prime)
    """,
    ],
    "product_by_columns": [
        """
    i = cuda.grid(1)
    while i < len(a.T):
        thread_product(out.T[i], a.T[i], b.T[i], n, n_prime)
        i += cuda.blockDim.x * cuda.gridDim.x
    """,
        # Copies into local arrays, and works from the last column back.
        """
    k, count = a.shape
    x, y = cuda.local.array(32, uint32), cuda.local.array(32, uint32)
    for i in range(count - 1 - cuda.grid(1), -1, -cuda.gridsize(1)):
        for j in range(k):
            x[j], y[j] = a[j, i], b[j, i]
        thread_product(out[:, i], x[:k], y[:k], n, n_prime)
    """,
    ],
    "product_by_groups": [
        # Numba's own shuffles, and limbs that are read again and again.
        """
    k = a.shape[1]
    row, j = divmod(cuda.grid(1), k)
    first, t, c, d = cuda.threadIdx.x % 32 // k * k, uint32(0), uint32(0), uint32(0)
    for lane in range(first, first + k):
        b_i = cuda.shfl_sync(0xFFFFFFFF, int64(b[row, j]), lane)
        t, c = multiply_add(a[row, j], b_i, t, c)
        t, d = multiply_add(uint32(shuffle(t + d, first) * n_prime), n[j], t, d)
        above = cuda.shfl_down_sync(0xFFFFFFFF, int32(t), 1)
        t = uint32(above if j < k - 1 else 0)
    out[row, j] = finish(t, c, d, n[j], k)
    """,
        # Shared memory and barriers.
        """
    k, me, board = len(n), cuda.threadIdx.x, cuda.shared.array((3, 128), uint32)
    row, j = cuda.grid(1) // k, me % k
    board[0, me], t, c, d = b[row, j], 0, 0, 0
    cuda.syncthreads()
    for i in range(k):
        low, c = multiply_add(a[row, j], board[0, me - j + i], t, c)
        board[1, me] = (low + d) * n_prime
        cuda.syncthreads()
        board[2, me], d = multiply_add(board[1, me - j], n[j], low, d)
        cuda.syncthreads()
        t = board[2, me - j + (j + 1) % k]
    out[row, j] = finish(t, c, d, n[j], k)
    """,
    ],
}
HARMLESS = {
    # The two ones only reach the limb that is dropped, which is 0 without them.
    "thread_product": ["t = cuda.local.array(34, uint32)", "c = d = 1"],
}


def in_style(exercise, body):
    parameters = "a, b, c, d" if exercise == "multiply_add" else "out, a, b, n, n_prime"
    source = f"import numpy as np\ndef {exercise}({parameters}):\n    {body.strip()}"
    return answer(exercise, source)


@pytest.fixture(autouse=True)
def without_the_compiler(monkeypatch):
    monkeypatch.setattr(compiler, "can_compile", lambda: False)


@pytest.mark.parametrize(("exercise", "old", "new", "named"), SLIPS)
def test_a_slip_is_named_and_leaves_no_thread(exercise, old, new, named):
    before = set(threading.enumerate())
    assert named in complaint(exercise, solution(exercise, old, new))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("exercise", cards.EXERCISES)
def test_mutants_of_a_solution_are_refused(exercise):
    assert survivors(exercise, HARMLESS.get(exercise, ())) == []


@pytest.mark.parametrize("exercise", cards.EXERCISES)
def test_right_code_in_several_styles_is_accepted(exercise):
    assert check(exercise, solution(exercise))
    assert all(check(exercise, in_style(exercise, body)) for body in STYLES[exercise])


def test_numpys_arrays_are_refused_as_a_card_would():
    function = in_style("thread_product", "out[:] = np.zeros(len(n), np.uint32)")
    assert "cannot call np.zeros" in complaint("thread_product", function)


def test_a_kernel_whose_helper_is_still_blank_says_so():
    def blank(*_):
        raise NotImplementedError

    kernel = solution("product_by_rows")
    kernel.py_func.__globals__["thread_product"] = blank
    assert "not yet written" in complaint("product_by_rows", kernel)


def test_the_simulators_integers_are_numbas():
    def everything(x, y):
        by = y & 31
        return x + y, x - y, x * y, x // y, x % y, x & y, x | y, x ^ y, x << by, x >> by, -x, ~x

    values = {"uint32": [7, 2**32 - 3], "uint64": [9, 2**64 - 5], "int64": [-11, 2**62 + 1]}
    words = [(kind, value) for kind, some in values.items() for value in some]
    compiled = njit(everything)
    for pair in itertools.product(words, repeat=2):
        expected = compiled(*(np.dtype(kind).type(value) for kind, value in pair))
        assert everything(*(word_type(kind)(value) for kind, value in pair)) == expected, pair


@pytest.mark.parametrize(("stride", "sectors"), [(0, 1), (1, 4), (2, 8), (8, 32), (9, 32)])
def test_a_warps_request_costs_the_sectors_that_it_touches(stride, sectors):
    def gather(out, source):
        out[cuda.grid(1)] = source[cuda.grid(1) * stride]

    out, source = np.zeros(64, np.uint32), np.arange(600, dtype=np.uint32)
    found = gpu.trace(gather, 1, 64, out, source)
    assert out.tolist() == [thread * stride for thread in range(64)]
    assert [request.sectors for request in found.requests("source")] == [sectors] * 2
    assert found.counts()["sectors for each warp"] == sectors + 4
    assert f"moves {sectors} sector" in repr(gpu.sectors(found.requests("source")[0].addresses))


def test_lanes_are_idle_while_others_go_on():
    def uneven(out):
        if cuda.grid(1) < 8:
            out[cuda.grid(1)] = 1

    counts = gpu.trace(uneven, 1, 32, np.zeros(8, np.uint32)).counts()
    assert counts["idle lanes, %"] == 100 * 24 / 64


def test_shuffles_and_votes_stay_within_their_warp():
    def swap(out):
        me = cuda.threadIdx.x
        out[0, me] = cuda.shfl_xor_sync(-1, int32(me), 1)
        out[1, me] = cuda.shfl_up_sync(-1, int32(me), 2)
        out[2, me] = uint32(cuda.ballot_sync(-1, me in (31, 33)))

    out = np.zeros((3, 64), np.int64)
    assert gpu.trace(swap, 1, 64, out).counts()["shuffles and votes, for each warp"] == 3
    assert out[0].tolist() == [me ^ 1 for me in range(64)]
    assert out[1].tolist() == [me - 2 * (me % 32 >= 2) for me in range(64)]
    assert out[2].tolist() == [1 << 31] * 32 + [2] * 32


def test_a_race_shows_no_time_for_the_simulator():
    def fill(out):
        out[cuda.grid(1)] = 1

    def simulated(count):
        return len(gpu.trace(fill, 1, count, np.zeros(count, np.uint32)).lines)

    seconds = race({"plain": int, "simulated": simulated}, count=[2, 4]).seconds
    assert seconds.isna().all().to_dict() == {"plain": False, "simulated": True}


def test_a_barrier_that_only_some_threads_reach_is_an_error():
    def split(out):
        if cuda.threadIdx.x < 40:
            cuda.syncthreads()

    with pytest.raises(KernelError, match=r"only 40 of 64 .* barrier in split.*40 has finished"):
        gpu.trace(split, 1, 64, np.zeros(1, np.uint32))


@pytest.mark.parametrize(("a", "b", "n"), [(7105, 6835, 7927), (998, 998, 999), (0, 2, 3)])
def test_the_picture_of_a_group_ends_at_the_product(a, b, n):
    assert f"mod n = {a * b * pow(10, -len(str(n)), n) % n} =" in repr(gpu.group(a, b, n, 3))


def test_the_calculated_pictures_agree_with_the_answers_to_the_questions():
    assert "99.8% of the lanes are idle" in repr(gpu.occupancy(100, 1))
    assert re.search(r"2 waves.* 50.0%", repr(gpu.occupancy(40_960 + 1, 1)))
    assert re.search(r">280<.*?too many", gpu.registers(2048)._repr_html_())
    assert re.search(r">152<.*?room for 13 warps", gpu.registers(1024)._repr_html_())
