"""What only a new process can show: the wait for a first result, memory, and a prompt Ctrl-C."""

import os
import subprocess
import sys
import tempfile
import time

_FIRST_RESULT = """
import rsa_lab
n = 2**2047 + 1
assert rsa_lab.powmod(range(256), 65537, n, backend="cpu")[2] == pow(2, 65537, n)
"""

_LONG_BATCH = """
import random, resource, signal, sys, time, psutil, rsa_lab
n, count = 2**2047 + 1, int(sys.argv[1])
bases = [random.getrandbits(2047) for _ in range(count)]
start = psutil.Process().memory_info().rss
powers = rsa_lab.powmod(bases, 65537, n, backend="cpu")
assert powers[-1] == pow(bases[-1], 65537, n)
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print((peak - start - sys.getsizeof(powers) - sum(map(sys.getsizeof, powers))) / 2**20)

signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
due = time.perf_counter() + 0.5
try:
    while True:
        rsa_lab.powmod(bases, 65537, n, backend="cpu")
except KeyboardInterrupt:
    print(time.perf_counter() - due)
"""


def footprint(items: int) -> dict[str, float]:
    """Each figure by its name."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "RSA_LAB_CACHE": cache}
        seconds = []
        for _ in ("compiling", "cached"):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", _FIRST_RESULT], env=environment, check=True)
            seconds.append(time.perf_counter() - start)
        command = [sys.executable, "-c", _LONG_BATCH, str(items)]
        megabytes, delay = map(float, subprocess.check_output(command, env=environment).split())
    return {
        "first result on a machine, compiling (s)": seconds[0],
        "first result in a later process (s)": seconds[1],
        f"memory beyond {items:,} inputs and outputs, Numba included (MB)": megabytes,
        "delay of Ctrl-C in that batch (s)": delay,
    }
