"""The floating-point mode, which a kernel in doubles sets for itself and then gives back.

Each thread has a mode of its own, which any library may have changed. The kernels are exact only
when they round to nearest, keep subnormal numbers and trap nothing.
"""

import copy
import platform
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from rsa_kernels import jit
from rsa_kernels.jit import Function


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


class Mxcsr:
    """The mode on x86-64. Its low six bits only record what has happened."""

    default, settings = ir.IntType(32)(0x1F80), ir.IntType(32)(0xFFC0)

    def read(self, builder: Any) -> Any:
        slot = cgutils.alloca_once(builder, self.default.type)
        _call(
            builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), builder.bitcast(slot, cgutils.voidptr_t)
        )
        return builder.load(slot)

    def write(self, builder: Any, mode: Any) -> None:
        slot = builder.bitcast(cgutils.alloca_once_value(builder, mode), cgutils.voidptr_t)
        _call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)


class Fpcr:
    """The mode on arm64."""

    default, settings = ir.IntType(64)(0), ir.IntType(64)(-1)

    def read(self, builder: Any) -> Any:
        return _call(builder, "llvm.aarch64.get.fpcr", self.default.type)

    def write(self, builder: Any, mode: Any) -> None:
        _call(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), mode)


REGISTER = {"x86_64": Mxcsr(), "amd64": Mxcsr(), "aarch64": Fpcr(), "arm64": Fpcr()}.get(
    platform.machine().lower()
)
"""On any other CPU the kernels take the mode as they find it, and `auto` does not use them."""


class DefaultModeLower(Lower):  # type: ignore[misc]
    """The body is a function of its own, or LLVM could move arithmetic past a change of mode."""

    def setup_function(self, fndesc: Any) -> None:
        inner = copy.copy(fndesc)
        inner.mangled_name += "_in_default_mode"
        super().setup_function(inner)
        self.function.linkage = "internal"
        self.function.attributes.add("noinline")

        outer = self.context.declare_function(self.module, fndesc)
        builder, register = ir.IRBuilder(outer.append_basic_block()), REGISTER
        if isinstance(register, Mxcsr | Fpcr):
            found = register.read(builder)
            settings = builder.and_(found, register.settings)
            with builder.if_then(builder.icmp_unsigned("!=", settings, register.default), False):
                register.write(builder, register.default)
                status = builder.call(self.function, outer.args)
                register.write(builder, found)
                builder.ret(status)
        builder.ret(builder.call(self.function, outer.args))


def compiler_with(lower: type) -> type:
    """Numba's usual compiler, but for the class that turns its IR into LLVM's."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(NativeLowering):  # type: ignore[misc]
        _name = lower.__name__
        lowering_class = lower

    class Compiler(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.passes = [
                (Lowering if step is NativeLowering else step, description)
                for step, description in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    return Compiler


_COMPILER = compiler_with(DefaultModeLower)


def float_kernel(function: Function) -> Function:
    """A kernel that runs in the default mode, and leaves its thread's mode as it was."""
    return jit.kernel(function, pipeline_class=_COMPILER)
