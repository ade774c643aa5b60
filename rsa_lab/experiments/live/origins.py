"""What each of a notebook's values came from, so that none outlives its inputs unnoticed.

A *source* is something that a reader can change: a parameter, a sweep, or the code that gives a
global its value. Its *stamp* changes with it. A value's *origin* is the stamps of all the sources
behind it, and the value is stale once one of them is no longer current.

In IPython each statement that runs passes the origins of the globals that it reads to those that
it sets. So an origin survives pandas, strings and the notebook's own functions.
"""

import ast
import contextlib
import sys
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from rsa_lab.experiments.live.names import names_read, names_set, without_magic

PARAMETERS = "parameters"


class Source(NamedTuple):
    scope: str
    """PARAMETERS, a cell, or the folder of the run that timed a sweep."""
    name: str


Origin = frozenset[tuple[Source, Hashable]]


class StaleInput(ValueError):
    """A cell would mix old results with new ones. The message says what to run first."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass(eq=False)
class _CellRun:
    """One execution of a cell."""

    id: str
    text: str
    waiting: list[ast.stmt]
    """The statements that have not finished."""
    stamps: dict[str, str]
    """For each global that the cell sets, the code that does so."""
    sets_parameters: bool
    number: int | None = None
    outdated: dict[str, "_Binding"] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Binding:
    """How a global got its value."""

    origin: Origin
    late: frozenset[str] = frozenset()
    """The globals that its functions will read when they are called."""
    inputs: dict[str, "_Binding"] = field(default_factory=dict)
    cell: _CellRun | None = None
    line: int = 0


class Origins:
    """The current stamps, and with an IPython shell the origin of each of its globals."""

    def __init__(self, shell: Any = None) -> None:
        self.stamps: dict[Source, Hashable] = {}
        self.after_cell: dict[Hashable, Callable[[], None]] = {}
        self._shell = shell
        self._bindings: dict[str, _Binding] = {}
        self._cell: _CellRun | None = None
        self._cell_order: dict[str, int] = {}
        self._timed: list[tuple[int, Source]] = []
        """The sweeps of the running cell, each with the line that timed it."""
        if shell:
            # Their cell ran before we could watch, so they are known by their values.
            for name, value in shell.user_ns.items():
                if name not in shell.user_ns_hidden and name[0] != "_" and _is_literal(value):
                    self._set_parameter(name)
            shell.events.register("pre_run_cell", self._begin)
            shell.events.register("post_run_cell", self._end)

    def of(self, sources: Iterable[Source]) -> Origin:
        return frozenset((source, self.stamps[source]) for source in sources)

    def changed(self, origin: Origin) -> list[Source]:
        return sorted({source for source, stamp in origin if self.stamps.get(source) != stamp})

    def renew(self, sweep: Source) -> None:
        """The running statement has timed this sweep."""
        self.stamps[sweep] = object()
        if self._shell:
            self._timed.append((self._line(traceback.walk_stack(sys._getframe())), sweep))

    def now(self) -> Origin | None:
        """The origin of what the running statement makes, if known. Raises StaleInput."""
        if not self._cell:
            return None
        self._finish_before(self._line(traceback.walk_stack(sys._getframe())))
        if not self._cell.waiting:
            return None
        statement = self._cell.waiting[0]
        inputs = self._inputs(set.union(*names_read(statement)))
        origin = self._origin(self._cell, statement, inputs)
        if self.changed(origin):
            raise StaleInput(self._advice(inputs))
        return origin

    def _begin(self, info: Any) -> None:
        text, statements = self._shell.transform_cell(info.raw_cell), []
        with contextlib.suppress(SyntaxError, ValueError):  # IPython is about to report it.
            compile(text, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            statements = list(map(without_magic, ast.parse(text).body))
        stamps: dict[str, str] = {}
        for statement in statements:
            for name in names_set(statement):
                stamps[name] = stamps.get(name, "") + ast.dump(statement)
        # Elsewhere a parameter's name may be reused, say for a loop, without editing it.
        sets_parameters = all(
            isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr)
            and all(map(self._is_parameter, self._inputs(set.union(*names_read(statement)))))
            for statement in statements
        )
        id = f"cell {getattr(info, 'cell_id', None) or text}"
        self._cell_order.setdefault(id, len(self._cell_order))
        self._cell = _CellRun(id, text, statements, stamps, sets_parameters)

    def _end(self, result: Any) -> None:
        if not self._cell and result and result.info:  # We began to watch inside this cell.
            self._begin(result.info)
        if cell := self._cell:
            cell.number = result and result.execution_count
            if result and result.success:
                self._finish_before(sys.maxsize)
                if cell.outdated:
                    print(self._advice(cell.outdated), file=sys.stderr)
            elif result and result.error_in_exec:
                self._finish_before(
                    self._line(traceback.walk_tb(result.error_in_exec.__traceback__))
                )
        self._cell, self._timed = None, []
        for action in list(self.after_cell.values()):
            action()

    def _finish_before(self, line: int) -> None:
        """Give the globals that the cell has set so far their origins."""
        assert self._cell
        cell = self._cell
        while cell.waiting and (cell.waiting[0].end_lineno or 0) < line:
            statement = cell.waiting.pop(0)
            now, late = names_read(statement)
            called = now if isinstance(statement, ast.FunctionDef) else now | late
            inputs = self._inputs(called, not_after=cell)
            origin = self._origin(cell, statement, inputs)
            if self.changed(origin) and not cell.sets_parameters:
                cell.outdated |= inputs
            late = late.union(*(binding.late for binding in inputs.values()))
            for name in names_set(statement):
                if cell.sets_parameters and self._is_parameter(name):
                    self._set_parameter(name)
                    continue
                self.stamps[source := Source(cell.id, name)] = cell.stamps[name]
                self._bindings[name] = _Binding(
                    origin | self.of([source]), frozenset(late), inputs, cell, statement.lineno
                )

    def _inputs(self, names: set[str], not_after: _CellRun | None = None) -> dict[str, _Binding]:
        """The bindings of these globals, and of those that their functions read.

        A function that is only being passed on may name what a later cell is yet to set anew.
        """
        last = self._cell_order[not_after.id] if not_after else sys.maxsize
        found = {name: self._bindings[name] for name in names if name in self._bindings}
        waiting = [name for binding in found.values() for name in binding.late]
        while waiting:
            binding = self._bindings.get(name := waiting.pop())
            if not binding or name in found:
                continue
            if not binding.cell or self._cell_order[binding.cell.id] <= last:
                found[name] = binding
                waiting += binding.late
        return found

    def _origin(self, cell: _CellRun, statement: ast.stmt, inputs: dict[str, _Binding]) -> Origin:
        """That of the inputs, less the earlier stamps of what the statement itself makes anew."""
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        timed = {sweep for line, sweep in self._timed if line in lines}
        own = timed | {Source(cell.id, name) for name in names_set(statement)}
        inherited = (pair for binding in inputs.values() for pair in binding.origin)
        return frozenset(pair for pair in inherited if pair[0] not in own) | self.of(timed)

    def _advice(self, inputs: dict[str, _Binding]) -> str:
        """Name the stale globals, and the cells that make them and whatever stale they need."""
        lines: dict[_CellRun, int] = {}
        stale = {name: b for name, b in inputs.items() if self.changed(b.origin)}
        waiting, seen = list(stale), set(stale)
        while waiting:
            binding = self._bindings[waiting.pop()]
            if binding.cell and self.changed(binding.origin):
                lines.setdefault(binding.cell, binding.line)
                waiting += binding.inputs.keys() - seen
                seen |= binding.inputs.keys()
        cells = (
            f"\n  [{cell.number or '*'}] {cell.text.splitlines()[lines[cell] - 1].strip():.70}"
            for cell in sorted(lines, key=lambda cell: self._cell_order[cell.id])
        )
        why = describe(self.changed(frozenset().union(*(b.origin for b in stale.values()))))
        return (
            f"This cell uses stale values ({', '.join(sorted(stale))}): {why}. "
            f"Run All, or first run the cells that hold these lines:{''.join(cells)}"
        )

    def _line(self, frames: Iterator[tuple[FrameType, int]]) -> int:
        """The line that the cell itself has reached, which a magic's own code has not."""
        return next(
            (
                line
                for frame, line in frames
                if frame.f_globals is self._shell.user_ns
                and frame.f_code.co_name == "<module>"
                and not frame.f_code.co_filename.startswith(("<timed", "<magic", "<string"))
            ),
            0,
        )

    def _is_parameter(self, name: str) -> bool:
        return Source(PARAMETERS, name) in self.stamps

    def _set_parameter(self, name: str) -> None:
        self.stamps[source := Source(PARAMETERS, name)] = repr(self._shell.user_ns.get(name))
        self._bindings[name] = _Binding(self.of([source]))


def describe(changed: list[Source]) -> str:
    """The first cause in words. An edited parameter explains whatever else has changed."""
    scope, name = min(changed, key=lambda source: source.scope != PARAMETERS)
    if scope == PARAMETERS or scope.startswith("cell "):
        return f"{name} has changed"
    return f"the timings of {name} have been replaced"


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_literal, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    if isinstance(value, int):
        return value.bit_length() < 10_000  # Python refuses to print much longer ones.
    return value is None or isinstance(value, float | str | range)
