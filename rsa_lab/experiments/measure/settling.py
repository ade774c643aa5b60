"""Timing a claim's own cells until its rule gives a verdict, and saying how that ended."""

import math
import shlex
import statistics
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

from rsa_lab.experiments.measure.answers import Answer, Question, noting_questions
from rsa_lab.experiments.measure.columns import Entry
from rsa_lab.experiments.measure.rounds import BUSY, FEWEST, cores_were_free, interval
from rsa_lab.experiments.measure.sweeps import Plan
from rsa_lab.experiments.measure.timer import Rig, Timer
from rsa_lab.experiments.measure.timing import EmptyCell, Host, WrongResult
from rsa_lab.experiments.measure.verdicts import Needs, Verdict, without_nan
from rsa_lab.experiments.store.claims import INCONCLUSIVE, NOT_TESTABLE
from rsa_lab.experiments.store.samples import Sample, SampleLog

CLAIM_SECONDS = {"smoke": 1, "quick": 15, "paper": 60}
"""How long one claim may go on timing. A main claim gets three times as long, except at smoke."""
MOST_ROUNDS = 1000
_MOST_FIGURES = 3


class Judgement(NamedTuple):
    verdict: Verdict
    questions: list[Question]

    @property
    def unclear(self) -> list[Entry]:
        """The timed entries that keep the claim open."""
        asked = self.questions if self.verdict.verdict == INCONCLUSIVE else []
        return [q.entry for q in asked if q.answer is Answer.UNCLEAR and q.entry.cells]


def judge(rule: Callable[[], Verdict]) -> Judgement:
    with noting_questions() as questions:
        return Judgement(without_nan(rule()), questions)


def time_limit(profile: str, kind: str) -> float:
    return CLAIM_SECONDS[profile] * (3 if kind == "main" and profile != "smoke" else 1)


def settle(
    rule: Callable[[], Verdict],
    plan_of: Callable[[str], Plan],
    rig: Rig,
    log: SampleLog,
    seconds: float,
) -> Verdict:
    """The rule's verdict once more rounds have settled it, or `seconds` have passed.

    `rule` must see the samples that are added to `log`. `plan_of` gives a sweep's plan, and raises
    EmptyCell if that sweep cannot be timed further.
    """
    found, timers, obstacle = judge(rule), dict[tuple[str, str, str], Timer](), ""
    with ExitStack() as held:
        start, last_round, ask_at, asked_with = rig.host.now(), 0.0, 0, -1
        for turn in count():
            if turn >= ask_at:
                found = judge(rule) if turn else found
                cells = sorted({cell for entry in found.unclear for cell in entry.cells})
                rounds = sum(len(entry.rounds) for entry in found.unclear)
                no_use = turn > 1 and rounds == asked_with  # As for one repeat, picked by number.
                if not cells or no_use:
                    break
                ask_at, asked_with = turn + 1 + turn // 16, rounds
            busy = all(cores_were_free(e.rounds.values()) is False for e in found.unclear)
            expected = last_round if turn else max(entry.longest for entry in found.unclear)
            spent = rig.host.now() - start
            if turn >= MOST_ROUNDS or spent + expected > (seconds / 3 if busy else seconds):
                found = judge(rule) if turn else found
                break
            try:
                plans = {sweep: plan_of(sweep) for sweep, _, _ in cells}
                for cell in (cell for cell in cells if cell not in timers):
                    timers[cell] = Timer(rig, Sample(*cell), MOST_ROUNDS)
                    plans[cell[0]].prepare(timers[cell], held)
                before = rig.host.now()
                rig.take_round([timers[cell] for cell in cells], turn, _Further(log))
                last_round = rig.host.now() - before
            except WrongResult:
                raise
            except Exception as error:  # What a workload relied on may be gone by now.
                obstacle = f" Its cells could not be timed further: {error}."
                found = judge(rule)
                break
    reason = " ".join([found.verdict.reason, *_figures(found), *_why_open(found)]) + obstacle
    return found.verdict._replace(reason=reason)


