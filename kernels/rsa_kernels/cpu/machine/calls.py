"""Functions that are compiled once, on their own, and that kernels call by address.

Numba would compile a subroutine again inside each kernel that calls it, whether or not a job needs
it. Such a *routine* takes four Lanes and an integer, and returns nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types

from rsa_kernels.cpu.machine.simd import Lanes, LanesType, intrinsic
from rsa_kernels.cpu.machine.unit import Unit
from rsa_kernels.loading import sheltered


@cache
@sheltered
def address_of(routine: Any, unit: Unit, constant: int | None = None) -> int:
    """Compile or load a `compact_routine`, for that value of its integer if one is given.

    The address means nothing to another process.
    """
    signature = (*[LanesType(unit)] * 4, types.literal(constant) if constant else types.int64)
    routine.compile(signature)
    compiled = routine.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def _call_routine(_: Any, address: Any, a: Any, b: Any, c: Any, d: Any, integer: Any) -> Any:
    kinds = a, b, c, d, types.int64

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        convention = context.call_conv
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        routine = builder.inttoptr(args[0], pointer)
        convention.call_function(builder, routine, types.none, kinds, args[1:])

    return types.none(types.int64, *kinds), build


call_routine: Callable[[int, Lanes, Lanes, Lanes, Lanes, int], None] = _call_routine


@intrinsic
def same_place(_: Any, a: Any, b: Any) -> Any:
    return types.boolean(a, b), lambda _, builder, __, args: builder.icmp_unsigned("==", *args)
