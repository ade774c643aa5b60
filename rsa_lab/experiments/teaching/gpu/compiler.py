"""What the CUDA compiler says of a student's function. It needs no card."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from rsa_kernels.cuda.build import Capability

T4 = (7, 5)


def can_compile() -> bool:
    """False without one of the CUDA extras, and under NUMBA_ENABLE_CUDASIM=1."""
    from numba.cuda.cudadrv import nvvm

    return find_spec("numba_cuda") is not None and bool(nvvm.is_available())


def floats(function: Callable[..., Any], *arguments: Any) -> list[str]:
    """The variables that are floats on a card, in the function and in those that it calls."""
    from numba import cuda

    def search(compiled: Any) -> Iterator[str]:
        notes = compiled.type_annotation
        own = notes.func_id.func.__code__.co_varnames
        for name, kind in notes.typemap.items():
            if str(kind) == "float64" and (variable := name.partition(".")[0]) in own:
                yield f"{variable} in {compiled.fndesc.qualname}"
        for call, signature in notes.calltypes.items():
            callee = notes.typemap[call.func.name] if getattr(call, "op", "") == "call" else None
            if hasattr(callee, "dispatcher") and signature.args in callee.dispatcher.overloads:  # type: ignore[union-attr]
                yield from search(callee.dispatcher.overloads[signature.args])  # type: ignore[union-attr]

    fresh = cuda.jit(device=True)(getattr(function, "py_func", function))
    with _as_if_on(T4):
        return list(dict.fromkeys(search(fresh.compile_device(_types(arguments)))))


def resources(kernel: Any, *arguments: Any, capability: Capability = T4) -> dict[str, int]:
    """What each thread needs, once the kernel is machine code for that kind of card."""
    from cuda.bindings import nvjitlink

    code = bytes(compiled(kernel, arguments, capability, "ltoir"))
    options = ["-lto", "-verbose", "-no-cache", "-arch=sm_{}{}".format(*capability)]
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, code, len(code), "kernel")
        nvjitlink.complete(linker)
        log = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_info_log(linker, log)
    finally:
        nvjitlink.destroy(linker)
    stack, registers = re.findall(rb"(?s)(\d+) bytes stack frame.*?Used (\d+) registers", log)[0]
    return {"registers": int(registers), "bytes of local memory": int(stack)}


def compiled(kernel: Any, arguments: tuple[Any, ...], capability: Capability, output: str) -> Any:
    """The kernel as "ptx" or "ltoir", for arguments of the same types as these."""
    from numba import cuda

    options = {"device": False, "abi": "numba", "cc": capability, "output": output}
    with _as_if_on(capability):
        return cuda.compile(getattr(kernel, "py_func", kernel), _types(arguments), **options)[0]


def _types(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    from numba import typeof

    return tuple(map(typeof, arguments))


def _as_if_on(capability: Capability) -> AbstractContextManager[Any]:
    """numba-cuda asks the current card what to compile device functions for."""
    card = SimpleNamespace(compute_capability=capability)
    return patch("numba.cuda.dispatcher.get_current_device", lambda: card)
