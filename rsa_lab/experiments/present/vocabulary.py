"""Labels that mean one thing, and have one colour, in every paper."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    style: int
    """Which colour and marker."""
    meaning: str


VOCABULARY = (
    Term("sequential", 3, "The paper's method in textbook kernels, on one thread."),
    Term("threaded", 5, "The paper's method in textbook kernels, on a thread for each core."),
    Term("GPU", 1, "The paper's method on the graphics card."),
    Term("tuned CPU", 0, "rsa-lab's fastest CPU kernels, on one thread."),
    Term("tuned threaded", 7, "rsa-lab's fastest CPU kernels, on a thread for each core."),
    Term("tuned GPU", 6, "rsa-lab's fastest kernels on the graphics card."),
    Term("GMP", 2, "The GNU Multiple Precision library, called through gmpy2."),
    Term("OpenSSL", 4, "The OpenSSL library, called through the cryptography package."),
)
_TERMS = {term.name.lower(): term for term in VOCABULARY}
_BACK_ENDS = {"cpu": 0, "multithread": 0, "cuda": 6, "gmpy2": 2, "textbook": 5}
_CAPITALS = {
    w.lower(): w for w in ("AES", "CPU", "CRT", "GMP", "GPU", "KB", "MB", "MPI", "OpenSSL")
}
_UNITS = {"s": "s", "ms": "ms", "us": "µs", "ns": "ns"}


def spelled(label: str) -> str:
    """A line's label for readers: `tuned_cpu` is "tuned CPU"."""
    term = _term(label)
    return term.name if term else " ".join(_words(label))


def heading(name: str) -> str:
    """A column's name for readers: `tuned_cpu_ms` is "tuned CPU (ms)"."""
    *words, last = _words(name)
    unit = words and last in _UNITS and words[-1] != "per"
    return " ".join([*words, f"({_UNITS[last]})" if unit else last])


def paper_number(name: str) -> str:
    """What the paper calls the table or figure of that name: "Fig. 3" for "fig3". Else ""."""
    match = re.fullmatch(r"(table|fig)(\d+)", name)
    return f"{'Table' if match[1] == 'table' else 'Fig.'} {match[2]}" if match else ""


def plain(name: str) -> str:
    """A name for a file, a label or an anchor, where nothing is escaped: signs become codes."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda sign: f"-{ord(sign[0]):x}", name)


def fixed_style(label: str) -> int | None:
    term = _term(label)
    return term.style if term else _BACK_ENDS.get(label.lower())


def _words(name: str) -> list[str]:
    return [_CAPITALS.get(word, word) for word in name.split("_")]


def _term(label: str) -> Term | None:
    return _TERMS.get(label.lower().replace("_", " "))
