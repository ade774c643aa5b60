"""The checkers against the slips that students make, each an edit of the real solution.

These run as plain Python, to save compiling them. test_notebooks.py compiles the solutions.
"""

import pytest

from rsa_lab.experiments.teaching import check
from rsa_lab.experiments.teaching.exercises import numbers, transforms, workers
from tests.cluster.conftest import mpi, no_process_left  # noqa: F401
from tests.experiments.teaching.answers import complaint, solution
from tests.experiments.teaching.lessons import lesson, tagged

SLIPS = [
    ("add", "total // BASE", "(a[i] + b[i]) // BASE", "a: [0x0001, 0x0000]"),
    ("add", "total // BASE", "int(total > BASE)", "b: [0xffff]"),
    ("add", "total % BASE", "total", "yours: out = [0x10000], carry = 0x0001"),
    ("add", "return carry", "pass", "yours: out = [0x0000], carry = None"),
    ("add", "range(len(a))", "range(len(a) + 1)", "it raised: IndexError"),
    ("multiply", "out[:] = 0", "pass", "yours: [0xdead, 0x0000]"),
    ("multiply", "out[i + len(b)] = carry", "pass", "yours: [0xd381, 0x0000]"),
    ("multiply", "out[i + len(b)] = carry", "out[i + len(a)] = carry", "b: [0xe71b, 0x0444]"),
    ("multiply", "range(len(b))", "range(len(a))", "a: [0x0001]"),
    ("multiply", "= carry", "= carry; a[i] = 0", "yours: changes a"),
    ("montgomery_reduce", "t[k:], n)", "t[k:], n); n[0] = 0", "yours: changes n"),
    ("montgomery_reduce", "k = len(n)", "k = (n > 0).nonzero()[0][-1] + 1", "n: [0x0003, 0x0000]"),
    ("barrett_reduce", ">> q", ">> 2 * n.bit_length()", "q: 3"),
    ("window_power", "2**width", "16", "width: 5"),
    ("window_power", "power = 1", "power = int(x > 0)", "x: 0"),
    ("add_on_gpu", "cuda.grid(1)", "4 * cuda.blockIdx.x + cuda.threadIdx.x", "as: [3, 3]"),
    ("montgomery_reduce", "while carry:", "if carry:", "n_prime: "),
    ("montgomery_reduce", "subtract_if_possible(out, t[k:], n)", "out[:] = t[k:-1]", "n: [0x8001]"),
    ("barrett_reduce", ">= n", "> n", "yours: [0, 3]"),
    ("barrett_reduce", "(t * mu) >> q", "t * (mu >> q)", "expected: [1, 1]"),
    ("window_power", "range(width)", "range(width * (d > 0))", "digits: [1, 0]"),
    ("window_power", "for d in digits", "for d in digits[::-1]", "digits: [0, 1]"),
    ("add_lanes", "+ carry[lane]", "+ carry[0]", "expected: "),
    ("add_lanes", "carry[:] = 0", "pass", "yours: [[0xdead], [0x0000]]"),
    (
        "warp_carries",
        "((generate | propagate) + generate) ^ propagate",
        "generate << 1",
        "expected: 0b0110",
    ),
    ("warp_carries", "^ propagate", "% 2**32 ^ propagate", "expected: 0b1" + "0" * 30),
    ("share", "count * (worker + 1) // workers", "count // workers * (worker + 1)", "workers: 2"),
    ("share", "//", "/", "yours: [[0.0, 0.0]]"),
    (
        "share",
        "count * worker // workers, count * (worker + 1) // workers",
        "count // workers * worker, count // workers * (worker + 1) "
        "+ (worker + 1) // workers * (count % workers)",
        "yours: [[0, 0], [0, 0], [0, 2]]",
    ),
    ("add_on_gpu", "mine < count", "True", "it raised: IndexError"),
    ("add_on_gpu", "cuda.grid(1)", "cuda.threadIdx.x", "launched as: [2, 4]"),
    ("butterflies", "range(0, len(x), 2 * half)", "[0]", "powers: [1]"),
    ("butterflies", "(a - b)", "(x[start + i] - b)", "p: 17"),
    ("decrypt", "noise -= d", "pass", "c: 2"),
    ("decrypt", "2 * noise > d", "noise >= d // 2", "c: 1"),
    ("all_ones", "recrypt(result & bit)", "result & bit", "yours: garbled"),
    (
        "all_ones",
        "recrypt(result & bit)\n    return result",
        "result & bit\n    return recrypt(result)",
        "yours: garbled before it reached recrypt",
    ),
    ("all_ones", "result & bit", "result ^ bit", "bits, decrypted: [0, 1]"),
]
SLIPS_ON_RANKS = [
    ("= comm.scatter(parts)", "= comm.scatter(parts) if comm.rank else parts[0]", "deadlock"),
    ("bases[cuts[rank] : cuts[rank + 1]]", "bases[rank :: comm.size]", "bases: [2, 3, 4, 5]"),
    ("comm.size", "3", "in powers_on_ranks: mine = comm.scatter(parts)"),
    ("* rank // comm.size", "* (rank > 0)", "rank 0 computes every power itself"),
]


