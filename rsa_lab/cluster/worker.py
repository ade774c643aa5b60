"""What each rank runs: join the world, then do the tasks that arrive on the master's input."""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from rsa_lab.arithmetic.cuda import select_card
from rsa_lab.cluster import messages
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.launcher import INSTALL_HINT, OPEN_MPI_LIBRARY
from rsa_lab.cluster.memory import check_room
from rsa_lab.cluster.team import Team
from rsa_lab.resources import allowed_cpus, cpu_quota


def main(ranks: int) -> None:
    sys.stdout = sys.stderr  # The real output is for messages.
    try:
        team, facts = _join(ranks)
    except ClusterError as error:
        _give_up("refused", str(error))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    if team.rank == 0:
        threading.Thread(target=_listen, args=[requests], daemon=True).start()
        _tell("result", facts)
    else:  # srun sends the input to every rank, and stalls if one leaves it unread.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        while request := team.broadcast(b"" if team.rank else requests.get(), idle=True):
            task, args, kwargs = pickle.loads(request)
            result = task(team, *args, **kwargs)
            team.barrier()
            if team.rank == 0:
                _tell("result", result)
    except BaseException as error:
        summary = f"rank {team.rank} of {ranks} raised {type(error).__name__}: {error}"
        _give_up("raised", summary[:400], traceback.format_exc()[-1500:], _portable(error))
    _leave(team)


def _join(ranks: int) -> tuple[Team, tuple[str, int, bool]]:
    """This rank's team, and what the launching process is told of the world."""
    if "OMPI_COMM_WORLD_SIZE" in os.environ:  # Open MPI's launcher, hidden by a site's script.
        os.environ.setdefault("MPI4PY_LIBMPI", OPEN_MPI_LIBRARY)
    try:
        import mpi4py

        mpi4py.rc.initialize = False
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise ClusterError(f"no MPI: {cause}; {INSTALL_HINT}, or set MPI4PY_LIBMPI") from None
    os.write(1, messages.LOADED + b"\n")
    MPI.Init_thread()
    world = MPI.COMM_WORLD
    vendor, version = MPI.get_vendor()
    library = f"{vendor} {'.'.join(map(str, version))}"
    if world.size != ranks:
        raise ClusterError(
            f"asked for {ranks} ranks and got a world of {world.size}: the launcher does not match "
            f"the library, {library}; check RSA_LAB_MPIEXEC, MPI4PY_LIBMPI and LD_LIBRARY_PATH"
        )
    cpus, host = allowed_cpus(), MPI.Get_processor_name()
    places = Team(world, 1, True, _progress).allgather((host, cpus))
    neighbours = [rank for rank, place in enumerate(places) if place[0] == host]
    host_cpus = int(min(len(set().union(*(places[rank][1] for rank in neighbours))), cpu_quota()))
    select_card(neighbours.index(world.rank))
    if world.rank == neighbours[0]:
        check_room(len(neighbours), held=len(neighbours) * psutil.Process().memory_info().rss)
    threads = max(1, min(len(cpus), host_cpus // len(neighbours)))
    team = Team(world, threads, len(neighbours) > host_cpus, _progress)
    oversubscribed = any(team.allgather(team.crowded))
    return team, (library, len({name for name, _ in places}), oversubscribed)


def _leave(team: Team) -> NoReturn:
    """Leave MPI together, since finalizing spins, and skip the slow unloading of Numba."""
    from mpi4py import MPI

    team.barrier()
    MPI.Finalize()
    os._exit(0)


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """Put requests together from their pieces. An empty request is the signal to finish."""
    pieces = []
    with suppress(Exception), os.fdopen(os.dup(0), "rb") as lines:
        for piece, last in map(messages.decode, lines):
            pieces.append(piece)
            if last:
                requests.put(b"".join(pieces))
                pieces.clear()
            else:
                _tell("result", None)
    os._exit(1)  # The process that launched us has gone. The launcher will end the other ranks.


def _tell(*message: Any) -> None:
    assert sys.__stdout__
    sys.__stdout__.buffer.write(messages.encode(message))
    sys.__stdout__.buffer.flush()


def _progress(amount: int) -> None:
    _tell("progress", amount)


def _portable(error: BaseException) -> BaseException | None:
    """The exception, if it is small and survives pickling."""
    with suppress(Exception):
        if len(data := pickle.dumps(error)) < 800 and pickle.loads(data):
            return error
    return None


def _give_up(*message: Any) -> NoReturn:
    """Report, and wait to be ended: if we went first, the launcher might drop the report."""
    _tell(*message)
    time.sleep(10)
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
