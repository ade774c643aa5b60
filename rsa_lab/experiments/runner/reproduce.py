"""`rsa-lab reproduce`: run the planned notebooks one after another, whatever befalls each."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from rsa_lab.experiments.present.report import write_report
from rsa_lab.experiments.present.saved import read_results
from rsa_lab.experiments.runner.kernel import execute
from rsa_lab.experiments.runner.planning import Request, Task, plan
from rsa_lab.experiments.runner.progress import Progress, duration
from rsa_lab.experiments.store.earlier import vacate
from rsa_lab.experiments.store.locks import try_lock
from rsa_lab.experiments.store.records import COMPLETE, read_record, write_manifest
from rsa_lab.experiments.store.seals import write_record


def reproduce(request: Request) -> int:
    """The exit status: 0, 1 if a notebook failed, or 128 plus the signal that stopped the run."""
    planned = plan(request)
    tasks = [t for t in planned if t.record["status"] != COMPLETE]
    failed = []
    with _sole_use_of(request.folder), _noting_signals() as signals:
        for task in tasks:
            task.prepare()
        if tasks:
            print("Kernels are compiled on first use, outside the timers.", flush=True)
        for task in (task for task in planned if task.record["status"] == COMPLETE):
            print(f"{task.notebook.slug}: complete, and nothing has changed", flush=True)
        for at, task in enumerate(tasks):
            if signals:
                break
            name = f"{task.notebook.slug} ({at + 1} of {len(tasks)}, {task.record['profile']})"
            later = sum(other.expected_seconds for other in tasks[at + 1 :])
            progress = Progress(name, task.working.samples, task.expected_seconds, later)
            try:
                error = _perform(task, request, progress, signals)
            except OSError as trouble:
                error = str(trouble)
            if not error:
                print(f"{name}: done in {duration(progress.elapsed)}", flush=True)
            elif not signals:
                failed.append(task.notebook.slug)
                ended_in = task.working if task.working.results.exists() else task.final
                trace = ended_in.results / "notebook.ipynb"
                where = f" (see {trace})" if trace.exists() else ""
                print(f"{name}: failed: {error}{where}", file=sys.stderr, flush=True)
        if signals or failed:
            what = "Stopped" if signals else f"Failed: {', '.join(failed)}"
            print(f"{what}. The timings so far are kept; go on with --resume.", file=sys.stderr)
        write_manifest(request.folder)
        if not signals:
            results = read_results(request.folder.resolve(), skip_damaged=True)
            print(f"Report: {write_report({request.run: results}, request.folder)}")
    return 128 + signals[0] if signals else int(bool(failed))


def _perform(task: Task, request: Request, progress: Progress, signals: list[int]) -> str | None:
    """Run one notebook and record how it ended. Returns its error, if any."""

    def watch(cells_done: float) -> bool:
        progress.show(cells_done)
        return bool(signals)

    with contextlib.closing(progress):
        write_record(task.working, {**task.record, "status": "running"})
        write_manifest(task.final.results.parent)
        error = execute(task.notebook, task.injected, task.working, request.required, watch)
    status = ("interrupted" if signals else "failed") if error else COMPLETE
    seconds = round(task.record["seconds"] + progress.elapsed, 1)
    record = {**read_record(task.working.record), "status": status, "seconds": seconds}
    if not error and "notebook" in record:
        record["notebook"] = Path(record["notebook"]).name  # Only `--resume` needs the path.
    for sweep, why in record["retimed"].items():
        print(f"{task.notebook.slug}: {sweep} was timed again, since {why}.", flush=True)
    write_record(task.working, record)
    # A finished result outlives a failed attempt, unless that has found its code out of date.
    outdated = request.resume and (record["retimed"] or task.edited)
    if task.working != task.final and (not error or outdated):
        vacate(task.final)
        task.working.move_to(task.final)
    return error


@contextlib.contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C, SIGTERM and hang-ups, so that none arrives in the middle of a write."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    before = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not try_lock(descriptor):
            raise ValueError(f"another process is writing {folder}; use another --run")
        yield
    finally:
        os.close(descriptor)
