"""The GPU lesson where there is a CUDA compiler, and its cells for a card.

The stand-in driver knows only our own calls. So on the emulator, what the lesson asks of Numba's
driver is done here: its kernels are compiled as Numba would, and their PTX runs on host arrays.
"""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest

import rsa_lab
from rsa_lab.experiments.teaching import controls
from rsa_lab.experiments.teaching.exercises import cards
from rsa_lab.experiments.teaching.gpu.compiler import compiled, floats, resources
from tests.arithmetic.cuda.emulator import ON_A_CARD, skip_or_fail, what_is_missing
from tests.arithmetic.cuda.emulator.ptx import Program
from tests.experiments.teaching.answers import complaint, solution
from tests.experiments.teaching.lessons import lesson, solutions, tagged
from tests.experiments.teaching.test_lesson_gpu import STYLES, in_style

T4, H100 = (7, 5), (9, 0)
ROWS, N = np.zeros((2, 2), np.uint32), np.zeros(2, np.uint32)
ARGUMENTS = ROWS, ROWS, ROWS, N, 1
KERNELS = "product_by_rows", "product_by_columns", "product_by_groups"


@pytest.fixture(autouse=True)
def compiler():
    if reason := what_is_missing():
        skip_or_fail(reason)


@cache
def solved(name):
    return solution(name)


@pytest.mark.parametrize("capability", [T4, H100])
@pytest.mark.parametrize("name", KERNELS)
def test_a_solution_compiles_and_only_groups_keep_to_registers(name, capability):
    needs = resources(solved(name), *ARGUMENTS, capability=capability)
    assert 16 <= needs["registers"] <= 128
    assert (needs["bytes of local memory"] == 0) == (name == "product_by_groups")


def test_a_carry_that_would_be_a_float_is_named_even_in_a_helper():
    old, new = "c = d = 0", "c = d = 0\n        c = uint64(c) if i else c"
    helper = solution("thread_product", old, new)
    assert "floats: c in thread_product" in complaint("thread_product", helper)
    kernel = solution("product_by_rows")
    kernel.py_func.__globals__["thread_product"] = helper
    assert "floats: c in thread_product" in complaint("product_by_rows", kernel)


def test_python_that_no_card_can_run_is_refused():
    listed = solution("thread_product", "cuda.local.array(33, uint32)", "[uint32(0)] * 33")
    assert "Numba cannot compile" in complaint("thread_product", listed)
    sized = solution("thread_product", "array(33,", "array(k + 1,")
    assert "whose size the compiler cannot know" in complaint("thread_product", sized)


@pytest.mark.parametrize("exercise", cards.EXERCISES)
def test_the_compiler_accepts_right_code_in_other_styles(exercise):
    arguments = {"multiply_add": (*N, 0, 0), "thread_product": (N, N, N, N, 1)}
    function = in_style(exercise, STYLES[exercise][0])
    assert floats(function, *arguments.get(exercise, ARGUMENTS)) == []


class OnCard(np.ndarray):
    def copy_to_host(self):
        return np.array(self)


class Emulated:
    """Stands for a kernel under `@cuda.jit`."""

    def __init__(self, kernel):
        self.program = Program(compiled(kernel, ARGUMENTS, T4, "ptx"))

    def __getitem__(self, grid):
        return partial(self.launch, *grid)

    def launch(self, blocks, threads, *arguments):
        *arrays, n_prime = arguments
        assert all(isinstance(array, OnCard) and array.flags.c_contiguous for array in arrays)
        assert [array.dtype for array in arrays] == [np.uint32] * 4
        words = [(0, 0, x.size, 4, x.ctypes.data, *x.shape, *x.strides) for x in arrays]
        ranges = [(x.ctypes.data, x.ctypes.data + x.nbytes) for x in arrays]
        self.program.run(blocks, threads, [*sum(words, ()), n_prime], ranges)


@pytest.mark.usefixtures("gpu")
def test_with_a_card_all_three_kernels_race_ours(monkeypatch, capsys):
    races = []

    def compare(functions, *, compare=rsa_lab.compare, **options):
        if not ON_A_CARD:
            base, modulus = 3**600, 2 ** options["bits"] - 105
            for powmod in functions.values():
                assert powmod([base] * 5, 5, modulus) == [pow(base, 5, modulus)] * 5
            options |= {"bits": 64, "batch": 130}
        races.append(compare(functions, **options))

    monkeypatch.setattr(rsa_lab, "compare", compare)
    monkeypatch.setattr(controls, "display", lambda _: None)
    monkeypatch.setattr("rsa_lab.experiments.teaching.gpu.can_compile", lambda: False)  # As above.
    notebook, names = lesson("5_gpu"), {"__name__": "__main__"}
    cells = tagged(solutions("5_gpu"), "exercise")
    *before, race = (cells.get(cell.id, cell).source for cell in notebook.code_cells)
    for source in before:
        exec(source, names)
        names["check"] = lambda *_: True  # test_notebooks.py does the checks.
    if not ON_A_CARD:
        names["finished"] = {
            name: (Emulated(kernel), *rest) for name, (kernel, *rest) in names["finished"].items()
        }
        names["cuda"] = SimpleNamespace(to_device=lambda array: array.copy("K").view(OnCard))
    exec(race, names)

    assert "Your card is" in capsys.readouterr().out
    (table,) = (comparison.table for comparison in races)
    assert list(table.index.get_level_values(-1)) == ["rows", "columns", "groups", "cuda"]
    assert table.seconds.notna().iloc[-1] == ON_A_CARD
