"""`python -m tests.arithmetic.cuda.host_time` prints the host's times of docs/cuda.md."""

import os
import random
import subprocess
import sys
import time
from timeit import repeat

import rsa_lab
from rsa_lab.arithmetic.cuda import CudaBackend
from tests.arithmetic.cuda.emulator import emulator_environment
from tests.arithmetic.cuda.emulator.hardware import H100, SETTINGS
from tests.arithmetic.cuda.rehearsal import watch

ITEMS = 20_000


def print_table():
    watch()
    key, source = rsa_lab.generate_key(2048, seed=1, backend="gmp"), random.Random(0)
    values = [source.randrange(key.n) for _ in range(ITEMS)]
    moduli, card = [x | 1 << 2047 | 1 for x in values], CudaBackend(tensor_cores=False)
    jobs = {
        "`powmod`": lambda: rsa_lab.powmod(values, key.d, key.n, backend=card),
        "`powmod`, a modulus each": lambda: rsa_lab.powmod(values, key.d, moduli, backend=card),
        "CRT decryption": lambda: key.decrypt_raw(values, backend=card),
    }
    print("| Job | Host, µs an item |\n| --- | --- |")
    for name, job in jobs.items():
        seconds = min(repeat(job, timer=time.process_time, repeat=9, number=1))
        print(f"| {name} | {1e6 * seconds / ITEMS:.2f} |")


if __name__ == "__main__":
    if SETTINGS in os.environ:
        print_table()
    else:
        environment = emulator_environment(idle=True, **H100)
        subprocess.run([sys.executable, "-m", __spec__.name], env=environment, check=True)
