"""Decorators for kernels that are vectorised by hand, and so should be compiled as written.

Left alone, LLVM unrolls and vectorises each of their short loops, and then again in every caller.
That makes ten times the code, takes twice as long to compile, and runs no faster.
"""

from typing import Any, cast

from numba import types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from rsa_kernels import jit
from rsa_kernels.jit import Function


class _CompactLower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        attributes = self.builder.function.attributes
        attributes.add("optsize")
        # A call to memset costs more than a few stores. llvmlite's own `add` does not know this.
        set.add(attributes, '"no-builtins"')
        if "alwaysinline" not in attributes:
            attributes.add("noinline")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):  # type: ignore[misc]
    _name = "compact_lowering"
    lowering_class = _CompactLower


class _CompactCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


def kernel(function: Function) -> Function:
    """A function that Python calls."""
    return jit.kernel(function, pipeline_class=_CompactCompiler)


def subroutine(function: Function) -> Function:
    """A function that only kernels call."""
    return _once_for_all_literals(jit.subroutine(function, pipeline_class=_CompactCompiler))


def inlined(function: Function) -> Function:
    """A subroutine that is merged into its callers."""
    merged = jit.subroutine(function, pipeline_class=_CompactCompiler, forceinline=True)
    return _once_for_all_literals(merged)


def _once_for_all_literals(function: Function) -> Function:
    """Numba would compile f(0) and f(1) apart, beside f(n)."""
    dispatcher = cast(Any, function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(
        tuple(map(types.unliteral, args)), kws
    )
    return function
