"""Encrypt or decrypt a file, in this process or across ranks. The result is the same either way."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.atomic import draft_of
from rsa_lab.cluster.errors import RankFailed
from rsa_lab.cluster.team import Team
from rsa_lab.cluster.world import World
from rsa_lab.errors import BackendUnavailable
from rsa_lab.schemes import container
from rsa_lab.schemes.container import Blockwise, Progress
from rsa_lab.schemes.key_checks import check_protects
from rsa_lab.schemes.rsa import PrivateKey, PublicKey

MAX_ROUND_BYTES = 64 << 20
"""The most input that the master holds at a time, however many ranks there are."""
PIPE_BYTES = 16 << 20
"""The size to plan for when the input does not tell its own."""


@dataclass(frozen=True)
class FileJob:
    """A public key encrypts `source`, and a private key decrypts it."""

    key: PublicKey | PrivateKey
    source: Path
    backend: str | Backend = "auto"
    threads: int | None = None
    """For each rank; by default, its share of the CPUs."""

    def run(
        self,
        target: Path,
        *,
        ranks: int | None = None,
        overwrite: bool = False,
        progress: Progress = lambda _: None,
    ) -> None:
        """Make `target`, whole or not at all. With no `ranks`, MPI is not needed.

        A plaintext has mode 0600 from its first byte, whatever file it replaces.
        """
        size = self._checked_size(ranks)
        with draft_of(
            target, overwrite=overwrite, private=isinstance(self.key, PrivateKey)
        ) as draft:
            if ranks is None:
                self._stream(self._cipher(size, self.threads), draft, progress)
                return
            job = FileJob(self.key, self.source.resolve(), self.backend, self.threads)
            try:
                with World(ranks) as world:
                    world.follow(progress, on_ranks, job, size, draft)
            except RankFailed as failure:
                if isinstance(failure.__cause__, ValueError | OSError | BackendUnavailable):
                    raise failure.__cause__ from None
                raise

    def _checked_size(self, ranks: int | None) -> int:
        """The size of the input, after every check that can be made before the work."""
        container.capacity(self.key)
        if isinstance(self.key, PublicKey):
            check_protects(self.key.n, self.key.e)
        size = self.source.stat().st_size
        if not (self.source.is_file() or self.source.is_dir()):
            if ranks is not None:
                raise ValueError(f"{self.source} is not a regular file, which ranks need")
            return PIPE_BYTES
        with self.source.open("rb") as source:
            if isinstance(self.key, PrivateKey):
                container.Header.read(source, self.key).check_size(size - container.HEADER_BYTES)
        return size

    def _cipher(self, size: int, threads: int | None) -> Blockwise:
        if isinstance(self.key, PrivateKey):
            return container.unsealing(self.key, size, self.backend, threads)
        return container.sealing(self.key, size, self.backend, threads)

    def _stream(self, cipher: Blockwise, draft: Path, progress: Progress) -> None:
        convert: Callable[..., Any] = (
            container.read if isinstance(self.key, PrivateKey) else container.write
        )
        private = partial(os.open, mode=0o600)  # A late rank may make a removed draft again.
        with self.source.open("rb") as source, open(draft, "wb", opener=private) as target:
            convert(source, target, self.key, cipher, progress)


def on_ranks(team: Team, job: FileJob, size: int, draft: Path) -> None:
    """The master reads and writes, and each round of blocks is shared among all ranks."""
    cipher = job._cipher(size // team.size, job.threads or team.threads)
    if team.rank:
        while team.broadcast(False):
            team.share(cipher.apply, b"", cipher.width)
        return

    def one_round(data: bytes) -> bytes:
        team.broadcast(True)
        return team.share(cipher.apply, data, cipher.width)[0]

    round_blocks = min(cipher.round_blocks * team.size, MAX_ROUND_BYTES // cipher.width)
    job._stream(Blockwise(one_round, cipher.width, round_blocks), draft, team.progress)
    team.broadcast(False)
