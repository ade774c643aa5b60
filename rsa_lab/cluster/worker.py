"""What each rank runs: join the world, then do the tasks that arrive on the master's input."""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

import psutil

from rsa_lab.arithmetic.cuda import select_card
from rsa_lab.cluster import cards, messages
from rsa_lab.cluster.errors import ClusterError
from rsa_lab.cluster.launcher import INSTALL_HINT, OPEN_MPI_LIBRARY
from rsa_lab.cluster.memory import check_room, unlink_shared_memory
from rsa_lab.cluster.seats import Seat
from rsa_lab.cluster.team import Team
from rsa_lab.resources import allowed_cpus, cpu_quota

if TYPE_CHECKING:
    from mpi4py import MPI

NAP_SECONDS = 0.025
"""A rank with no task looks for one this often, which takes it some microseconds."""


def main(ranks: int) -> None:
    sys.stdout = sys.stderr  # The real output is for messages.
    try:
        world, library, seats = _join(ranks)
    except ClusterError as error:
        _give_up("refused", str(error))
    requests: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
    if world.rank == 0:
        threading.Thread(target=_listen, args=[requests], daemon=True).start()
        _tell("result", (library, seats))
    else:  # srun sends the input to every rank, and stalls if one leaves it unread.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    @cache
    def team_of(size: int) -> Team:
        """The first `size` ranks. Only they take part in making it."""
        comm = world if size == ranks else world.Create_group(world.group.Incl(range(size)))
        seat, working = seats[world.rank], seats[:size]
        return Team(comm, seat.threads(working), seat.is_crowded(working), _progress)

    try:
        while True:
            if world.rank:
                size = _sleep_until_called(world)
            else:
                size, request = requests.get()
                for rank in range(1, size):
                    world.send(size, rank)
            team = team_of(size)
            if not (request := team.broadcast(b"" if world.rank else request)):
                _leave(team)
            task, args, kwargs = pickle.loads(request)
            result = task(team, *args, **kwargs)
            team.barrier()
            if world.rank == 0:
                _tell("result", result)
    except BaseException as error:
        summary = f"rank {world.rank} of {ranks} raised {type(error).__name__}: {error}"
        _give_up("raised", summary[:400], traceback.format_exc()[-1500:], _portable(error))


def _sleep_until_called(world: "MPI.Intracomm") -> int:
    """The size of the next team that has this rank in it. Other teams' tasks do not wake it.

    MPI has no wait that does not spin, so the rank naps and looks.
    """
    while not (world.Iprobe(0) or world.Iprobe(0)):  # One call may only fetch the message.
        time.sleep(NAP_SECONDS)
    size: int = world.recv(source=0)
    return size


def _join(ranks: int) -> tuple["MPI.Intracomm", str, list[Seat]]:
    """The world, the name of its MPI library, and where each of its ranks runs."""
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
    # Over UCX, MPICH 5.0 sends a rank's address with 4 KB of whatever follows it in memory, in
    # lines that are at times too long for srun, which sets PMI_JOBID. Over OFI the line is short.
    if "PMI_JOBID" in os.environ and "ch4:ucx,ofi" in MPI.Get_library_version():
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
    MPI.Init_thread()
    world = MPI.COMM_WORLD
    everyone = Team(world, 1, True, _progress)
    everyone.barrier()  # Every rank has opened its host's shared memory.
    unlink_shared_memory()
    vendor, version = MPI.get_vendor()
    library = f"{vendor} {'.'.join(map(str, version))}"
    if world.size != ranks:
        raise ClusterError(
            f"asked for {ranks} ranks and got a world of {world.size}: the launcher does not match "
            f"the library, {library}; check RSA_LAB_MPIEXEC, MPI4PY_LIBMPI and LD_LIBRARY_PATH"
        )
    seat = Seat(MPI.Get_processor_name(), sum(1 << cpu for cpu in allowed_cpus()), cpu_quota())
    seats = everyone.allgather(seat)
    neighbours = [rank for rank, other in enumerate(seats) if other.host == seat.host]
    select_card(neighbours.index(world.rank))
    if world.rank == neighbours[0]:
        check_room(len(neighbours), held=len(neighbours) * psutil.Process().memory_info().rss)
    everyone.barrier()  # No host has refused.
    return world, library, seats


def _leave(team: Team) -> NoReturn:
    """Leave MPI together, since finalizing spins, and skip the slow unloading of Numba."""
    from mpi4py import MPI

    team.barrier()
    MPI.Finalize()
    os._exit(0)


def _listen(requests: "queue.SimpleQueue[tuple[int, bytes]]") -> None:
    """Put requests together from their pieces. An empty request is the signal to finish."""
    pieces = []
    with suppress(Exception), os.fdopen(os.dup(0), "rb") as lines:
        for size, piece, last in map(messages.decode, lines):
            pieces.append(piece)
            if last:
                requests.put((size, b"".join(pieces)))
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
    for argument in sys.argv[2:]:
        cards.take_over(argument)
    main(int(sys.argv[1]))
