"""Whether the RNS kernel may run on this card: it must fit, pass its self-check and win a race."""

import hashlib
import random
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from time import perf_counter

import numpy as np

from rsa_kernels.cache import read_entry, source_digest, write_entry
from rsa_kernels.cuda import build
from rsa_kernels.cuda.rns.plan import PLANS, Plan
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.ring import CudaKnobs, CudaRing
from rsa_lab.arithmetic.cuda.rns.powers import LEAST_CAPABILITY, WARPS, Powers, plan_for
from rsa_lab.arithmetic.cuda.runtime.card import Card, find_card
from rsa_lab.arithmetic.cuda.selfcheck import check_moduli
from rsa_lab.arithmetic.cuda.shapes import row_limbs
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.arithmetic.limbs import LIMB_BITS
from rsa_lab.arithmetic.ring import forget_estimates
from rsa_lab.arithmetic.stress import stressing_residues

RACE_EXPONENT_BITS = 256
"""Longer exponents favour the RNS kernel, whose conversions cost more. Shorter ones skip it."""
RACE_WAVES = 4
WINNING_SHARE = 0.9
"""Of the usual kernel's time. Anything closer might be noise."""

_CHECK_EXPONENTS = [0b11_10_01_11_00_11_11, 0, 0b10_11_11_10_11_01_01, 1, 0b11_11_10_11]
_WRONG = "the tensor-core kernel failed its self-check on {} at {} bits"

_faults: dict[tuple[Card, Plan], str | None] = {}
"""For each kernel that this process has loaded and checked, why it must not run, or None."""
_shares: dict[tuple[Card, int], float | None] = {}
"""The results of races, by the limbs of the modulus."""


def obstacle(card: Card, bits: int) -> str | None:
    """Why the kernel cannot run, as far as is known without loading it."""
    if bits > PLANS[-1].bits:
        return f"the tensor-core kernel takes moduli of up to {PLANS[-1].bits} bits, not {bits}"
    if card.compute_capability < LEAST_CAPABILITY:
        return f"the tensor-core kernel needs compute capability 8.0, which {card.name} lacks"
    if (needed := 4 * plan_for(bits).shared_words) > card.shared_bytes:
        return (
            f"at {bits} bits the tensor-core kernel needs {-(-needed // 1024)} KiB of shared "
            f"memory, and {card.name} has {card.shared_bytes // 1024}"
        )
    return _faults.get((card, plan_for(bits)))


def is_checked(card: Card, bits: int) -> bool:
    return (card, plan_for(bits)) in _faults


def check(knobs: CudaKnobs, bits: int) -> str | None:
    """The obstacle, once the kernel has been loaded and compared with gmpy2."""
    card = find_card()
    if not obstacle(card, bits) and not is_checked(card, bits):
        plan = plan_for(bits)
        _faults[card, plan] = None if _agrees(knobs, plan) else _WRONG.format(card.name, plan.bits)
        forget_estimates()
    return obstacle(card, bits)


def _agrees(knobs: CudaKnobs, plan: Plan) -> bool:
    """On an odd and an even modulus, each with a whole tile and a part of one."""
    moduli = [check_moduli(plan.bits, odd=True)[0], check_moduli(plan.bits, odd=False)[2]]
    pools = [stressing_residues(n, plan.tile + 3, random.Random(0)) for n in moduli]
    bases = list(chain.from_iterable(zip(*pools, strict=True)))
    ring, oracle = CudaRing(knobs, moduli, "auto"), GmpBackend().make_ring(moduli, "auto")
    found = Powers(ring).power(ring.from_ints(bases), _CHECK_EXPONENTS)
    expected = oracle.power(oracle.from_ints(bases), _CHECK_EXPONENTS)
    return ring.to_ints(found) == oracle.to_ints(expected)


def wave_items(card: Card, bits: int) -> int:
    """A batch that gives each multiprocessor one full block."""
    return card.multiprocessors * WARPS * plan_for(bits).tile


def known_share(card: Card, bits: int) -> float | None:
    """The kernel's time over the usual kernel's, if they have ever raced on such a card."""
    key = card, row_limbs(bits)
    if key not in _shares:
        stored = read_entry(*_entry(*key))
        _shares[key] = float(stored) if stored else None
    return _shares[key]


def settle(knobs: CudaKnobs, bits: int) -> str | None:
    """Check and race the kernel, as far as that is still needed. Why it is not to run, or None."""
    card = find_card()
    if not objection(card, bits) and not check(knobs, bits) and known_share(card, bits) is None:
        _race(type(knobs)(), card, row_limbs(bits))  # A poor block size must not decide it.
        forget_estimates()
    return objection(card, bits)


def objection(card: Card, bits: int) -> str | None:
    """Why the kernel is not to run unless forced, as far as is known without loading it."""
    if reason := obstacle(card, bits):
        return reason
    if card.emulated:
        return "an emulated card cannot time a race"
    if (share := known_share(card, bits)) and share > WINNING_SHARE:
        return f"the tensor-core kernel took {share:.0%} of its time in a race"
    return None


def _race(knobs: CudaKnobs, card: Card, limbs: int) -> None:
    """Both kernels on the same resident batch, which fills the card. They must also agree."""
    bits, source = LIMB_BITS * limbs, random.Random(0)
    ring = CudaRing(knobs, [source.getrandbits(bits) | 1 << bits - 1 | 1], "auto")
    exponents = [source.getrandbits(RACE_EXPONENT_BITS) | 1 << RACE_EXPONENT_BITS - 1]
    shape = RACE_WAVES * wave_items(card, bits), limbs
    bases = rows.upload(
        ring.device, np.random.default_rng(0).integers(2**31, size=shape, dtype="u4")
    )
    rivals = [partial(kind(ring).power, bases, exponents) for kind in (Powers, Groups)]

    def seconds(run: Callable[[], object]) -> float:
        start = perf_counter()
        run()
        ring.wait()
        return perf_counter() - start

    found, expected = (ring.device.download(run().buffer, 4 * limbs * len(bases)) for run in rivals)
    if not np.array_equal(found, expected):
        _faults[card, plan_for(bits)] = _WRONG.format(card.name, bits)
        return
    # They take turns, so that a clock that is still rising favours neither.
    ours, theirs = np.min([[seconds(run) for run in rivals] for _ in range(3)], axis=0)
    _shares[card, limbs] = share = float(ours / theirs)
    write_entry(repr(share).encode(), *_entry(card, limbs))


def _entry(card: Card, limbs: int) -> tuple[str, str]:
    """A result holds for one kind of card, one driver and one version of both kernels."""
    sources = [source_digest(Path(build.__file__).with_name(name)) for name in ("rns", "groups")]
    facts = card.name, card.multiprocessors, card.driver, build.toolchain_digest(), sources, limbs
    return "races", hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
