"""Into the working form, out of it, and from one place in a batch to another."""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.lanes.modulus import LaneModulus, PackedModuli, Words, lay_out_modulus
from rsa_kernels.cpu.lanes.residues import load_residue, multiply, store_reduced
from rsa_kernels.cpu.lanes.transpose import Items, load_modulus, pick_rows
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_kernel
from rsa_kernels.cpu.machine.simd import Lanes, lane_count, lanes_of
from rsa_kernels.cpu.machine.unit import Workspace

Places = NDArray[np.int64]


@compact_inlined
def turn_to(
    block: int, first: int, count: int, modulus: LaneModulus, moduli: PackedModuli
) -> Items:
    """The items of a block, with their moduli loaded, unless the block before had the same."""
    lanes = lane_count(modulus.n)
    items = Items(block * lanes, 1, count, 0)
    if block == first or lanes % len(moduli.shifts):
        load_modulus(modulus, moduli, items)
    return items


@compact_inlined
def copy_item(out: Lanes, lane: int, batch: Lanes, item: int, digits: int) -> None:
    """One lane of the block `out` = an item of a batch."""
    block, its_lane = batch[item // lane_count(out) * digits :], item % lane_count(out)
    for i in range(digits):
        out[i, lane] = block[i, its_lane]


@compact_kernel
def load_only(moduli: PackedModuli, workspace: Workspace) -> None:
    """Put the one modulus at the start of a workspace, for calls to come."""
    turn_to(0, 0, 1, lay_out_modulus(lanes_of(workspace), moduli)[0], moduli)


@compact_kernel
def enter(
    out: Workspace, rows: Words, moduli: PackedModuli, start: int, stop: int, workspace: Workspace
) -> None:
    """out = the working form of the rows."""
    modulus, picks = lay_out_modulus(lanes_of(workspace), moduli)
    for block in range(start, stop):
        pick_rows(picks, turn_to(block, start, len(rows), modulus, moduli), len(rows))
        load_residue(lanes_of(out)[block * moduli.digits :], rows, picks, modulus)


@compact_kernel
def leave(
    out: Words, batch: Workspace, moduli: PackedModuli, start: int, stop: int, workspace: Workspace
) -> None:
    """out = the batch as fully reduced rows."""
    modulus, x = lay_out_modulus(lanes_of(workspace), moduli)
    for block in range(start, stop):
        items = turn_to(block, start, len(out), modulus, moduli)
        multiply(x, lanes_of(batch)[block * moduli.digits :], modulus.leave, modulus)
        store_reduced(out, items, x, moduli, modulus)


@compact_kernel
def gather(out: Workspace, offset: int, batch: Workspace, places: Places, digits: int) -> None:
    """out[offset + i] = batch[places[i]]. The last of them also fills the rest of its block."""
    target, source = lanes_of(out), lanes_of(batch)
    lanes = lane_count(target)
    for item in range(offset, -(-(offset + len(places)) // lanes) * lanes):
        place = places[min(item - offset, len(places) - 1)]
        copy_item(target[item // lanes * digits :], item % lanes, source, place, digits)
