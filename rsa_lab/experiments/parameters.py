"""Noticing that a reader has edited a parameter, and has not yet run the set-up cell."""

import sys
from typing import Any

from rsa_lab.experiments.store.json_files import Json
from rsa_lab.experiments.store.paper import Paper
from rsa_lab.experiments.store.records import as_json, for_profile


class Parameters:
    """Follows the globals that `start_run` was given, under their own names."""

    def __init__(self, paper: Paper, profile: str, chosen: Json) -> None:
        self._paper, self._profile, self._in_set_up = paper, profile, True
        self._chosen = {name: as_json(x) for name, x in {**chosen, "profile": profile}.items()}
        now = vars(sys.modules["__main__"])
        self._given = {n: now[n] for n in self._chosen if n in now and self._is_chosen(n, now[n])}

    def follow(self, assigned: set[str]) -> None:
        """After a cell that assigned these names.

        It sets parameters if it assigns several, or nothing else. Any other has just reused a name.
        """
        named, now = assigned & self._given.keys(), vars(sys.modules["__main__"])
        if not self._in_set_up and (len(named) > 1 or named == assigned):
            names = self._given if len(named) > 1 else named
            self._given |= {name: now[name] for name in names if name in now}
        self._in_set_up = False

    def edited(self) -> str:
        """The first that now has another value, in words; or ""."""
        names = (name for name, value in self._given.items() if not self._is_chosen(name, value))
        return next((f"{name} has changed" for name in names), "")

    def _is_chosen(self, name: str, value: Any) -> bool:
        try:
            chosen = self._paper.tidied(for_profile({name: value}, self._profile))[name]
            return bool(as_json(chosen) == self._chosen[name])
        except TypeError:
            return False
