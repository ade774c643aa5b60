"""Numba's reports, cut down to the student's own line and a cause in plain words."""

import re
from collections.abc import Callable
from pathlib import PurePath
from traceback import walk_tb
from typing import Any

from numba.core.errors import NumbaError

from rsa_lab.experiments.teaching.own_code import Line, Step, bodies, is_own_function

_NUMBER, _FLOAT = r"(?:u?int\d+|bool|Literal\[int\])", r"float\d+"
CAUSES = {
    r"Variable '(\w+)' is not defined": "{0} is used before it is given a value.",
    r"name '(\w+)' is not defined": (
        "{0} is not defined. Check its spelling, and run the cell that defines or imports it."
    ),
    r"Untyped global name '(\w+)'.*class 'function'": (
        "{0} is plain Python, and compiled code can call only compiled code. Put @njit above it."
    ),
    r"Untyped global name '(\w+)'": "Numba cannot use {0}. Keep to loops, integers and arrays.",
    r"Can't unify return type": (
        "every `return` must give the same kind of value, and one here differs from another."
    ),
    r"Cannot unify (.+?) and (.+?) for '(\w+)": (
        "{2} is {0} in one place and {1} in another, and a variable must keep one type."
    ),
    r"list\(undefined\)|BoundFunction\(list|>>> \w+\(list\(|[Ll]ist.*(?:heterogen|reflect)": (
        "Numba takes only lists of one known type. Use an array, such as np.zeros(k, np.int64)."
    ),
    rf">>> [gs]etitem\({_NUMBER}": "this indexes a single number, as if it were an array.",
    rf">>> [gs]etitem\(array\([^)]*\), (?:\w*Tuple\([^)]*)?{_FLOAT}": (
        "an index is a float. `/` gives floats, and so does np.zeros(k) without np.int64: use `//`."
    ),
    r">>> [gs]etitem\(array\(\w+, (\d)d[^)]*\), \w*Tuple": "too many indices for a {0}-D array.",
    r">>> setitem\(\w*Tuple": "a tuple cannot be changed. Use an array.",
    r">>> setitem\(readonly": "a kernel can only read an array that is global. Pass it in.",
    rf">>> (?:i?(?:[lr]shift|and|or|xor)_?|invert)\(.*{_FLOAT}": (
        "a float has no bits to shift or mask. `/` gives floats, and so do np.zeros(k) without "
        "np.int64, and uint64 mixed with a signed integer."
    ),
    r">>> pow\(.*,.*,": "Numba has no pow of three arguments. Multiply and reduce in a loop.",
    r">>> mod\((?:Literal\[str|unicode)|format spec|print\(\) function": (
        "a kernel can print only plainly, as in print(i, total). Remove @njit for more."
    ),
    r">>> (zeros|ones|empty|full)\(": (
        "give np.{0} a whole length or a tuple of them, and a NumPy type such as np.int64."
    ),
    r"Unknown attribute '(\w+)' of type Module": "Numba cannot use {0} from that module.",
    r"Unknown attribute '(\w+)' of type (.+)": "in a kernel, {1} has no .{0}.",
    r"Cannot bind .* to signature '(.*?)'": "this call must give the arguments {0}.",
    r"Invalid use of getiter with parameters \((.*)\)": "a loop cannot run over {0}. Use range.",
    r"failed to unpack (.+)": "{0} cannot be split among these variables.",
    r"No type info .* as a callable": "this calls what is no function. Index with [].",
    r"yield in a closure": "Numba has no generator expressions. Write a loop.",
    r"opcode \(IMPORT_": "a kernel cannot import. Put the import above it.",
    r"opcode \(STORE_GLOBAL": "a kernel cannot change a global variable.",
    r">>> (\w+)\((.*)\)": "Numba has no {0} for ({1}).",
}
"""The first pattern that is found in a report gives its cause."""


def is_from_compiling(error: Exception) -> bool:
    """Some of the compiler's failures are Python's own exceptions."""
    names = (frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, NumbaError) or "_compile_for_args" in names


def explained(error: Exception, function: Callable[..., Any]) -> tuple[list[Line], str]:
    """The student's lines that the report is about, and its cause."""
    report = re.sub(r"\x1b\[[\d;]*m|Failed in \w+ mode pipeline.*", "", str(error)).strip()
    # The rest is about the callers, and about each candidate that Numba tried.
    head = re.split(r"\n\s*(?:File \"|During:|There are \d+ candidate)", report)[0]
    steps = [step for body in bodies(function) for step in body]
    lines = list(dict.fromkeys(_named(report, steps)))[: 2 if "unify return" in head else 1]
    if not lines and (missing := re.search(r"(?:name|attribute) '(\w+)'", head)):
        lines = [step.line for step in steps if step.instruction.argval == missing[1]][:1]
    if variable := re.search(r"Cannot unify .* for '(\w+)", head):
        stores = (step for step in steps if step.instruction.opname.startswith("STORE_FAST"))
        within = [step for step in stores if lines and step.line.function == lines[0].function]
        lines = [s.line for s in within if s.instruction.argval == variable[1]][:3] or lines
    for pattern, cause in CAUSES.items():
        if found := re.search(pattern, head):
            if "@njit above" in cause and not _is_helper(found[1], steps):
                continue
            return sorted(lines), cause.format(*map(_in_words, found.groups()))
    return lines, _in_words(head.partition("\n")[0].partition(" Raised from")[0])[:300]


def _named(report: str, steps: list[Step]) -> list[Line]:
    """Innermost first. Numba shortens paths, so only a file's name is compared."""
    own = {(PurePath(step.line.file).name, step.line.number): step.line for step in steps}
    places = re.findall(r'File "(.+)", line (\d+)|(?: at|Raised from) (.+) \((\d+)\)', report)
    keys = [(PurePath(a or c).name, int(b or d)) for a, b, c, d in places]
    return [own[key] for key in keys if key in own]


def _is_helper(name: str, steps: list[Step]) -> bool:
    return any(step.instruction.argval == name and is_own_function(step.value) for step in steps)


def _in_words(types: str) -> str:
    for pattern, words in (
        (r"array\((\w+), (\d)d, \w\)", r"a \2-D array of \1"),
        (r"Literal\[int\]\(-?\d+\)|(?<!of )\bint64", "an integer"),
        (r"(?<!of )\bfloat64", "a float"),
    ):
        types = re.sub(pattern, words, types)
    return types
