"""A card's multiprocessors, its sectors of memory, its registers, and a group at work."""

from collections.abc import Mapping

from rsa_lab.experiments.teaching.gpu.traces import SECTOR_BYTES, WARP
from rsa_lab.experiments.teaching.pictures.canvas import (
    BLUE,
    FAINT,
    GREEN,
    LEFT,
    ORANGE,
    PLAIN,
    WHITE,
    WIDTH,
    Picture,
    counted,
    digits,
    require,
)

MULTIPROCESSORS, WARPS, REGISTERS, MOST_REGISTERS = 40, 32, 65_536, 255
"""A T4's. The next two are for each multiprocessor, and the last is for each thread."""
BLOCK = 128
OTHER_REGISTERS = 24
"""An allowance for addresses, counters and carries."""
WORDS = SECTOR_BYTES // 4


def occupancy(messages: int, group: int) -> Picture:
    """How a batch fills a T4, when `group` threads share each message."""
    require(messages > 0 and group > 0, "at least one message, and one thread for each")
    threads, places = messages * group, MULTIPROCESSORS * WARPS * WARP
    picture, width = Picture(), (WIDTH - LEFT) / MULTIPROCESSORS
    numbers = [None if number % 5 else number for number in range(MULTIPROCESSORS)]
    picture.row("multiprocessor", numbers, width, None)
    for row in range(WARPS * WARP // BLOCK):
        for column in range(MULTIPROCESSORS):
            busy = min(BLOCK, threads - (row * MULTIPROCESSORS + column) * BLOCK)
            picture.box(LEFT + column * width, picture.y, width, WHITE)
            if busy > 0:
                picture.box(LEFT + column * width, picture.y, width * busy / BLOCK, BLUE)
        picture.label(f"its block {row}")
        picture.y += 24
    picture.y += 6
    waves = -(-threads // places)
    return picture.saying(
        f"Calculated for a T4, which holds {places:,} threads at once. A box is a block of "
        f"{BLOCK}, and blue threads have work. This batch has {counted(threads, 'thread')}, "
        f"and takes {counted(waves, 'wave')}{', of which the first is shown' * (waves > 1)}. "
        f"{1 - threads / (waves * places):.1%} of the lanes are idle."
    )


def sectors(addresses: Mapping[int, int]) -> Picture:
    """One request of a warp: for each lane, the address in bytes of the 32-bit word it wants."""
    require(bool(addresses) and min(addresses.values()) >= 0, "addresses, none of them negative")
    lanes: dict[int, list[int]] = {}
    for lane, address in sorted(addresses.items()):
        lanes.setdefault(address // 4, []).append(lane)
    fetched, picture, across = sorted({word // WORDS for word in lanes}), Picture(), 4
    width = (WIDTH - LEFT) / (across * (WORDS + 0.5))
    for at, sector in enumerate(fetched):
        x = LEFT + at % across * (WORDS + 0.5) * width
        for word in range(sector * WORDS, (sector + 1) * WORDS):
            who = lanes.get(word, [])
            mark = "" if not who else who[0] if len(who) == 1 else "∗"
            picture.box(x + word % WORDS * width, picture.y, width, BLUE if who else ORANGE, mark)
        if at % across == across - 1 or sector == fetched[-1]:
            first = fetched[at - at % across]
            picture.row(f"sectors {first} to {sector}" if at % across else f"sector {first}", [], 0)
    several = " (∗ for several)" * (len(lanes) < len(addresses))
    return picture.saying(
        f"Counted: this request moves {counted(len(fetched), 'sector')}, and "
        f"{len(lanes) / (WORDS * len(fetched)):.0%} of what it moves is wanted. A blue word shows "
        f"the lane that wants it{several}. An orange word is moved for nothing."
    )


def registers(bits: int) -> Picture:
    """The registers that a thread needs for its share of a, b, n and t, by the size of a group."""
    require(bits >= 32, "a number of at least 32 bits")
    picture, limbs, scale = Picture(), -(-bits // 32), 420 / MOST_REGISTERS
    for size in (size for size in (1, 2, 4, 8, 16, 32) if size <= limbs):
        share = -(-limbs // size)
        needed = 4 * share + OTHER_REGISTERS
        warps, fits = min(WARPS, REGISTERS // (WARP * needed)), needed <= MOST_REGISTERS
        fill = ORANGE if not fits else GREEN if warps == WARPS else BLUE
        width = min(needed, MOST_REGISTERS + 25) * scale
        picture.box(LEFT, picture.y, width, fill, needed)
        verdict = f"room for {warps} warps" if fits else "too many"
        note = f"{counted(share, 'limb')} each: {verdict}"
        picture.text(LEFT + (MOST_REGISTERS + 35) * scale, picture.y, note, "start", FAINT)
        picture.row(f"{counted(size, 'thread')} a number", [], 0)
    limit = LEFT + MOST_REGISTERS * scale
    picture.line((limit, 4), (limit, picture.y - 12), dashed=True)
    picture.row("", [], 0)
    picture.text(limit, picture.y - 30, f"the limit: {MOST_REGISTERS} registers", colour=FAINT)
    return picture.saying(
        f"Calculated: a register for each limb of a, b, n and t, and {OTHER_REGISTERS} for the "
        f"rest. A T4's multiprocessor has {REGISTERS:,}, and holds at most {WARPS} warps."
    )


def group(a: int, b: int, n: int, i: int) -> Picture:
    """Round i of Montgomery's product of a and b, with a decimal digit in each thread."""
    k = len(str(n))
    require(n > 0 and n % 10 in (1, 3, 7, 9) and k <= 8, "an n of up to 8 digits, prime to 10")
    require(0 <= min(a, b) <= max(a, b) < n, "an a and a b from 0 to n - 1")
    i, n_prime = min(i, k - 1), -pow(n, -1, 10) % 10
    mine, theirs = digits(a, k), digits(n, k)
    t = c = d = [0] * k
    for b_i in digits(b, k)[::-1][: i + 1]:
        before = t, c, d
        first = [x * b_i + y + z for x, y, z in zip(mine, t, c, strict=True)]
        m = (first[-1] + d[-1]) * n_prime % 10
        second = [x * m + y % 10 + z for x, y, z in zip(theirs, first, d, strict=True)]
        c, d = [x // 10 for x in first], [x // 10 for x in second]
        t = [x % 10 for x in (second[-1], *second[:-1])]
    picture, width = Picture(), 52

    def one(rank: int, fill: str) -> list[str]:
        return [fill if place == rank else PLAIN for place in reversed(range(k))]

    def split(totals: list[int]) -> list[str]:
        return [f"{total // 10} | {total % 10}" for total in totals]

    picture.row("rank", reversed(range(k)), width, None)
    picture.row("a", mine, width)
    picture.row("b", digits(b, k), width, one(i, BLUE), f"shuffle 1: all get bᵢ = {b_i}")
    picture.row("n", theirs, width, note=f"n′ = {n_prime}")
    held = [", ".join(map(str, three)) for three in zip(*before, strict=True)]
    picture.row("t, c, d before", held, width, WHITE)
    note = f"c | low; shuffle 2: m = ({first[-1] % 10} + {before[2][-1]})·n′ mod 10 = {m}"
    picture.row("a·bᵢ + t + c", split(first), width, one(0, ORANGE), note)
    picture.row("m·n + low + d", split(second), width, note="d | low; rank 0's low is now 0")
    held = [", ".join(map(str, three)) for three in zip(t, c, d, strict=True)]
    picture.row("t, c, d after", held, width, GREEN, "shuffle 3: t is the low of the rank above")
    total = sum(sum(x) * 10**j for j, x in enumerate(zip(t[::-1], c[::-1], d[::-1], strict=True)))
    last = f" That was the last round: {total} mod n = {total % n} = a·b / R mod n." * (i == k - 1)
    return picture.saying(
        f"Round i = {i}. Each column is a thread, and a bar divides a carry from a low digit. With "
        f"t + c + d for each digit, the group now holds {total}.{last}"
    )
