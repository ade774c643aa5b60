"""Make GMP a fair peer on a CPU that is newer than itself.

GMP for x86-64 holds routines for each CPU model that it knew at its release, and calls them
through a table. On a later model it fills the table with generic routines, which flatters every
comparison with it. We fill the table as GMP does for the vendor's latest model that it knows.
"""

import ctypes
import math
import random
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import gmpy2

from rsa_kernels.loading import sheltered


class Tuning(NamedTuple):
    """What GMP 6.3 chooses for one CPU model."""

    model: str
    routines: dict[str, str]
    """By the suffix of their symbols."""
    thresholds: Sequence[int]
    """The sizes, in 64-bit limbs, at which products, squares and remainders change algorithm."""


ZEN = Tuning(
    "Zen",
    {
        "zen": "addlsh1_n addmul_1 com copyd copyi gcd_11 lshift lshiftc mul_1 mul_basecase "
        "mullo_basecase rshift sqr_basecase sublsh1_n submul_1"
    },
    (16, 107, 32, 114, 22),
)
SKYLAKE = Tuning(
    "Skylake",
    {
        "core2": "com copyd copyi preinv_divrem_1 sublsh1_n",
        "coreisbr": "addlsh1_n addlsh2_n cnd_add_n cnd_sub_n divrem_1 gcd_11 lshift lshiftc rshift",
        "coreihwl": "add_n addmul_2 redc_1 sub_n submul_1",
        "coreibwl": "addmul_1 mul_1 mul_basecase mullo_basecase sqr_basecase",
    },
    (26, 73, 32, 117, 20),
)

_INSTRUCTIONS = ("adx", "bmi", "bmi2", "lzcnt", "ssse3")
_ROUTINES = 37
"""The table has this many addresses, and then the thresholds."""
_GENERIC_THRESHOLDS = [20, 130, 30, 200, 20]

# A letter for each argument, which `_outcome` explains. "=" marks a routine that returns a limb.
_SIGNATURES = {
    **dict.fromkeys(["add_n", "addlsh1_n", "addlsh2_n", "sub_n", "sublsh1_n"], "=ruvn"),
    **dict.fromkeys(["cnd_add_n", "cnd_sub_n"], "=wruvn"),
    **dict.fromkeys(["addmul_1", "mul_1", "submul_1"], "=runw"),
    **dict.fromkeys(["lshift", "lshiftc", "rshift"], "=runs"),
    **dict.fromkeys(["com", "copyd", "copyi", "sqr_basecase"], "run"),
    "addmul_2": "=runv",
    "divrem_1": "=r0unw",
    "gcd_11": "=wm",
    "mul_basecase": "runvn",
    "mullo_basecase": "ruvn",
    "preinv_divrem_1": "=r0unwq0",
    "redc_1": "=ruvni",
}

_lock = threading.Lock()


def tune_gmp() -> str | None:
    """Replace GMP's generic routines, and give the CPU model whose routines it got, if any.

    Only the first call does anything. Call it only in a process that measures. Other threads may
    be inside GMP meanwhile: it sets its table up under them in the same way.
    """
    with _lock:
        return _tune()


def tuned_for() -> str | None:
    """What `tune_gmp` gave, if it has been called."""
    return tune_gmp() if _tune.cache_info().currsize else None


def gmp_is_generic() -> bool:
    """Whether GMP now runs routines that are tuned for no recent CPU."""
    return (table := _table()) is not None and _address("addmul_1_x86_64") in table[:8]


