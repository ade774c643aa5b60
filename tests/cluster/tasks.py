"""What the tests ask of ranks, which import this module."""

import os
import signal
import threading
import time
from pathlib import Path

import psutil

from rsa_lab.arithmetic.cuda.runtime import card
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.cluster.worker import NAP_SECONDS

WAITS = []


class SmallChunks(GmpBackend):
    def chunk_items(self, bits):
        return 3


class Stalling(GmpBackend):
    def make_ring(self, moduli, reduction):
        time.sleep(60)


def fail_on(team, rank, how):
    """One rank fails while the others wait for it."""
    if team.rank == rank:
        if how == "raise":
            raise LookupError("no such thing")
        if how == "exit":
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    team.barrier()


def stall(team):
    team.progress(1)
    time.sleep(60)


def chatter(team):
    print("a line from rank", team.rank, flush=True)
    os.write(1, b"and one with no end")
    return team.size


def tag_parts(team, data, width):
    return team.share(lambda part: b"%d:%s " % (team.rank, part), data, width)[0]


def chosen_cards(team):
    return team.allgather(card._selected)


def shares(team):
    return team.allgather((team.rank, team.size, team.threads, team.crowded))


def record_waits(team):
    """From now on each rank notes the seconds of every wait, which are 0 where it spins."""

    def noting(wait):
        def note(*seconds):
            WAITS.append(sum(seconds))
            wait(*seconds)

        return note

    time.sleep, os.sched_yield = noting(time.sleep), noting(os.sched_yield)


def await_naps(team, count):
    threading.Event().wait(count * NAP_SECONDS)


def waits(team):
    return team.allgather(list(WAITS))


def nodes(team):
    return team.allgather(os.environ.get("SLURMD_NODENAME"))


def cards(team):
    names = "SLURMD_NODENAME", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"
    return team.allgather(list(map(os.environ.get, names)))


def shared_memory(team):
    paths = [Path(mapping.path) for mapping in psutil.Process().memory_maps()]
    return team.allgather([path for path in paths if path.is_relative_to("/dev/shm")])


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_all_end(processes):
    assert processes
    deadline = time.monotonic() + 40
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(filter(is_alive, processes))


def script(path: Path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)
