"""Tell ranks that are slow to start from ranks that never will."""

import math
import os

from rsa_lab.cluster import messages

SILENT_SECONDS = 10.0
"""How long the launcher may take to start the next rank, unless RSA_LAB_START_SECONDS says."""
LOADING_SECONDS = 120.0
"""How long the next rank may take to load Python, perhaps from a shared file system."""


class Start:
    """How far each rank has come, and for how long nothing has happened.

    The caller counts the time, so that none passes while a job is suspended.
    """

    def __init__(self, ranks: int) -> None:
        self._ranks, self._begun, self._loaded, self._silence = ranks, 0, 0, 0.0
        self._patience = _patience()

    def heard(self, line: bytes) -> bool:
        """Take note of a line of the ranks' output. Was it news of their start?"""
        begun, loaded = line.count(messages.BEGUN), line.count(messages.LOADED)
        self._begun, self._loaded = self._begun + begun, self._loaded + loaded
        if begun or loaded:
            self._silence = 0
        return bool(begun or loaded)

    def waited(self, seconds: float) -> str:
        """Take note of a silence. If it has lasted too long, say what did not happen."""
        self._silence += seconds
        if self._loaded < self._begun:
            limit = max(self._patience, LOADING_SECONDS) + 2 * self._ranks
            cause, cure = "Python did not load", "check that every node can read the installation"
        elif self._begun < self._ranks:
            limit, cause = self._patience, f"the launcher started {self._begun} of {self._ranks}"
            cure = "check RSA_LAB_MPIEXEC, and that srun is used within an allocation"
        else:  # MPI spins while it connects, which is slow where ranks share cores.
            limit = self._patience + 2 * max(0, self._ranks - (os.cpu_count() or 1))
            cause = "they did not find each other"
            cure = "check that the launcher matches the MPI library, and the hosts' network"
        if self._silence < limit:
            return ""
        return (
            f"the ranks did not start in time: {cause} in {limit:g} s; {cure}, "
            "or allow longer with RSA_LAB_START_SECONDS"
        )


def _patience() -> float:
    text = os.environ.get("RSA_LAB_START_SECONDS") or SILENT_SECONDS
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise ValueError(f"RSA_LAB_START_SECONDS must be a positive number, not {text!r}")
    return seconds
