"""Answers to the exercises, right and wrong, all made from the real solutions.

They run as plain Python, to save compiling them. test_notebooks.py compiles the solutions.
"""

import ast
import linecache
import random
import re
import signal
from functools import cache

import pytest

from rsa_lab.experiments.teaching import check
from rsa_lab.experiments.teaching.checking import WrongAnswer
from tests.experiments.teaching.lessons import LESSONS, solutions, tagged

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Pow: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.FloorDiv: ast.Mod,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
ENDLESS_SECONDS = 10


@cache
def _cells(exercise):
    """The code that stands before the exercise in its solutions, and its own."""
    (notebook,) = (s for s in map(solutions, LESSONS) if exercise in tagged(s, "exercise"))
    at = [cell.id for cell in notebook.code_cells].index(exercise)
    *before, own = (
        re.sub(r"(?m)^(@njit|check\().*", "", cell.source) for cell in notebook.code_cells[: at + 1]
    )
    return "\n".join(before), own


def answer(exercise, source):
    """The function that `source` defines, among the names that the lesson gives it."""
    names = {"__name__": "__main__"}
    for cell in (_cells(exercise)[0], source):
        file = f"<cell {hash(cell)}>"  # As IPython does, so that a complaint can quote a line.
        linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
        exec(compile(cell, file, "exec"), names)
    return names[exercise]


def solution(exercise, old="", new="", more=("", "")):
    source = _cells(exercise)[1]
    assert old in source
    return answer(exercise, source.replace(old, new).replace(*more))


def complaint(exercise, function):
    with pytest.raises(WrongAnswer) as raised:
        check(exercise, function)
    return str(raised.value)


def mutants(exercise):
    """The solution with one operator, constant or statement changed, by the line that differs."""
    source = ast.unparse(ast.parse(_cells(exercise)[1]))
    for at in range(len(list(ast.walk(ast.parse(source))))):
        tree = ast.parse(source)
        match node := list(ast.walk(tree))[at]:
            case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
                node.op = SWAPS[type(op)]()
            case ast.Compare(ops=[op, *_]) if type(op) in SWAPS:
                node.ops[0] = SWAPS[type(op)]()
            case ast.Constant(int(value)) if not isinstance(value, bool):
                node.value += 1
            case ast.Assign() | ast.Expr(ast.Call()):
                node.__class__ = ast.Pass
            case _:
                continue
        mutant = ast.unparse(tree)
        pairs = zip(source.splitlines(), mutant.splitlines(), strict=True)
        old, new = next((a.strip(), b.strip()) for a, b in pairs if a != b)
        yield f"without {old}" if new == "pass" else new, mutant


def survivors(exercise, harmless=(), most=24):
    """Of a seeded sample of mutants, those that pass. `harmless` names the ones that are right."""

    def give_up(*_):
        raise TimeoutError("an endless loop")

    found = list(mutants(exercise))
    assert set(harmless) <= dict(found).keys()
    wrong, passed = [pair for pair in found if pair[0] not in harmless], []
    before = signal.signal(signal.SIGVTALRM, give_up)
    try:
        for change, source in random.Random(exercise).sample(wrong, min(most, len(wrong))):
            signal.setitimer(signal.ITIMER_VIRTUAL, ENDLESS_SECONDS)
            try:
                check(exercise, answer(exercise, source))
                passed.append(change)
            except WrongAnswer:
                pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    return passed
