"""An array as a simulated thread sees it: every index is checked, and every access reported."""

import sys
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_lab.experiments.teaching.gpu.words import word_type

Report = Callable[[Hashable, tuple[str, str, str], int], None]


class Memory:
    """A view of `words`, which is contiguous. `places` says which of them each index means."""

    def __init__(
        self, name: str, space: str, words: NDArray[Any], report: Report, places: Any = None
    ) -> None:
        self._name, self._space, self._words, self._report = name, space, words, report
        self._places = np.arange(words.size).reshape(words.shape) if places is None else places
        self.shape, self.ndim, self.size = self._places.shape, self._places.ndim, self._places.size
        self.dtype = word_type(words.dtype.name)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return str(self._words.flat[self._places])

    @property
    def T(self) -> "Memory":  # noqa: N802
        return self._view(self._places.T)

    def __getitem__(self, index: Any) -> Any:
        if (place := self._find(index)).ndim:
            return self._view(place)
        self._note("read", place)
        return self.dtype(self._words.flat[place])

    def __setitem__(self, index: Any, value: Any) -> None:
        places = self._find(index).flat
        values = value if isinstance(value, Memory | tuple) else [value] * len(places)
        for place, word in zip(places, values, strict=True):
            self._note("write", place)
            self._words.flat[place] = int(self.dtype(word))

    def _view(self, places: Any) -> "Memory":
        return Memory(self._name, self._space, self._words, self._report, places)

    def _find(self, index: Any) -> Any:
        try:
            return self._places[index]
        except IndexError:
            if any(isinstance(x, float) for x in (index if isinstance(index, tuple) else [index])):
                raise TypeError(f"the index {index} has a float. Divide with //, not /.") from None
            what = "this part of " * (self.shape != self._words.shape) + self._name
            raise IndexError(f"{what} has the shape {self.shape}, and no index {index}") from None

    def _note(self, verb: str, place: Any) -> None:
        caller = sys._getframe(2)
        line, what = (caller.f_code.co_name, caller.f_lineno), (self._name, self._space, verb)
        self._report(line, what, int(place) * self._words.itemsize)
