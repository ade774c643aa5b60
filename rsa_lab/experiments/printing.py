"""Keep a forgotten `print` in a function that is timed from filling a notebook."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

SILENCED = (
    "What the functions printed was silenced. It still took time, so remove it for a fair race."
)
_ROOM_FOR_WARNINGS = 2000


class _Limited:
    """A stream that passes on only its first `room` characters."""

    def __init__(self, stream: TextIO, room: float) -> None:
        self._stream, self.room = stream, room

    def write(self, text: str) -> int:
        if self.room > 0:
            self._stream.write(text)
        self.room -= len(text)
        return len(text)

    def flush(self) -> None:
        if self.room > 0:
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what is printed, and then say so. Numba's compiled `print` writes to sys.stdout too."""
    out, errors = _Limited(sys.stdout, 0), _Limited(sys.stderr, _ROOM_FOR_WARNINGS)
    try:
        with redirect_stdout(out), redirect_stderr(errors):
            yield
    finally:
        if min(out.room, errors.room) < 0:
            print(SILENCED)
        out.room = errors.room = math.inf  # A logger that was set up meanwhile keeps its stream.