@cache
def _tune() -> str | None:
    table = _table()
    # Another layout of the table, as a later GMP may have, would not show these thresholds here.
    if table is None or not gmp_is_generic() or table[_ROUTINES:] != _GENERIC_THRESHOLDS:
        return None
    if not (tuning := _for_this_cpu()):
        return None
    generic, tuned = table[:], [*table[:_ROUTINES], *tuning.thresholds]
    for suffix, names in tuning.routines.items():
        for name in names.split():
            old = _address(f"{name}_x86_64") or _address(f"{name}_fat")
            new = _address(f"{name}_{suffix}")
            if not (new and old and old in generic and _agree(name, old, new)):
                return None
            tuned[generic.index(old)] = new
    table[:] = tuned  # Entry by entry, so another thread finds a whole address, old or new.
    if _computes_rightly():
        return tuning.model
    table[:] = generic
    return None


@sheltered
def _for_this_cpu() -> Tuning | None:
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    if not all(map(features.get, _INSTRUCTIONS)):
        return None
    return ZEN if features.get("sse4a") else SKYLAKE  # Only AMD's designs have SSE4a.


@cache
def _library() -> ctypes.CDLL:
    """gmpy2's extension, through which the symbols of the GMP that it loaded are found."""
    return ctypes.CDLL(gmpy2.gmpy2.__file__)


def _table() -> Any:
    """GMP's table as an array of ctypes, or None."""
    gmpy2.powmod(3, 1 << 64, (1 << 256) + 1)  # GMP chooses its routines on first use.
    try:
        length = _ROUTINES + len(_GENERIC_THRESHOLDS)
        return (ctypes.c_size_t * length).in_dll(_library(), "__gmpn_cpuvec")
    except (OSError, ValueError):  # A build for one CPU, or for Arm, has no such table.
        return None


def _address(routine: str) -> int | None:
    return ctypes.cast(getattr(_library(), f"__gmpn_{routine}", 0), ctypes.c_void_p).value


def _agree(name: str, old: int, new: int) -> bool:
    """Whether two routines do the same, found out before GMP can call the new one.

    The sizes reach every remainder of an unrolled loop, and stay within the generic square's limit.
    """
    return all(_outcome(name, old, n) == _outcome(name, new, n) for n in range(2, 20))


def _outcome(name: str, address: int, n: int) -> tuple[int | None, bytes]:
    """What a routine returns and writes for seeded operands of n limbs."""
    rng, limb = random.Random(n), 1 << 64
    r, u, v = ((ctypes.c_uint64 * (2 * n)).from_buffer_copy(rng.randbytes(16 * n)) for _ in "ruv")
    v[0] |= 1
    w = rng.randrange(limb // 2 + 1, limb, 2)
    arguments = {
        "r": ctypes.addressof(r),  # The result.
        "u": ctypes.addressof(u),
        "v": ctypes.addressof(v),
        "n": n,
        "w": w,  # An odd limb with its top bit set.
        "q": (limb**2 - 1) // w - limb,  # Its reciprocal, for a division.
        "m": v[0],
        "i": pow(-v[0], -1, limb),  # Montgomery's constant for the modulus v.
        "s": rng.randrange(1, 64),  # A shift.
        "0": 0,
    }
    _, returns, letters = _SIGNATURES[name].rpartition("=")
    kind = ctypes.CFUNCTYPE(ctypes.c_uint64 if returns else None, *[ctypes.c_uint64] * len(letters))
    return kind(address)(*(arguments[letter] for letter in letters)), bytes(r)


def _computes_rightly() -> bool:
    """Whether GMP agrees with Python's integers, at sizes on both sides of every threshold."""
    rng = random.Random(0)
    for limbs in [*range(1, 40), *range(40, 260, 11)]:
        a, b, n = (rng.getrandbits(64 * limbs) | 1 for _ in range(3))
        x, product = gmpy2.mpz(a), a * b
        pairs = [
            (x * b, product),
            (x * x, a * a),
            (divmod(gmpy2.mpz(product), n), divmod(product, n)),
            (gmpy2.gcd(x, b), math.gcd(a, b)),
            (gmpy2.powmod(x, 23, n), pow(a, 23, n)),
        ]
        if any(ours != pythons for ours, pythons in pairs):
            return False
    return True
