"""What a fresh process loads, caches and answers to."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from rsa_lab.arithmetic.chunks import one_ahead
from rsa_lab.arithmetic.threads import in_pieces

HEAVY = "{'numba', 'llvmlite', 'pandas', 'matplotlib', 'mpi4py', 'cuda'}"
TEXTBOOK_CALL = """
import rsa_lab
from rsa_kernels.textbook.sums import add_rows
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
ring = TextbookBackend().ring([7])
five = ring.from_ints([5])
print(*ring.to_ints(ring.add(five, five)), len(add_rows.stats.cache_hits))
"""


def run(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_importing_and_a_small_call_load_nothing_heavy():
    call = "rsa_lab.powmod(range(20), 2**1024, 2**1024 + 1); rsa_lab.multiply(2**9999, 3**9999)"
    assert run(f"import sys, rsa_lab; {call}; print({HEAVY} & set(sys.modules))") == "set()"


def test_a_second_process_finds_the_kernel_cached_and_a_damaged_cache_heals(tmp_path):
    assert run(TEXTBOOK_CALL, RSA_LAB_CACHE=str(tmp_path)) == "3 0"
    assert run(TEXTBOOK_CALL, RSA_LAB_CACHE=str(tmp_path)) == "3 1"
    for path in tmp_path.rglob("rsa_kernels.*"):
        path.write_bytes(path.read_bytes()[:40])
    assert run(TEXTBOOK_CALL, RSA_LAB_CACHE=str(tmp_path)) == "3 0"
    assert run(TEXTBOOK_CALL, RSA_LAB_CACHE=str(tmp_path)) == "3 1"


def test_kernels_run_where_no_cache_can_be_written():
    assert run(TEXTBOOK_CALL, RSA_LAB_CACHE=f"{os.devnull}/cache") == "3 0"


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_job_that_would_take_hours(threads):
    code = f"""
import signal, rsa_lab
signal.signal(signal.SIGINT, signal.default_int_handler)
rsa_lab.powmod(range(16), 3, 7, backend="cpu")
try:
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal({signal.SIGINT.value}))
    signal.alarm(1)
    rsa_lab.powmod(range(10**5), 3**50_000, 2**4096 - 1, backend="cpu", threads={threads})
except KeyboardInterrupt:
    print("stopped")
"""
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, text=True, timeout=120).strip() == "stopped"


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_pieces_cover_the_range_once_and_keep_every_thread_busy(count, threads):
    pieces = in_pieces(range, count, threads=threads, seconds_each=1e-3)
    assert [i for piece in pieces for i in piece] == list(range(count))
    assert len(pieces) >= min(threads, count)
    assert max(map(len, pieces), default=0) <= 25


def test_pieces_run_side_by_side_and_an_error_in_any_of_them_is_raised():
    both_running, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def work(start, stop):
        both_running.wait()
        return 1 / (threading.get_ident() == caller)

    with pytest.raises(ZeroDivisionError):
        in_pieces(work, 2, threads=2, seconds_each=1)


def test_threads_work_in_a_forked_child_and_at_exit():
    code = """
import atexit, os, threading, warnings
from rsa_lab.arithmetic.threads import in_pieces
def together():
    barrier = threading.Barrier(2, timeout=60)
    return sum(in_pieces(lambda *_: barrier.wait(), 2, threads=2, seconds_each=1))
together()
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    os._exit(6 + together())
print(os.waitstatus_to_exitcode(os.wait()[1]))
atexit.register(lambda: print(in_pieces(max, 2, threads=2, seconds_each=1)))
"""
    assert run(code).splitlines() == ["7", "[1, 2]"]


def test_one_ahead_starts_the_next_batch_before_giving_up_the_last():
    log = []
    for batch in one_ahead(log.append(f"start {i}") or i for i in range(3)):
        log.append(f"read {batch}")
    assert log == ["start 0", "start 1", "read 0", "start 2", "read 1", "read 2"]
