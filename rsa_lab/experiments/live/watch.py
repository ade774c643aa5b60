"""Hooks around each of a notebook's cells, and the line that tells a reader what is stale."""

import re
import secrets
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from rsa_lab.experiments.live.findings import show
from rsa_lab.experiments.measure.ledger import Cell

_ASSIGNED = re.compile(r"^(\w+) *(?::[^=\n]+)?[-+*/]?=(?!=)", re.MULTILINE)
_ONLY_LOOKS = re.compile(r"(print|display|float)\(.*\)|.*\.(frame|series|measured)(\.plot.*)?")


class Watch:
    """After a cell, each listener hears what it assigned and whether it only showed something."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._shown = shell, ""
        self.listeners: dict[object, Callable[[set[str], bool], str]] = {}
        self._before_cell()
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def cell(self) -> Cell:
        """The one that is running."""
        names = [*self._shell.user_ns.items()]
        return Cell(self._cell, {name for name, x in names if id(x) != self._ids.get(name)})

    def _before_cell(self, _: object = None) -> None:
        self._cell = secrets.token_hex(4)
        self._ids = {name: id(value) for name, value in [*self._shell.user_ns.items()]}

    def _after_cell(self, result: Any) -> None:
        assigned = {*_ASSIGNED.findall(text := result.info.raw_cell if result else "")}
        looked = bool(_ONLY_LOOKS.fullmatch(text.strip())) and not re.match("[^(]*=", text)
        try:
            notices = [listener(assigned, looked) for listener in [*self.listeners.values()]]
        except (OSError, KeyboardInterrupt) as error:  # The next cell's turn finishes the work.
            print(f"rsa-lab could not mark what is stale: {error!r}", file=sys.stderr)
            return
        if self._shown:  # Only the latest notice stands.
            show({"text/plain": ""}, self._shown, update=True)
        self._shown = secrets.token_hex(8) if any(notices) else ""
        if self._shown:
            show(" ".join(filter(None, notices)), self._shown)


@cache
def watch_of(shell: Any) -> Watch:
    return Watch(shell)