@pytest.mark.parametrize(("exercise", "old", "new", "named"), SLIPS)
def test_a_slip_raises_with_its_smallest_failing_input(exercise, old, new, named):
    assert named in complaint(exercise, solution(exercise, old, new))


@pytest.mark.usefixtures("mpi", "no_process_left")
@pytest.mark.parametrize(("old", "new", "named"), SLIPS_ON_RANKS)
def test_a_slip_on_real_ranks_is_named_and_leaves_no_process(old, new, named, monkeypatch):
    if named == "deadlock":
        monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0.5)
    assert named in complaint("powers_on_ranks", solution("powers_on_ranks", old, new))


def test_every_exercise_has_slips():
    assert {slip[0] for slip in SLIPS} | {"powers_on_ranks"} == {
        *numbers.EXERCISES,
        *workers.EXERCISES,
        *transforms.EXERCISES,
    }


def test_without_mpi_the_exercise_on_ranks_is_neither_passed_nor_failed(monkeypatch):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", "no-such-launcher")
    verdict = check("powers_on_ranks", solution("powers_on_ranks"))
    assert not verdict
    assert "cannot be checked here: no MPI" in repr(verdict)


def test_right_code_in_other_styles_is_accepted():
    def all_ones(bits, recrypt):
        while len(bits) > 1:
            pairs = zip(bits[::2], bits[1::2], strict=False)
            bits = recrypt(a & b for a, b in pairs) + bits[len(bits) // 2 * 2 :]
        return bits[0]
        raise NotImplementedError

    assert check("all_ones", all_ones)
    helper = "\n\n@cuda.jit(device=True)\ndef place():\n    return cuda.grid(1)\n\n@cuda.jit\ndef"
    kernel = solution(
        "add_on_gpu", "@cuda.jit\ndef", helper, ("mine = cuda.grid(1)", "mine = place()")
    )
    assert check("add_on_gpu", kernel)


def test_kernels_in_plain_python_reach_the_race():
    names = {name: solution(name) for name in ("multiply", "montgomery_reduce")}
    notebook = lesson("1_arithmetic")
    *setting, race = (
        notebook.code_cells[0].source,
        "BITS = 16; BASE = 2**BITS",
        *(cell.source for cell in tagged(notebook, "uses-answers").values()),
    )
    steps, _, last_line = race.rpartition("\n")
    exec("\n".join([*setting, steps]), names)
    assert "mine, without @njit" in repr(eval(last_line, names))


def test_a_mistaken_call_says_what_to_pass():
    with pytest.raises(ValueError, match=r"no exercise 'sum': choose from .*add, "):
        check("sum", sum)
    with pytest.raises(TypeError, match="pass the function itself"):
        check("add", 3)
