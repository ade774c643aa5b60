"""Which kernel runs, and why. Races are timed by a clock that the test sets."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import rsa_lab
from rsa_kernels.cuda.rns.plan import PLANS
from rsa_lab.arithmetic import probe
from rsa_lab.arithmetic import ring as rings
from rsa_lab.arithmetic.cuda import CudaBackend, find_card
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.rns import fitness, method
from rsa_lab.arithmetic.cuda.rns.method import Rns, TensorCoresUnfit
from rsa_lab.arithmetic.cuda.rns.powers import Powers
from rsa_lab.arithmetic.cuda.runtime import card, device
from rsa_lab.arithmetic.cuda.summary import describe_choice
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.primitives import Power
from rsa_lab.arithmetic.ring import Choice

DEFAULT, FORCED, FORBIDDEN = (CudaBackend(tensor_cores=knob) for knob in (None, True, False))
N, EXPONENT, WAVE = 2**512 - 569, 0b1011_0111, 256
LARGE = Job(Power, 512, 10**6, 512)

pytestmark = pytest.mark.usefixtures("emulator", "unchecked")


class Track:
    """Counts each kernel's batches, and gives each the time that `share` implies."""

    def __init__(self):
        self.share, self.now, self.runs, self.cache = 0.3, 0.0, Counter(), {}

    def timed(self, kind):
        power = kind.power

        def run(*arguments):
            self.runs[kind] += 1
            self.now += self.share if kind is Powers else 1
            return power(*arguments)

        return run

    def kernels_for(self, count, backend=DEFAULT):
        """Those that run in a call, whose answers must be right."""
        self.runs.clear()
        bases = [random.Random(index).randrange(N) for index in range(count)]
        assert rsa_lab.powmod(bases, EXPONENT, N, backend=backend) == [
            pow(x, EXPONENT, N) for x in bases
        ]
        return dict(self.runs)


@pytest.fixture
def track(emulator, monkeypatch):
    """A card that passes for a real one, so slow that a wave with a short exponent is much work."""
    track, emulator.hardware.clock_rate = Track(), 1000
    monkeypatch.setattr(card, "EMULATOR_NAME", "none")
    monkeypatch.setattr(fitness, "RACE_EXPONENT_BITS", EXPONENT.bit_length())
    monkeypatch.setattr(fitness, "RACE_WAVES", 1)
    monkeypatch.setattr(fitness, "perf_counter", lambda: track.now)
    monkeypatch.setattr(fitness, "read_entry", lambda *path: track.cache.get(path))
    monkeypatch.setattr(
        fitness, "write_entry", lambda data, *path: track.cache.update({path: data})
    )
    for kind in Powers, Groups:
        monkeypatch.setattr(kind, "power", track.timed(kind))
    yield track
    device._device_of.cache_clear()


def restart():
    fitness._faults.clear()
    fitness._shares.clear()
    rings._remembered.clear()
    rings.forget_estimates()


def test_a_winner_takes_large_batches_and_a_small_warm_up_settles_that(track, monkeypatch):
    track.kernels_for(1)
    monkeypatch.setattr(device.Device, "_machine_code", None)  # Nothing more may be loaded.
    assert track.kernels_for(WAVE) == {Powers: 1}
    assert track.kernels_for(1) == {Groups: 1}
    assert track.kernels_for(WAVE, FORBIDDEN) == {Groups: 1}
    assert "tensor-core kernel in large batches: it took 30%" in describe_choice(512)


def test_a_later_process_checks_the_winner_again_but_does_not_race(track):
    track.kernels_for(1)
    restart()
    assert track.kernels_for(1) == {Powers: 1, Groups: 1}
    assert track.kernels_for(WAVE) == {Powers: 1}


@pytest.mark.parametrize("share", [0.95, 2])
def test_a_loser_never_runs_again_unless_forced(track, share):
    track.share = share
    track.kernels_for(1)
    assert track.kernels_for(WAVE) == {Groups: 1}
    restart()
    assert track.kernels_for(WAVE) == {Groups: 1}
    assert f"usual kernel: the tensor-core kernel took {share:.0%}" in describe_choice(512)
    assert track.kernels_for(1, FORCED) == {Powers: 2}  # The first is its self-check.


def test_the_usual_kernel_races_with_its_default_knobs(track, monkeypatch):
    knobs, race = [], fitness._race
    monkeypatch.setattr(fitness, "_race", lambda *given: knobs.append(given[0]) or race(*given))
    track.kernels_for(1, CudaBackend(block_size=32))
    assert knobs == [DEFAULT]


