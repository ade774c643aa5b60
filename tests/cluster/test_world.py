import re
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from rsa_lab import PrivateKey, generate_key
from rsa_lab.cluster import launcher, trials
from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.cluster.messages import BEGUN, LOADED
from rsa_lab.cluster.seats import Seat
from rsa_lab.cluster.start import Start
from rsa_lab.cluster.worker import NAP_SECONDS
from rsa_lab.cluster.world import World, describe_mpi
from rsa_lab.resources import usable_cpus
from rsa_lab.schemes.rsa import key_of_primes
from tests.cluster import tasks
from tests.cluster.conftest import ranks_and_helpers

pytestmark = pytest.mark.usefixtures("mpi", "no_process_left")


@pytest.fixture(scope="module")
def three(mpi):
    with World(3) as started:
        yield started


def test_each_rank_gets_its_arguments_and_results_keep_their_order(three):
    results, seconds = three.map(pow, [(2, 3), (3, 4), (4, 5)])
    assert results == [8, 81, 1024]
    assert seconds > 0


def test_a_request_may_be_larger_than_the_launchers_buffer(three):
    assert three.map(len, [(bytes(size),) for size in (0, 10**5, 10**6)])[0] == [0, 10**5, 10**6]


@pytest.mark.parametrize(
    ("data", "parts"),
    [(b"aabbccdde", b"0:aa 1:bbcc 2:dde "), (b"a", b"0: 1: 2:a "), (b"", b"0: 1: 2: ")],
)
def test_data_is_cut_between_blocks_and_gathered_in_order(three, data, parts):
    assert three.run(tasks.tag_parts, data, 2) == parts


def test_the_ranks_of_a_host_choose_different_cards(three):
    assert three.run(tasks.chosen_cards) == [0, 1, 2]


def test_a_world_knows_its_hosts_and_whether_it_is_crowded(three):
    assert (three.hosts, three.oversubscribed) == (1, usable_cpus() < 3)


def test_parts_of_a_world_take_turns(three):
    for ranks in (2, 1, 3, 1, 2, 2, 3):
        part = three.part(ranks)
        assert part.map(pow, [(2, i) for i in range(ranks)])[0] == [1, 2, 4][:ranks]
        assert part.run(tasks.tag_parts, b"abcdef", 1).count(b":") == ranks == part.ranks
    assert three.run(tasks.chatter) == 3


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_part_shares_the_cpus_as_a_world_of_its_size_would(three, ranks):
    part, crowded = three.part(ranks), usable_cpus() < ranks
    assert (part.hosts, part.oversubscribed) == (1, crowded)
    threads = max(1, usable_cpus() // ranks)
    assert part.run(tasks.shares) == [(rank, ranks, threads, crowded) for rank in range(ranks)]


def test_only_the_ranks_of_a_team_and_of_one_host_share_cpus():
    seats = [Seat("a", 0b0011, 8), Seat("b", 0b1111, 3), Seat("a", 0b0011, 8), Seat("a", 0b1, 8)]
    assert [seat.threads(seats[:2]) for seat in seats[:2]] == [2, 3]
    assert [seat.is_crowded(seats[:3]) for seat in seats[:3]] == [False] * 3
    assert [seat.is_crowded(seats) for seat in seats] == [True, False, True, True]


@pytest.mark.parametrize("ranks", [0, -1, 4])
def test_a_part_must_lie_within_its_world(three, ranks):
    with pytest.raises(ValueError, match=f"from 1 to this world's 3, not {ranks}"):
        three.part(ranks)


def test_a_rank_that_is_left_out_naps_through_the_tasks_of_the_others():
    with World(3) as world:
        world.run(tasks.record_waits)
        for ranks in (1, 2, 1, 2):
            world.part(ranks).run(tasks.await_naps, 2)
        waits = world.run(tasks.waits)[2]
    naps = [i for i, seconds in enumerate(waits) if seconds == NAP_SECONDS]
    assert naps == list(range(naps[0], naps[-1] + 1)), "it woke, or spun, between two naps"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps shared memory in files")
def test_what_ranks_send_is_in_no_file_that_could_outlast_them(three):
    if not three.library.startswith("MPICH"):
        pytest.skip("Open MPI's launcher removes its own files")
    three.part(2).map(len, [(b"a private key",)] * 2)
    for mapped in three.run(tasks.shared_memory):
        assert mapped
        assert not list(filter(Path.exists, mapped))


def test_what_ranks_print_is_no_disturbance(three):
    assert three.run(tasks.chatter) == three.run(tasks.chatter) == 3


def test_idle_ranks_leave_the_cores_alone(three):
    def busy_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in ranks_and_helpers())

    time.sleep(0.2)
    before, start = busy_seconds(), time.monotonic()
    time.sleep(0.5)
    assert busy_seconds() - before < (time.monotonic() - start) / 4


@pytest.mark.parametrize("key", [PrivateKey(323, 5, 173), generate_key(512, seed=1)])
def test_a_round_trip_is_checked_and_timed_by_phase(three, key):
    correct, phases = three.run(trials.round_trip, key, 1000, 1, "gmp")
    assert correct
    assert min(phases) > 0


def test_ranks_find_the_key_that_one_process_finds(three):
    assert three.run(trials.key_generation, 1, 1024, 7, "gmp")[0] == [generate_key(1024, seed=7).n]