class _Further(SampleLog):
    """A run's log, for cells that have been timed: one that now fails keeps what it has."""

    def __init__(self, log: SampleLog) -> None:
        self._log, self._totals = log, log._totals

    def add(self, samples: list[Sample]) -> None:
        if samples[0].seconds is None:
            raise EmptyCell(samples[0].note)
        self._log.add(samples)


def _figures(found: Judgement) -> list[str]:
    """A sentence for each timed figure that the verdict turns on, with interval and threshold."""
    asked = [q for q in found.questions if q.entry.cells and q.answer is not Answer.MISSING]
    thresholds: dict[str, dict[str, None]] = {}
    for question in asked:
        thresholds.setdefault(_figure(question), {})[_short(question.threshold)] = None
    asked.sort(key=lambda q: (q.answer is not Answer.UNCLEAR, _distance(q)))
    nearest = [*dict.fromkeys(map(_figure, asked))][:_MOST_FIGURES]
    return [
        f"{figure}; the threshold{'s are' if len(levels) > 1 else ' is'} {' and '.join(levels)}."
        for figure, levels in thresholds.items()
        if figure in nearest
    ]


def _figure(question: Question) -> str:
    entry, values = question.entry, question.values
    low, high = map(_short, interval(values) if values else (entry.low, entry.high))
    if values:
        span = f"a 95% interval of {low} to {high} from {len(values)} rounds{question.how}"
    elif len(entry.rounds) >= FEWEST:
        span = f"a 95% interval of {low} to {high} from {len(entry.rounds)} rounds, some busy"
    else:
        span = f"a range of {low} to {high} from too few rounds for an interval"
    return f"The value is {_short(entry.value)}, with {span}"


def _why_open(found: Judgement) -> list[str]:
    if found.verdict.verdict == NOT_TESTABLE:
        lacking = (q.entry for q in found.questions if q.answer is Answer.MISSING)
        causes = dict.fromkeys(note for entry in lacking if entry.empty for note in entry.notes)
        return [f"The cause: {'; '.join(causes)}."] * bool(causes)
    for entry in found.unclear:
        rounds = [each for each in entry.rounds.values() if each.workers > 1]
        if rounds and (BUSY in entry.notes or abs(math.log(entry.on_whole_cores)) > 0.2):
            cores = statistics.median(each.cores for each in rounds)
            return [
                f"The machine was busy: it gave {rounds[0].workers} threads of a control job only "
                f"{cores:.1f} cores' worth, which does not count against the paper."
            ]
    if any(question.answer is Answer.UNCLEAR for question in found.questions):
        return ["That was not settled in the time allowed."] * (found.verdict[0] == INCONCLUSIVE)
    return []


def remedy(verdict: Verdict, notebook: str, again: str, host: Host) -> str:
    """What would decide an open claim. `again` says how to give this very run more rounds."""
    if verdict.verdict == INCONCLUSIVE:
        return f"While the machine has nothing else to do, {again} to add rounds."
    if verdict.verdict != NOT_TESTABLE:
        return ""
    gpu, cores, mpi, parameters = verdict.needs
    wanted = ["an NVIDIA GPU"] * gpu + [f"{cores} physical cores"] * bool(cores) + ["MPI"] * mpi
    if verdict.needs == Needs():
        wanted = ["what this run lacked"]
    elif cores <= host.physical_cores and not mpi and (not gpu or host.has_gpu()):
        wanted = []  # This machine will do.
    command = ["rsa-lab", "reproduce", notebook, "--profile", "paper", *_options(parameters)]
    where = f"On a machine with {' and '.join(wanted)}, run" if wanted else "Run"
    return f"{where} `{shlex.join(command)}`."


def _options(parameters: Mapping[str, object]) -> list[str]:
    return [
        word
        for name, value in parameters.items()
        for word in ("-p", name, ",".join(map(str, value if isinstance(value, list) else [value])))
    ]


def _distance(question: Question) -> float:
    return float(abs(question.entry.value - question.threshold) / (abs(question.threshold) or 1))


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"
