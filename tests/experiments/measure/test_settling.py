"""An open claim gets more rounds of its own cells, and a busy machine never counts against it."""

import itertools
import random
from collections import Counter
from contextlib import contextmanager

import pytest

from rsa_lab import load_run
from rsa_lab.experiments import Timed, Trial, exceeds, not_testable, reproduced_if
from rsa_lab.experiments.measure.answers import Answer
from rsa_lab.experiments.measure.columns import from_samples
from rsa_lab.experiments.measure.rounds import BUSY, interval
from rsa_lab.experiments.start import start_run_on
from rsa_lab.experiments.store.samples import Sample
from tests.experiments.papers.rehearsal import InventedHost
from tests.experiments.toy import absent


def shared_machine(source, *, busy):
    """The pace of two cores, each of which is now and then 1.6 times slower for a while.

    A busy machine gives about one core's worth between them, by fits and starts.
    """
    slow = [False, False]
    while True:
        slow = [was != (source.random() < (0.12 if was else 0.04)) for was in slow]
        one, both = 1 + 0.6 * slow[0], 1 + 0.6 * any(slow)
        noise = source.lognormvariate(0, 0.3 if busy else 0.06)
        yield one * source.lognormvariate(0, 0.06), both * (2 if busy else 1) * noise


def verdict_on_noise(seed, gain, threshold, *, busy):
    machine, samples = shared_machine(random.Random(seed), busy=busy), []
    for number in range(60):
        (one, _), (_, two), (control, _), (_, both) = itertools.islice(machine, 4)
        cores = 2 * control / both
        samples += [
            Sample("s", "", "one", number, seconds=one / 100, round=number),
            Sample("s", "", "two", number, "total", two / gain / 100, 1, "", number, 2, cores),
        ]
        if number % 4 == 3:
            times = from_samples(samples, "s", "total", "median")
            ratio = times.at(implementation="one") / times.at(implementation="two")
            if (answer := exceeds(ratio, threshold)) is not Answer.UNCLEAR:
                break
    return answer


@pytest.mark.parametrize(
    ("gain", "threshold", "right"), [(1.9, 1.5, Answer.YES), (0.95, 1.3, Answer.NO)]
)
def test_on_a_shared_machine_most_verdicts_are_right_and_hardly_any_wrong(gain, threshold, right):
    idle = Counter(verdict_on_noise(seed, gain, threshold, busy=False) for seed in range(100))
    busy = Counter(verdict_on_noise(seed, gain, threshold, busy=True) for seed in range(50))
    assert idle[right] >= 85
    assert idle[~right] <= 2
    assert busy[~right] <= 1


@pytest.mark.parametrize(("free", "shown"), [(1, (2, 1, 2)), (8, (1, 1, 1))])
def test_busy_rounds_are_left_out_only_where_enough_others_remain(free, shown):
    rounds = [(1.0, 2.0)] * free + [(2.0, 1.0)] * 2
    samples = [
        Sample("s", "", "a", n, "total", t, 1, "", n, 2, c) for n, (t, c) in enumerate(rounds)
    ]
    assert from_samples(samples, "s", "total", "median").entries["a",][:3] == shown


def test_an_interval_narrows_and_holds_the_median_however_often_it_is_asked():
    source, misses, widths = random.Random(1), 0, Counter()
    for _ in range(200):
        values = [source.gauss(0, 1) for _ in range(64)]
        spans = {count: interval(values[:count]) for count in range(8, 65)}
        misses += any(low > 0 or high < 0 for low, high in spans.values())
        widths += {count: high - low for count, (low, high) in spans.items()}
    assert misses <= 10
    assert widths[8] > 1.5 * widths[24] > 2 * widths[64]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Begins a run on two cores, and times a job that gains 1.8 on two threads, beside another."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)

    def begin(clock=lambda sweep, way, threads: 0.01 / (1, 1.8, 1.8)[threads - 1], **host):
        run = start_run_on(InventedHost(2, 2, clock=clock, **host), "toy", "quick", repeats=3)
        ways = dict.fromkeys(["job", "other"], work)
        times = run.sweep("s", threads=[1, 2, 3], implementations=ways)
        return run, times["job"].at(threads=1) / times["job"]

    return begin


def work(threads):
    return Trial(lambda: 1, bool, workers=threads)


def judged(run, gain, threshold, kind="supporting"):
    run.claim("t-1", "", "", kind, gain=gain, drift=run.drift)(
        lambda gain, drift: reproduced_if(
            exceeds(gain, threshold, drift), f"{float(gain):.1f}", "So."
        )
    )
    saved = load_run("notebook")
    rounds = saved.samples.groupby(["implementation", "row"]).size()
    return next(saved.claims.itertuples()), rounds


def test_rows_that_did_not_take_turns_do_so_for_a_claim_and_no_other_cell_is_timed(lab):
    run, gain = lab()
    claim, rounds = judged(run, gain.at(threads=2), 1.5)
    assert (claim.verdict, claim.remedy) == ("reproduced", "")
    assert (
        "1.8, with a 95% interval of 1.8 to 1.8 from 8 rounds; the threshold is 1.5" in claim.reason
    )
    assert rounds.tolist() == [11, 11, 3, 3, 3, 3]


