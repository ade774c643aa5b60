"""A warp's table of powers, in global memory. Lanes are interleaved, so that accesses coalesce."""

from typing import NamedTuple

from rsa_kernels.cuda.intrinsics import Word, WordPointer, device
from rsa_kernels.cuda.rns.intrinsics import advance, each
from rsa_kernels.cuda.rns.plan import WARP
from rsa_kernels.cuda.rns.product import Number, Slot


class PowerTable(NamedTuple):
    words: WordPointer
    """This lane's first. They are ordered by entry, base, slot, row and lane."""
    slots: tuple[int, ...]
    rows: tuple[int, ...]


@device
def _place(row: int, entry: Word, slot: int, table: PowerTable) -> WordPointer:
    return advance(
        table.words, ((entry * 2 * len(table.slots) + slot) * len(table.rows) + row) * WARP
    )


@device
def _store_word(row: int, word: Word, slot: int, entry: int, table: PowerTable) -> None:
    _place(row, entry, slot, table)[0] = word


@device
def store_slot(slot: int, words: Slot, entry: int, table: PowerTable) -> None:
    """The second base's slots are numbered after the first's."""
    each(_store_word, (table.rows, words), slot, entry, table)


@device
def _store_both(slot: int, first: Slot, second: Slot, entry: int, table: PowerTable) -> None:
    store_slot(slot, first, entry, table)
    store_slot(slot + len(table.slots), second, entry, table)


@device
def store(table: PowerTable, entry: int, x: Number) -> None:
    each(_store_both, (table.slots, x.first, x.second), entry, table)


@device
def _load_word(start: WordPointer, offset: int) -> Word:
    return start[offset]


@device
def _load_slot(slot: int, starts: tuple[WordPointer, ...]) -> Slot:
    return each(_load_word, (starts,), slot * len(starts) * WARP)


@device
def load(table: PowerTable, entries: Slot) -> Number:
    """Each row has an exponent of its own, and so takes an entry of its own."""
    first = each(_place, (table.rows, entries), 0, table)
    second = each(_place, (table.rows, entries), len(table.slots), table)
    return Number(each(_load_slot, (table.slots,), first), each(_load_slot, (table.slots,), second))