def test_a_wrong_result_is_noticed(three):
    assert not three.run(trials.round_trip, key_of_primes(3, 1, [257]), 100, 1, "gmp")[0]


def test_mpi_is_described_without_paths_and_without_joining_it():
    assert re.fullmatch(r"[\w ]+ [\d.]+ through [\w.]+", describe_mpi())
    assert launcher.installed_mpi() == describe_mpi()
    assert "mpi4py.MPI" not in sys.modules


@pytest.mark.parametrize(
    ("rank", "how", "complaint"),
    [
        (0, "raise", "rank 0 of 2 raised LookupError: no such thing"),
        (1, "raise", "rank 1 of 2 raised LookupError: no such thing"),
        (0, "kill", "a rank was killed"),
        (1, "kill", "a rank was killed"),
        (1, "exit", "a rank was killed or stopped"),
    ],
)
def test_a_failing_rank_is_named_and_ends_them_all(rank, how, complaint):
    before = set(ranks_and_helpers())
    with World(2) as two:
        started = set(ranks_and_helpers()) - before
        with pytest.raises(RankFailed, match=complaint):
            two.run(tasks.fail_on, rank, how)
        tasks.assert_all_end(started)
        with pytest.raises(ClusterError, match="has ended"):
            two.run(tasks.chatter)


def test_busy_ranks_end_when_their_caller_is_killed():
    program = f"""
import sys; sys.path[:] = {sys.path!r}
from rsa_lab.cluster.world import World
from tests.cluster.tasks import stall
with World(2) as world:
    world.follow(lambda _: print(flush=True), stall)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        started = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    tasks.assert_all_end(started)


def test_a_sites_launcher_is_used_with_its_options(tmp_path, monkeypatch):
    real = " ".join(launcher.find_launcher())
    site = tasks.script(
        tmp_path / "site", f'echo "$1" > {tmp_path}/option; shift; exec {real} "$@"'
    )
    monkeypatch.setenv("RSA_LAB_MPIEXEC", f"{site} '--an option'")
    with World(2) as two:
        assert two.run(tasks.chatter) == 2
    assert (tmp_path / "option").read_text() == "--an option\n"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ('shift 2; "$@" & "$@"', "asked for 2 ranks and got a world of 1"),
        (
            "echo no such partition >&2; exit 3",
            "did not start.* status 3; it said: no such partition",
        ),
    ],
)
def test_a_launcher_that_does_not_deliver_is_named(tmp_path, monkeypatch, body, complaint):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", tasks.script(tmp_path / "site", body))
    with pytest.raises(ClusterError, match=complaint), World(2):
        pass


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("echo waiting for CPUs >&2", "started 0 of 2 in 1 s.*it said: waiting for CPUs"),
        (f"echo {BEGUN.decode()} {LOADED.decode()}", "started 1 of 2"),
        (f"echo {2 * (BEGUN + LOADED).decode()}", "did not find each other"),
    ],
)
def test_a_start_that_hangs_is_given_up_and_its_stage_named(tmp_path, monkeypatch, body, complaint):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", tasks.script(tmp_path / "site", f"{body}; sleep 60"))
    monkeypatch.setenv("RSA_LAB_START_SECONDS", "1")
    with pytest.raises(ClusterError, match=f"did not start in time.*{complaint}"), World(2):
        pass


def test_a_silent_launcher_gets_ten_seconds_but_a_slow_file_system_minutes(monkeypatch):
    monkeypatch.delenv("RSA_LAB_START_SECONDS", raising=False)
    assert "started 0 of 64" in Start(64).waited(10)
    start = Start(2)
    assert start.heard(b"0: " + BEGUN)
    assert not start.waited(100)
    assert "Python did not load" in start.waited(100)


@pytest.mark.parametrize("seconds", ["soon", "0", "nan"])
def test_patience_must_be_a_number(monkeypatch, seconds):
    monkeypatch.setenv("RSA_LAB_START_SECONDS", seconds)
    with pytest.raises(ValueError, match="RSA_LAB_START_SECONDS must be a positive number"):
        World(2)


@pytest.mark.parametrize(
    ("variable", "complaint"),
    [
        ("RSA_LAB_MPIEXEC", "no MPI: RSA_LAB_MPIEXEC names"),
        ("MPI4PY_LIBMPI", "no MPI: cannot load"),
    ],
)
def test_a_missing_launcher_or_library_is_named(tmp_path, monkeypatch, variable, complaint):
    mpi4py = Path(find_spec("mpi4py").origin).parent
    if variable == "MPI4PY_LIBMPI" and not any(mpi4py.glob("MPI.mpich.*")):
        pytest.skip("this mpi4py is linked to one library, as conda's is, and loads no other")
    monkeypatch.setenv(variable, str(tmp_path / "missing"))
    with pytest.raises(ClusterError, match=complaint), World(1):
        pass


def test_a_missing_mpi4py_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(ClusterError, match="mpi4py is not installed"), World(1):
        pass


def test_more_ranks_than_memory_holds_are_refused_before_any_starts(monkeypatch):
    for variable in ("RSA_LAB_MPIEXEC", "SLURM_JOB_ID"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(subprocess, "Popen", None)
    with pytest.raises(ClusterError, match="1,000,000 ranks need about"), World(10**6):
        pass
