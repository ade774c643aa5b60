"""Ctrl-C and forks in a process that uses the card."""

from tests.arithmetic.cuda.emulator import gpu_environment
from tests.arithmetic.test_forks import FORKING
from tests.arithmetic.test_interrupts import run


def test_another_thread_can_use_the_card_after_ctrl_c_and_a_child_is_told_that_it_cannot():
    code = f"""{FORKING}
from concurrent.futures import ThreadPoolExecutor
from rsa_lab.arithmetic.cuda.backend import CudaBackend
from rsa_lab.arithmetic.cuda.runtime import device
x = rsa_lab.Residues([3, 4], 1009, "cuda")
call = lambda: list(x * x) == [9, 16]
assert call()
kept, point = [], 1
def keeping_the_error():  # As a notebook does, and with it every frame.
    try:
        call()
    except KeyboardInterrupt as error:
        kept.append(error)
        raise
while stopped_at(point, keeping_the_error):
    with ThreadPoolExecutor(1) as other:
        assert other.submit(call).result()
    point += 1

def is_refused(call):
    try:
        call()
    except rsa_lab.BackendUnavailable as error:
        return "spawn" in str(error)
def check():
    refused = map(is_refused, [call, lambda: powers_are_right("cuda"), CudaBackend().suits_auto])
    return all(refused) and powers_are_right("auto")
fork_during(holding(device._using), check)
print(call())
"""
    assert run(code, gpu_environment()) == ["True", "True"]
