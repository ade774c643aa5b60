"""Where the values of `Residues` lie, and when "auto" moves them."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from rsa_lab.arithmetic.choice import FAILURES, as_chosen, on_backend, rest_or_raise
from rsa_lab.arithmetic.elements import moved
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Multiply, Primitive
from rsa_lab.arithmetic.ring import Backend, Batch, Choice, Ring

T = TypeVar("T")
Stored: TypeAlias = tuple[Ring, Batch]
Step: TypeAlias = Callable[[Ring, Batch], T]
_Fill: TypeAlias = Callable[[Ring], Batch]

_HABIT = 8
"""After this many steps a small array is likely to take enough more to repay a move."""


class Storage:
    """Where an array's values lie, and in which form. That may change, but the values never do."""

    __slots__ = ("at", "auto", "is_settled", "steps")

    def __init__(self, at: Stored, auto: bool, is_settled: bool = False) -> None:
        self.at, self.auto = at, auto
        self.is_settled = is_settled
        """Whether `settled` has nothing more to do. It only saves time: a ring takes any form."""
        self.steps = 0
        """About how many sums and products of two arrays have used these values, or led to them."""

    @classmethod
    def filled(
        cls, moduli: list[int], count: int, backend: str | Backend, threads: int | None, fill: _Fill
    ) -> "Storage":
        job = Job(Multiply, max(moduli).bit_length(), count, moduli=len(moduli), resident=True)
        at = on_backend(backend, threads, job, lambda on: (ring := on.ring(moduli), fill(ring)))
        return cls(at, backend == "auto")

    def run(self, step: Step[T], *, settled: bool = False) -> T:
        """step(ring, batch). Under "auto", a back end that fails is left for the next best."""
        while True:
            try:
                ring, batch = self.settled() if settled else self.at
                return step(ring, batch)
            except FAILURES as error:
                if not self.auto:
                    raise
                rest_or_raise(self.at[0].backend, error)
            self.move_for(Multiply)

    def settled(self, beside: Ring | None = None) -> Stored:
        """In the form for sums and products.

        Under "auto", values on GMP ask whether to stay, unless their partner has stayed `beside`
        them. If it has gone, they are as ready to go.
        """
        if self._may_move() and self.at[0] is not beside:
            self.steps = max(self.steps, _HABIT * (beside is not None))
            self.move_for(Multiply)
        ring, batch = self.at
        self.at = at = ring, ring.settle(batch)
        self.is_settled = not self._may_move()
        return at

    def _may_move(self) -> bool:
        return self.auto and self.at[0].backend.name == "gmp"

    def move_for(self, primitive: type[Primitive], exponent_bits: int = 0) -> None:
        """Go to the back end that `auto` chooses for doing that to every item."""
        ring, batch = self.at
        sizes = ring.bits, len(batch), exponent_bits, len(ring.moduli)
        job = Job(primitive, *sizes, resident=True, recurs=self.steps >= _HABIT)

        def go(chosen: Choice) -> None:
            if chosen.backend.name != ring.backend.name:
                self.at = (new := chosen.backend.ring(ring.moduli)), moved(new, ring, batch)
                self.is_settled = False

        as_chosen("auto", ring.backend.threads, job, go)
