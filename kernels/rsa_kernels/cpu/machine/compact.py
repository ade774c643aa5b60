"""Decorators for kernels that are vectorised by hand, and so should be compiled as written.

Left alone, LLVM unrolls and vectorises each of their short loops, and then again in every caller.
That makes ten times the code, takes twice as long to compile, and runs no faster.
"""

from typing import Any, cast

from numba import types
from numba.core.lowering import Lower

from rsa_kernels import jit
from rsa_kernels.cpu.machine.mode import DefaultModeLower, compiler_with
from rsa_kernels.jit import Function


class _CompactLower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        attributes = self.builder.function.attributes
        attributes.add("optsize")
        # A call to memset costs more than a few stores. llvmlite's own `add` does not know this.
        set.add(attributes, '"no-builtins"')
        if "alwaysinline" not in attributes:
            # Otherwise a spilled vector may straddle two pages, by the luck of the caller's stack,
            # and a whole kernel runs up to 1.6 times as long in that process.
            attributes.alignstack = 64
            attributes.add("noinline")


class _CompactKernelLower(_CompactLower, DefaultModeLower):
    pass


_COMPILER, _KERNEL_COMPILER = compiler_with(_CompactLower), compiler_with(_CompactKernelLower)


def compact_kernel(function: Function) -> Function:
    """A function that Python calls. Like a `float_kernel`, it sets the floating-point mode."""
    return jit.kernel(function, pipeline_class=_KERNEL_COMPILER)


def compact_routine(function: Function) -> Function:
    """A function that kernels call by its address; see calls.py. It is cached as they are."""
    return jit.kernel(function, pipeline_class=_COMPILER, no_cpython_wrapper=True)


def compact_subroutine(function: Function) -> Function:
    """A function that only kernels call. Numba would otherwise let it inherit `forceinline`."""
    apart = jit.subroutine(function, pipeline_class=_COMPILER, forceinline=False)
    return _once_for_all_literals(apart)


def compact_inlined(function: Function) -> Function:
    """A subroutine that is merged into its callers."""
    merged = jit.subroutine(function, pipeline_class=_COMPILER, forceinline=True)
    return _once_for_all_literals(merged)


def _once_for_all_literals(function: Function) -> Function:
    """Numba would compile f(0) and f(1) apart, beside f(n)."""
    dispatcher = cast(Any, function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(
        tuple(map(types.unliteral, args)), kws
    )
    return function
