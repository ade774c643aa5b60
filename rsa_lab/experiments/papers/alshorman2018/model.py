"""A latency-and-bandwidth model of the round trip, fitted where every rank had a core."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rsa_lab.cluster.trials import block_widths
from rsa_lab.experiments.measure.sweeps import Sweep
from rsa_lab.experiments.measure.timing import CROWDED
from rsa_lab.schemes.rsa import PrivateKey


def uncrowded_ranks(sweep: Sweep) -> list[int]:
    """The rank counts that were measured with a core for each rank."""
    entries = sweep.seconds.entries.items()
    return sorted({int(key[0]) for key, e in entries if not e.empty and CROWDED not in e.notes})


def phases(implementation: str, *sweeps: Sweep) -> pd.DataFrame:
    """The uncrowded rows: ranks, file_kb, and the seconds of `compute` and of `transfer`."""
    frames = []
    for sweep in sweeps:
        scatter, compute, gather = (
            sweep.part(name)[implementation].series for name in ("scatter", "compute", "gather")
        )
        frame = pd.DataFrame({"compute": compute, "transfer": scatter + gather}).reset_index()
        frames.append(frame[frame.ranks.isin(uncrowded_ranks(sweep))])
    return pd.concat(frames, ignore_index=True).dropna()


def traffic(key: PrivateKey, ranks: int, file_kb: int) -> tuple[int, float]:
    """The messages that the master sends and receives in a round trip, and their bytes."""
    plain, sealed = block_widths(key)
    both_texts = 1024 * file_kb * (1 + sealed / plain)
    return 4 * (ranks - 1), 2 * both_texts * (ranks - 1) / ranks


@dataclass(frozen=True)
class Network:
    """A message of b bytes costs the master latency + b · seconds_per_byte. NaN is unknown."""

    latency: float = np.nan
    seconds_per_byte: float = np.nan

    @classmethod
    def fit(cls, key: PrivateKey, rows: pd.DataFrame) -> "Network":
        """Least squares on relative errors, so that small files count; neither term is negative."""
        rows = rows[rows.ranks > 1]
        if rows.file_kb.nunique() < 2:
            return cls()
        terms = np.array([traffic(key, *row) for row in zip(rows.ranks, rows.file_kb, strict=True)])
        terms /= rows.transfer.to_numpy()[:, None]
        scale = terms.max(axis=0)
        solution = np.linalg.lstsq(terms / scale, np.ones(len(terms)))[0] / scale
        if solution.min() < 0:
            solution = (solution > 0) * terms.sum(axis=0) / (terms**2).sum(axis=0)
        return cls(*solution)

    def project(
        self, key: PrivateKey, rows: pd.DataFrame, file_kb: int, ranks: list[int]
    ) -> "pd.Series[float]":
        """Seconds by rank count, with the cost of computing a byte taken from `rows`."""
        serial = file_kb * (rows.compute * rows.ranks / rows.file_kb).median()
        costs = np.array([self.latency, self.seconds_per_byte])
        seconds = [serial / p + costs @ traffic(key, p, file_kb) for p in ranks]
        return pd.Series(seconds, pd.Index(ranks, name="ranks"))
