"""Products of rows: of two batches item by item, and of entries picked from a table."""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.compact import kernel
from rsa_kernels.cpu.modulus import Moduli, Words
from rsa_kernels.cpu.residues import load_residue, multiply, store_reduced
from rsa_kernels.cpu.simd import lane_count, lanes_of
from rsa_kernels.cpu.transpose import (
    Items,
    item_in,
    lay_out_modulus,
    load_digits,
    load_modulus,
    modulus_vectors,
    pick_rows,
    row_of,
)
from rsa_kernels.cpu.unit import Workspace


def product_vectors(digits: int) -> int:
    """The workspace that multiply_rows takes."""
    return modulus_vectors(digits) + 2 * digits + 1


@kernel
def multiply_rows(
    out: Words,
    a: Words,
    table: Words,
    entries: NDArray[np.int64],
    moduli: Moduli,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """out[i] = a[i] · the product of table[entries[i]] mod n[i], in vectors `start` to `stop`.

    `a` may be of any width, and the table's rows are below n. They are taken as they stand, so
    under Montgomery each factor after the first divides the result by R.
    """
    modulus, x = lay_out_modulus(lanes_of(workspace), moduli)
    digits, lanes = moduli.digits, lane_count(x)
    picks, factor = x[digits:], x[digits + 1 :]
    for vector in range(start, stop):
        items = Items(vector * lanes, 1, len(out), 0)
        if vector == start or lanes % len(moduli.shifts):
            load_modulus(modulus, moduli, items)
        pick_rows(picks, items, len(a))
        load_residue(x, a, picks, modulus)
        for column in range(entries.shape[1]):
            for lane in range(lanes):
                picks[0, lane] = entries[row_of(item_in(items, lane), len(entries)), column]
            load_digits(factor, table, picks, 0, digits, modulus.scratch)
            multiply(x, x, factor, modulus)
        if not (moduli.montgomery and entries.shape[1]):
            multiply(x, x, modulus.leave, modulus)
        store_reduced(out, items, x, moduli, modulus)
