"""A modulus in each lane, with its constants and its scratch space."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from rsa_kernels.cpu.machine.compact import compact_inlined
from rsa_kernels.cpu.machine.simd import Lanes
from rsa_kernels.cpu.machine.unit import LEAST_KARATSUBA, MOST_LONG_FOLDS, MOST_TABLE_DIGITS
from rsa_kernels.jit import Function

Words = NDArray[np.uint64]
"""Numbers as rows of 64-bit words, least significant first."""

CONSTANTS = 6
"""How many numbers describe every modulus: the first fields of LaneModulus, in that order."""


class PackedModuli(NamedTuple):
    """What a kernel is told of a ring. Item i of a batch has modulus i mod their number."""

    constants: Words
    """For each modulus CONSTANTS rows, and then one for each of its long addends."""
    shifts: NDArray[np.int64]
    """For each modulus, Barrett's s; 0 for Montgomery."""
    digits: int
    montgomery: bool
    routine: int
    """The address of its modular product, from routines.routine_for."""

    def __reduce__(self) -> NoReturn:
        raise TypeError("these constants hold an address; copy their ring instead")


class LaneModulus(NamedTuple):
    """The moduli of one vector of items. With h = Unit.fold_block and R = β^L:

    ==========  ===============  =============================
    field       Montgomery       Barrett, with N = n·2^s
    ==========  ===============  =============================
    n           n                N, which has L·w - 4 bits
    reciprocal  -1/n mod β^h     floor(R² / N): L + 1 digits
    addend      β^-h mod n       R - N
    enter       R² mod n         1
    radix       R²/β mod n       R/β
    leave       1                2^s
    ==========  ===============  =============================

    A reduced product with `enter` takes a number to its working form, one with `radix` multiplies
    it by R/β, and one with `leave` gives back the number, times 2^s.
    """

    n: Lanes
    reciprocal: Lanes
    addend: Lanes
    enter: Lanes
    radix: Lanes
    leave: Lanes
    long_addends: Lanes
    """β^-B mod n for each length B in Unit.long_folds."""
    n_pairs: Lanes
    reciprocal_pairs: Lanes
    addend_pairs: Lanes
    """What pairs.pair_up makes of the first three."""
    piece: Lanes
    """What residues.load_residue last loaded, before it took its working form. It is below R."""
    columns: Lanes
    """The product that is being reduced."""
    scratch: Lanes
    """4L + 32 vectors that any operation may overwrite."""
    uses: Lanes
    """One vector. Its first lane counts these moduli's products, where something is made lazily."""
    trees: Lanes
    """Scratch for the trees of two factors (karatsuba.py). A shorter modulus's table (table.py)."""
    long_trees: Lanes
    """The trees of the long addends' pieces. With a table: columns, zero between products."""
    digits: int
    routine: int


_SPARE_DIGITS = 1 << MOST_LONG_FOLDS
"""The pieces of a long addend may reach this far past its L digits, where it is zero."""
_PAIRS = CONSTANTS + MOST_LONG_FOLDS
_TREES = _PAIRS + 14
_on_both_sides: Callable[[Function], Function] = register_jitable(forceinline=True)
"""For what both Python and kernels call."""


@_on_both_sides
def room_for(digits: int) -> int:
    """The vectors from one constant to the next."""
    return digits + _SPARE_DIGITS


@_on_both_sides
def room_for_trees(digits: int) -> int:
    """The vectors of `trees`, and of `long_trees`. Each halving makes a tree 1.5 times as large."""
    if digits <= MOST_TABLE_DIGITS:
        return (digits + 1) * (digits + 1) + digits
    return 6 * digits if digits < LEAST_KARATSUBA else 24 * digits


@_on_both_sides
def modulus_vectors(digits: int) -> int:
    """The workspace that lay_out_modulus takes."""
    return _TREES * room_for(digits) + 2 * room_for_trees(digits)


@compact_inlined
def modulus_at(space: Lanes, digits: int, routine: int) -> LaneModulus:
    size = room_for(digits)
    return LaneModulus(
        n=space,
        reciprocal=space[size:],
        addend=space[2 * size :],
        enter=space[3 * size :],
        radix=space[4 * size :],
        leave=space[5 * size :],
        long_addends=space[CONSTANTS * size :],
        n_pairs=space[_PAIRS * size :],
        reciprocal_pairs=space[(_PAIRS + 2) * size :],
        addend_pairs=space[(_PAIRS + 4) * size :],
        piece=space[(_PAIRS + 6) * size :],
        columns=space[(_PAIRS + 7) * size :],
        scratch=space[(_PAIRS + 9) * size :],
        uses=space[(_PAIRS + 13) * size :],
        trees=space[_TREES * size :],
        long_trees=space[_TREES * size + room_for_trees(digits) :],
        digits=digits,
        routine=routine,
    )


@compact_inlined
def lay_out_modulus(space: Lanes, moduli: PackedModuli) -> tuple[LaneModulus, Lanes]:
    """A LaneModulus at the start of a workspace, not yet loaded, and the space that is left."""
    rest = space[modulus_vectors(moduli.digits) :]
    return modulus_at(space, moduli.digits, moduli.routine), rest
