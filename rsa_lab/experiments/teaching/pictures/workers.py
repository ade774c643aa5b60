"""Lanes, a warp, threads, and Amdahl's law."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

from rsa_kernels.cpu.machine.unit import best_unit
from rsa_lab.experiments.teaching.pictures.canvas import (
    BLUE,
    DEEP_BLUE,
    FAINT,
    GREEN,
    LEFT,
    ORANGE,
    RED,
    ROW,
    WHITE,
    WIDTH,
    Picture,
    counted,
    digits,
    require,
)
from rsa_lab.resources import usable_cpus

WARP = 32
TASKS = 12


def lanes(count: int, bits: int) -> Picture:
    """How `count` numbers of that many bits fill the vectors of this CPU."""
    require(1 <= count <= 16 and bits > 0, "1 to 16 numbers, of at least one bit")
    unit, picture = best_unit(), Picture()
    groups, length = -(-count // unit.lanes), unit.digits(bits)
    slots = [
        slot
        for group in range(groups)
        for slot in (*range(group * unit.lanes, (group + 1) * unit.lanes), None)
    ]
    fills = [WHITE if s is None or s >= count else (BLUE, ORANGE)[s % 2] for s in slots]
    width = min(42, (WIDTH - LEFT) / len(slots))
    picture.row("lane", [None if s is None else s % unit.lanes for s in slots], width, None)
    for limb in (0, 1, 2, None, length - 1):
        if limb is None:
            picture.row("", [None if s is None else "⋮" for s in slots], width, None)
            continue
        names = [None if s is None else f"{chr(ord('a') + s)}{limb}" * (s < count) for s in slots]
        picture.row(f"limb {limb}", names, width, fills)
    return picture.saying(
        f"This CPU has {unit.lanes} lanes, and {bits} bits take {length} limbs of "
        f"{unit.digit_bits} bits. A column is a number (a, b, …); a row of {unit.lanes} boxes is "
        f"one vector. It takes {counted(groups, 'run')} of the kernel, with "
        f"{count / (groups * unit.lanes):.0%} of the lanes at work."
    )


def warp(a: int, b: int, rounds: int) -> Picture:
    """a + b with a decimal digit in each lane, once carries have been passed on `rounds` times."""
    require(0 <= min(a, b) <= max(a, b) < 10**WARP, f"an a and a b of up to {WARP} digits")
    left, right = digits(a, WARP), digits(b, WARP)
    sums = [x + y for x, y in zip(left, right, strict=True)]
    history = [[False] * WARP]
    while len(history) < 2 or history[-1] != history[-2]:
        leaving = [total + carry > 9 for total, carry in zip(sums, history[-1], strict=True)]
        history.append([*leaving[1:], False])
    needed, arrived, final = len(history) - 2, history[:-1][: rounds + 1][-1], history[-1]
    picture, cell = Picture(), (WIDTH - LEFT) / (WARP + 1)
    out, out_at_last = (sums[0] + carries[0] > 9 for carries in (arrived, final))

    def flags(label: str, values: list[bool], fill: str, mark: str = "1") -> None:
        cells = [mark if value else "" for value in values]
        picture.row(label, [None, *cells], cell, [fill if v else WHITE for v in (False, *values)])

    picture.row("lane", ["out", *reversed(range(WARP))], cell, None)
    picture.row("a", [None, *left], cell)
    picture.row("b", [None, *right], cell)
    flags("generates (sum > 9)", [total > 9 for total in sums], ORANGE)
    flags("propagates (sum = 9)", [total == 9 for total in sums], BLUE)
    picture.box(LEFT, picture.y, cell, ORANGE if out else WHITE, "←" * out)
    flags("carry has come in", arrived, ORANGE, "←")
    so_far = [(total + carry) % 10 for total, carry in zip(sums, arrived, strict=True)]
    right_yet = [now == last for now, last in zip(arrived, final, strict=True)]
    fills = [GREEN if done else WHITE for done in (out == out_at_last, *right_yet)]
    picture.row("a + b so far", [int(out), *so_far], cell, fills)
    leaves = (
        f" A carry {'has left' if out else 'will leave'} the top lane, as the sum's 33rd digit."
    )
    return picture.saying(
        f"After {counted(rounds, 'round')} of passing carries to the left, the digit is wrong "
        f"(white) in {counted(right_yet.count(False), 'lane')}. "
        f"This sum needs {counted(needed, 'round')}.{leaves * out_at_last}"
    )


def threads(task: Callable[[], object], count: int) -> Picture:
    """Call `task` twelve times on `count` threads, and draw when each call really ran."""
    require(1 <= count <= TASKS, f"1 to {TASKS} threads")

    def watched(_: int) -> tuple[int, float, float]:
        began, used = time.perf_counter() - start, time.thread_time()
        task()
        return threading.get_ident(), began, time.thread_time() - used

    task()
    start = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        calls = list(pool.map(watched, range(TASKS)))
    elapsed, picture = time.perf_counter() - start, Picture()
    scale = (WIDTH - LEFT) / elapsed
    busy_threads = dict.fromkeys(call[0] for call in calls)
    for number, thread in zip_longest(range(count), busy_threads):
        for _, began, used in (call for call in calls if call[0] == thread):
            picture.box(LEFT + began * scale, picture.y, used * scale, BLUE)
        picture.row(f"thread {number}", [], 0, note="" if thread else "got no call")
    picture.line((LEFT, picture.y - 10), (WIDTH, picture.y - 10))
    picture.text(LEFT, picture.y + 2, "0", "start", FAINT)
    picture.text(WIDTH, picture.y + 2, f"{elapsed * 1e3:.0f} ms", "end", FAINT)
    picture.y += ROW
    busy = sum(used for *_, used in calls) / elapsed
    return picture.saying(
        f"Measured just now: these calls kept {busy:.1f} of {counted(usable_cpus(), 'core')} busy. "
        "A box starts when its call does, and is as long as the CPU time that it used. A gap is "
        "time spent waiting, for the GIL or for a free core."
    )


def amdahl(serial: float, workers: int) -> Picture:
    """A job of which the fraction `serial` cannot be shared, and the speed-up that this allows."""
    require(0 <= serial <= 1 and 1 <= workers <= 64, "a fraction from 0 to 1, and 1 to 64 workers")
    picture, span, height = Picture(), WIDTH - LEFT, 170

    def speed_up(count: int) -> float:
        return 1 / (serial + (1 - serial) / count)

    for count in (1, workers):
        picture.box(LEFT, picture.y, serial * span, ORANGE)
        picture.box(LEFT + serial * span, picture.y, (1 - serial) * span / count, BLUE)
        picture.row(f"time on {count}", [], 0)
    bottom, top = picture.y + height, 1.25 * speed_up(64)

    def at(count: float, value: float) -> tuple[float, float]:
        return LEFT + span * count / 64, bottom - height * value / top

    picture.line(at(0, top), at(0, 0), at(64, 0))
    picture.line(at(0, 0), at(min(top, 64), min(top, 64)), dashed=True)
    picture.line(*(at(count, speed_up(count)) for count in range(1, 65)), colour=DEEP_BLUE)
    x, y = at(workers, speed_up(workers))
    picture.line((x, bottom), (x, y), (LEFT, y), colour=RED, dashed=True)
    picture.text(LEFT - 10, y, f"speed-up {speed_up(workers):.1f}", "end", RED)
    for count in range(0, 65, 8):
        picture.text(at(count, 0)[0], bottom + 14, count, colour=FAINT)
    picture.text(LEFT + span / 2, bottom + 32, "workers")
    picture.y = bottom + 2 * ROW
    limit = f"No number of workers can pass {1 / serial:.1f}." if serial else "There is no limit."
    return picture.saying(
        f"A model, not a measurement. Orange is the serial {serial:.0%} and blue is shared; the "
        f"grey dashes are the ideal. {limit}"
    )