def test_auto_may_choose_it_on_a_card_whose_rates_are_unknown(track, monkeypatch):
    monkeypatch.delenv("RSA_LAB_RATES")
    chosen = Choice(Rns, 0.0, DEFAULT, Power)
    assert not probe.settle_rates(chosen, 1000)  # The usual kernel's probes are not for it.
    assert Rns.load_seconds(LARGE, DEFAULT) > 0
    track.kernels_for(1)
    assert Rns.load_seconds(LARGE, DEFAULT) == 0


def test_a_race_holds_only_for_its_own_card_driver_and_size(track):
    track.kernels_for(1)
    raced = find_card()
    assert fitness.known_share(replace(raced, index=1), 512) == pytest.approx(0.3)
    assert fitness.known_share(raced, 384) is None
    for change in {"name": "another"}, {"multiprocessors": 7}, {"driver": "99.0"}:
        assert fitness.known_share(replace(raced, **change), 512) is None


@pytest.mark.parametrize("fewest_wrong", [0, WAVE], ids=["in the self-check", "only in the race"])
def test_the_usual_kernel_stands_in_for_one_that_is_wrong(track, monkeypatch, fewest_wrong):
    right = Powers.power
    monkeypatch.setattr(
        Powers, "power", lambda self, x, e: x if len(x) >= fewest_wrong else right(self, x, e)
    )
    ring = DEFAULT.make_ring([N], "auto")
    assert ring.to_ints(ring.using(Rns).power(ring.from_ints([2] * WAVE), [3])) == [8] * WAVE
    assert track.kernels_for(WAVE) == {Groups: 1}
    assert "usual kernel: the tensor-core kernel failed its self-check" in describe_choice(512)
    assert not track.cache


@pytest.mark.parametrize(
    "change",
    [{"bits": 2049}, {"bits": 256}, {"exponent_bits": 7}, {"exponent_bits": 16_385}, {"moduli": 17},
     {"reduction": "barrett"}, {"reduction": "montgomery"}, {"items": 1}],
    ids=str,
)  # fmt: skip
def test_only_jobs_like_the_race_are_offered_to_it(track, change):
    assert DEFAULT.cheapest(LARGE)[0] is Rns
    assert DEFAULT.cheapest(LARGE._replace(**change))[0] is Groups
    assert not track.runs


def test_the_emulator_runs_it_only_when_forced():
    assert DEFAULT.cheapest(LARGE)[0] is Groups
    assert describe_choice().endswith("usual kernel: an emulated card cannot time a race")


@pytest.mark.parametrize(
    ("change", "bits", "reason"),
    [
        ({"compute_capability": (7, 5)}, 512, "needs compute capability 8.0"),
        ({"shared_bytes": 163 << 10}, 2048, "needs 168 KiB of shared memory, and .* has 163"),
        ({}, 2049, "moduli of up to 2048 bits, not 2049"),
    ],
)
def test_where_it_does_not_fit_the_reason_is_given(monkeypatch, change, bits, reason):
    small = replace(find_card(), **change)
    for module in method, fitness:
        monkeypatch.setattr(module, "find_card", lambda: replace(small, emulated=False))
    assert DEFAULT.cheapest(LARGE._replace(bits=bits))[0] is Groups
    with pytest.raises(TensorCoresUnfit, match=reason) as refusal:
        rsa_lab.powmod(2, 3, 2**bits - 1, backend=FORCED)
    cause = str(refusal.value).partition("; ")[0]
    assert describe_choice(bits) == f"{bits}-bit moduli take the usual kernel: {cause}"


@pytest.mark.parametrize(
    ("exponent", "moduli", "reduction", "reason"),
    [
        (3, range(3, 20), "auto", "up to 16 moduli at once, not 17"),
        (1 << 16_384, N, "auto", "exponents of up to 16,384 bits"),
        (3, N, "barrett", "not Barrett's"),
    ],
    ids=["moduli", "exponent", "reduction"],
)
def test_forcing_it_on_another_kind_of_job_is_refused(exponent, moduli, reduction, reason):
    with pytest.raises(TensorCoresUnfit, match=reason):
        rsa_lab.powmod(2, exponent, moduli, backend=FORCED, reduction=reduction)


def test_the_plans_fit_an_h100():
    assert not any(fitness.obstacle(find_card(), plan.bits) for plan in PLANS)
