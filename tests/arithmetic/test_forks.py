"""A forked child computes, whatever the parent's other threads were doing."""

import pytest

from tests.arithmetic.test_interrupts import run

FORKING = """
def in_child(check):
    if (child := os.fork()) == 0:
        signal.alarm(500)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0

forking = threading.Event()
os.register_at_fork(before=forking.set)

def fork_during(activity, check):
    '''The activity calls `stall`, which ends a little after a fork has been asked for.'''
    stalled = threading.Event()
    def stall():
        stalled.set()
        forking.wait()
        time.sleep(0.05)
    forking.clear()
    thread = threading.Thread(target=activity, args=[stall])
    thread.start()
    stalled.wait()
    print(in_child(check))
    thread.join()

def holding(lock):
    def activity(stall):
        with lock:
            stall()
    return activity
"""


@pytest.mark.parametrize("activity", ["powers_are_right()", "import numba"])
def test_a_fork_waits_for_an_import(activity):
    code = f"""{FORKING}
def activity(stall):
    class Stall:
        def find_spec(self, name, *_):
            if name == "numba.core.types":
                stall()
    sys.meta_path.insert(0, Stall())
    {activity}
fork_during(activity, powers_are_right)
"""
    assert run(code) == ["True"]


def test_a_child_needs_no_lock_that_another_thread_held():
    code = f"""{FORKING}
from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock
from rsa_lab.arithmetic import ring
def adds():
    return (rsa_lab.Residues([5], 7, "textbook") + 5).sum() == 3
for lock in global_compiler_lock, ffi.lib._lock, ring._remembering:
    fork_during(holding(lock), adds)

key, busy = rsa_lab.generate_key(512, seed=1, backend="gmp"), threading.RLock()
for member in vars(type(key)).values():
    if hasattr(member, "attrname"):  # A cached property, which on Python 3.11 has a lock.
        member.lock = busy
fork_during(holding(busy), lambda: key.decrypt_raw([pow(5, key.e, key.n)]) == [5])
"""
    assert run(code) == ["True"] * 4


def test_forks_from_a_worker_beside_a_busy_pool_and_in_a_child():
    code = f"""{FORKING}
check = lambda: two_run_together() and powers_are_right("gmp")
fork_during(lambda stall: in_pieces(lambda *_: stall(), 4, threads=4, seconds_each=1), check)
barrier = threading.Barrier(2, timeout=100)
def work(*_):
    barrier.wait()
    return in_child(lambda: check() and in_child(check))
print(*in_pieces(work, 2, threads=2, seconds_each=1))
"""
    assert run(code) == ["True"] * 3


def test_a_child_forked_in_mid_call_does_not_wait_for_its_parents_workers():
    code = """
barrier, forked, parent = threading.Barrier(2, timeout=100), threading.Event(), os.getpid()
def work(*_):
    barrier.wait()
    if threading.current_thread() is not threading.main_thread():
        forked.wait()
    elif os.fork():
        forked.set()
try:
    in_pieces(work, 2, threads=2, seconds_each=1)
except RuntimeError as error:
    os._exit(7 * ("forked" in str(error) and two_run_together()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run(code) == ["7"]


def test_ctrl_c_ends_a_forks_wait_and_the_child_then_does_without_kernels():
    code = f"""{FORKING}
from rsa_kernels import loading
from rsa_lab.arithmetic.cpu import costs
costs.LOAD.value = costs.COMPILE.value = 0.0
begun, heard = threading.Event(), threading.Event()
def long_load():
    begun.set()
    while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "enter_context":
        time.sleep(0.001)
    time.sleep(0.05)
    ctrl_c()
    heard.wait()
threading.Thread(target=loading.sheltered(long_load)).start()
begun.wait()
def fork_and_idle():
    if os.fork() == 0:
        try:
            powers_are_right("cpu")
        except rsa_lab.BackendUnavailable as error:
            print(powers_are_right("auto"), "forked" in str(error), flush=True)
        os._exit(0)
    time.sleep(100)
stopped = is_stopped(fork_and_idle)
heard.set()
os.wait()
print(stopped)
"""
    assert run(code) == ["True"] * 3