def test_a_rule_that_reads_a_column_from_outside_gains_the_rounds_too(lab):
    run, gain = lab()
    run.claim("t-1", "", "")(lambda: reproduced_if(exceeds(gain.at(threads=2), 1.5), "", "So."))
    assert load_run("notebook").claims.verdict[0] == "reproduced"


def test_a_table_made_earlier_gains_the_rounds_and_is_not_stale(lab):
    second = itertools.chain([0.02] * 3, itertools.repeat(0.005))
    run, gain = lab(lambda _, way, threads: next(second) if (way, threads) == ("job", 2) else 0.01)
    run.table("gain", {"gain": gain})
    judged(run, gain.at(threads=2), 1.5)
    run.table("later", {"gain": gain})
    for table in load_run("notebook").tables["toy"].values():
        assert table.gain[1] == 2
        assert "stale" not in table.note[1]


def test_a_busy_machine_is_named_and_gives_no_verdict(lab):
    run, gain = lab(lambda *_, threads: 0.01, free=1.1)
    claim, _ = judged(run, gain.at(threads=2), 1.5)
    assert claim.verdict == "inconclusive"
    assert "gave 2 threads of a control job only 1.1 cores' worth" in claim.reason
    assert "nothing else to do" in claim.remedy
    assert BUSY in gain.entries[(2,)].notes


@pytest.mark.parametrize(
    ("gained", "free", "verdict"),
    [
        (1.4, 2, "not reproduced"),
        (1.25, 1.6, "inconclusive"),  # A whole second core might have made it 1.56.
        (1.4, 1.6, "reproduced"),  # Two thirds of what the control gained.
        (1.6, 1.1, "reproduced"),  # Whatever the control met, the job did gain.
    ],
)
def test_a_gain_is_weighed_against_the_cores_that_there_were(lab, gained, free, verdict):
    run, gain = lab(lambda *_, threads: 0.01 / (1, gained, 1)[threads - 1], free=free)
    assert judged(run, gain.at(threads=2), 1.5)[0].verdict == verdict


def test_a_busy_machine_does_not_make_a_rival_of_threads_win(lab):
    run, gain = lab(lambda *_, threads: 0.01 * threads, free=1.1)
    assert judged(run, 1 / gain.at(threads=2), 1.5)[0].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("threshold", "verdict"), [(1.5, "reproduced"), (2.5, "not testable here")]
)
def test_a_lack_of_cores_does_not_count_against_a_paper_either(lab, threshold, verdict):
    run, gain = lab()
    assert judged(run, gain.at(threads=3), threshold)[0].verdict == verdict


@pytest.mark.parametrize(("kind", "seconds"), [("supporting", 15), ("main", 45)])
def test_a_claim_on_its_threshold_stops_at_the_time_limit(lab, kind, seconds, monkeypatch):
    noise = itertools.cycle([0.009, 0.011])
    run, gain = lab(lambda _, way, threads: next(noise) if threads == 2 else 0.01)
    monkeypatch.setattr(InventedHost, "now", lambda host: 250 * host._now)  # Half a second a round.
    claim, rounds = judged(run, gain.at(threads=2), 1, kind)
    assert claim.verdict == "inconclusive"
    assert 2 * seconds - 2 <= rounds.max() - 3 <= 2 * seconds


def test_slow_cells_far_from_their_threshold_need_no_more_rounds(lab):
    run, gain = lab(lambda *_, threads: 30 / threads**6)
    claim, rounds = judged(run, gain.at(threads=2), 2)
    assert (claim.verdict, rounds.max()) == ("reproduced", 3)


def test_a_workload_that_cannot_run_again_leaves_the_claim_open_and_its_cells_whole(lab):
    (run, _), chances = lab(), iter(range(2))

    @contextmanager
    def once(n):
        if next(chances, None) is None:
            raise RuntimeError("the world has ended")
        yield Trial(lambda: Timed(1, 1), bool)

    run._ledger.rig.host.clock = lambda *_, n: 0.01 * n
    times = run.sweep("t", n=[1, 2], implementations={"a": once})["a"]
    claim, _ = judged(run, times.at(n=2) / times.at(n=1), 1.5)
    assert (claim.verdict, claim.measured) == ("inconclusive", "2.0")
    assert "the world has ended" in claim.reason


def test_no_other_machine_is_asked_for_where_this_one_will_do(lab):
    run, _ = lab()
    run.claim("t-1", "", "")(lambda: not_testable("Too short a key.", cores=2))
    assert load_run("notebook").claims.remedy[0] == "Run `rsa-lab reproduce toy --profile paper`."


def test_an_untestable_claim_names_the_hardware_and_the_command(lab):
    run, _ = lab()
    run.claim("t-2", "", "")(
        lambda: not_testable("No.", gpu=True, cores=8, bits=[1, 2], name="a b")
    )
    empty = run.sweep("t", n=1, implementations={"gpu": absent("no CUDA device")})["gpu"]
    claim, _ = judged(run, empty, 1)
    assert "no CUDA device" in claim.reason
    assert load_run("notebook").claims.remedy[1] == (
        "On a machine with an NVIDIA GPU and 8 physical cores, run "
        "`rsa-lab reproduce toy --profile paper -p bits 1,2 -p name 'a b'`."
    )
