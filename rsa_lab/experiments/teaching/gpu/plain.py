"""A kernel as plain Python, among plain versions of the functions and types that it names."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rsa_lab.experiments.teaching.gpu.words import quotient_and_rest, same_integer, word_type

MARK = "__simulated__"
"""Among the globals of each function that is made here."""
_NEW_ARRAYS = "arange", "array", "copy", "empty", "full", "ones", "zeros"


class _Module:
    def __init__(self, module: ModuleType, translate: Callable[[Any], Any]) -> None:
        self.__module, self.__translate = module, translate

    def __getattr__(self, name: str) -> Any:
        if self.__module is np and name.removesuffix("_like") in _NEW_ARRAYS:
            raise TypeError(f"a kernel cannot call np.{name}. Use cuda.local.array(size, type).")
        return self.__translate(getattr(self.__module, name))


def as_plain_python(kernel: Callable[..., Any], cuda: object) -> Callable[..., Any]:
    """`cuda` takes the place of `numba.cuda`. The student's own globals are left as they are."""
    home = getattr(kernel, "py_func", kernel).__globals__
    made: dict[FunctionType, FunctionType] = {}

    def function(source: FunctionType) -> FunctionType:
        if source not in made:
            names: dict[str, Any] = {MARK: True, "int": same_integer, "divmod": quotient_and_rest}
            code, given = source.__code__, source.__globals__
            made[source] = FunctionType(code, names, None, source.__defaults__, source.__closure__)
            names |= given | {name: translate(given[name]) for name in _named(code) & given.keys()}
        return made[source]

    def translate(value: Any) -> Any:
        if isinstance(value, ModuleType):
            return cuda if value.__name__ == "numba.cuda" else _Module(value, translate)
        if hasattr(value, "py_func") or getattr(value, "__globals__", None) is home:
            return function(getattr(value, "py_func", value))
        if isinstance(value, np.integer):
            return word_type(value.dtype.name)(value)
        if isinstance(value, type) and issubclass(value, np.integer):
            return word_type(np.dtype(value).name)
        return word_type(value.name) if type(value).__name__ == "Integer" else value

    return function(getattr(kernel, "py_func", kernel))  # type: ignore[arg-type]


def _named(code: Any) -> set[str]:
    inner = (constant for constant in code.co_consts if hasattr(constant, "co_names"))
    return {*code.co_names}.union(*map(_named, inner))
