"""Batches that stay in lanes and in working form, so that a product costs just one product."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.machine.unit import Workspace
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.knobs import unit_of
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.method import Method
from rsa_lab.arithmetic.primitives import Knobs, Multiply, PickedProducts
from rsa_lab.arithmetic.ring import Indices
from rsa_lab.arithmetic.threads import THREAD_WAKE_SECONDS, in_pieces

if TYPE_CHECKING:
    from rsa_kernels.cpu.lanes.modulus import PackedModuli

_PRODUCTS_IN_A_SUM = 0.2


@dataclass(slots=True)
class Digits:
    """A batch as rsa_kernels.cpu.resident defines it, and the method that can read it."""

    vectors: Workspace
    items: int
    owner: "Resident"

    def __len__(self) -> int:
        return self.items


CpuBatch = Rows | Digits


class Resident(Method[HostRing[Digits]], Multiply[CpuBatch], PickedProducts[CpuBatch]):
    """The ring hands it whatever has a settled operand. Others may be rows."""

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        own = job.resident or job.primitive is PickedProducts
        return own and Lanes.can(job, backend)

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        blocks = -(-job.items // (unit_of(backend).lanes * backend.threads))
        products = blocks * (1 if job.moduli <= 1 else 4)
        return costs.call_seconds(job) + products * costs.lane_product_seconds(
            unit_of(backend), job.bits
        )

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.load_seconds("resident.moves")

    def __init__(self, ring: HostRing[Digits]) -> None:
        from rsa_kernels.cpu.lanes.modulus import modulus_vectors
        from rsa_kernels.cpu.resident import chains, moves, pairwise

        super().__init__(ring)
        self._chains, self._moves, self._pairwise = chains, moves, pairwise
        self._unit = unit_of(ring.backend)
        self._constants = ring.using(Lanes).constants
        self._digits, self._lanes = self._constants.digits, self._unit.lanes
        self._room = modulus_vectors(self._digits) + 2 * self._digits
        self._product_seconds = costs.lane_product_seconds(self._unit, ring.bits)
        self._routine, self._spaces = self._constants.routine, list[Workspace]()
        unthreaded = int(THREAD_WAKE_SECONDS / self._product_seconds) * self._lanes
        self._few_items = unthreaded if len(ring.moduli) == 1 else -1
        """On up to this many, setting a call up would cost more than its arithmetic."""

    def settle(self, batch: CpuBatch) -> Digits:
        if isinstance(batch, Digits):
            return batch
        out = self._empty(len(batch))
        self._run(self._moves.enter, len(batch), 2, out.vectors, batch.view(np.uint64))
        return out

    def rows(self, batch: Digits) -> Rows:
        out = np.empty((len(batch), self.ring.limbs), np.uint32)
        self._run(self._moves.leave, len(batch), 2, out.view(np.uint64), batch.vectors)
        return out

    def take(self, batch: Digits, indices: Indices) -> Digits:
        return self._gathered([(batch, np.arange(len(batch))[indices])])

    def concatenate(self, batches: Sequence[CpuBatch]) -> Digits:
        return self._gathered([(self.settle(each), np.arange(len(each))) for each in batches])

    def _gathered(self, parts: list[tuple[Digits, NDArray[np.int64]]]) -> Digits:
        out, offset = self._empty(sum(len(places) for _, places in parts)), 0
        for batch, places in parts:
            if len(places):
                self._moves.gather(out.vectors, offset, batch.vectors, places, self._digits)
            offset += len(places)
        return out

    def add(self, a: CpuBatch, b: CpuBatch) -> Digits:
        return self._combined(self._pairwise.ADD, _PRODUCTS_IN_A_SUM, a, b)

    def subtract(self, a: CpuBatch, b: CpuBatch) -> Digits:
        return self._combined(self._pairwise.SUBTRACT, _PRODUCTS_IN_A_SUM, a, b)

    def multiply(self, a: CpuBatch, b: CpuBatch) -> Digits:
        return self._combined(self._pairwise.SQUARE if a is b else self._pairwise.MULTIPLY, 1, a, b)

    def _combined(self, operation: int, products: float, a: CpuBatch, b: CpuBatch) -> Digits:
        if type(a) is Digits and a.items <= self._few_items:
            if type(b) is Digits and b.items == a.items:
                return self._few(self._pairwise.combine_few, operation, a, b.vectors)
            if type(b) is np.ndarray and len(b) in (1, a.items):
                return self._few(self._pairwise.combine_with_rows, operation, a, b.view(np.uint64))
        out = self._empty(len(a))
        if len(b) < len(a) and len(b) % self._lanes:  # Only whole blocks can repeat.
            b = self.ring.take(b, np.arange(min(math.lcm(len(b), self._lanes), len(a))) % len(b))
        operands = operation, self.settle(a).vectors, self.settle(b).vectors, len(a)
        self._run(self._pairwise.combine, len(a), products, out.vectors, *operands)
        return out

    def _few(self, kernel: Callable[..., None], operation: int, a: Digits, b: object) -> Digits:
        out, space = self._empty(a.items), self._loaded_space()
        kernel(out.vectors, operation, a.vectors, b, self._digits, self._routine, space)
        self._spaces.append(space)
        return out

    def _loaded_space(self) -> Workspace:
        """One that holds the modulus already. It is the caller's alone until it is put back."""
        try:
            return self._spaces.pop()
        except IndexError:
            self._moves.load_only(self._constants, space := self._unit.workspace(self._room))
            return space

    def picked_products(self, table: CpuBatch, picks: Indices, lengths: Indices) -> Digits:
        order, stops = np.argsort(lengths, kind="stable"), lengths.cumsum()
        runs = np.column_stack([stops - lengths, stops])[order]
        out, picks = self._empty(len(runs)), np.ascontiguousarray(picks, np.int64)
        operands = out.vectors, self.settle(table).vectors, picks, runs
        self._run(
            self._chains.picked_products, len(runs), len(picks) / max(len(runs), 1), *operands
        )
        return self.take(out, np.argsort(order))

    def inverses(self, batch: Digits) -> Digits:
        """Under one modulus above 1. ZeroDivisionError if some lane's chain has no inverse."""
        out, (modulus,) = self._empty(len(batch)), self.ring.moduli

        def chains(constants: "PackedModuli", start: int, stop: int, space: Workspace) -> None:
            rest = constants, start, stop, space
            total = self._empty(self._lanes)
            self._chains.invert_chains(out.vectors, batch.vectors, total.vectors, False, *rest)
            inverses = [int(gmpy2.invert(x, modulus)) for x in self.ring.to_ints(total)]
            total = self.settle(self.ring.from_ints(inverses))
            self._chains.invert_chains(out.vectors, batch.vectors, total.vectors, True, *rest)

        self._run(chains, len(batch), 3, least_seconds=0.002)
        return out

    def _empty(self, items: int) -> Digits:
        """One vector more than the blocks take is lost to alignment."""
        vectors = -(-items // self._lanes) * self._digits + 1
        return Digits(np.empty(vectors, self._unit.dtype), items, self)

    def _run(
        self,
        kernel: Callable[..., None],
        items: int,
        products: float,
        *operands: object,
        least_seconds: float = 0.0,
    ) -> None:
        """The kernel over all the blocks. A job under `least_seconds` stays on one thread."""

        def work(start: int, stop: int) -> None:
            kernel(*operands, self._constants, start, stop, self._unit.workspace(self._room))

        blocks, each = -(-items // self._lanes), products * self._product_seconds
        threads = self.ring.backend.threads if blocks * each >= least_seconds else 1
        in_pieces(work, blocks, threads=threads, seconds_each=each)
