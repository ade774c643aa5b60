"""Rehearses a notebook's GPU cells on a card of an H100's size whose launches do nothing.

    python -m tests.arithmetic.cuda.rehearsal quick fadhil2014 liu2021 ayub2019 wang2012

prints what those cells would add to a run, as docs/cuda.md has it. Only the statements that lead
up to a sweep are run, and each cell in a process of its own, as if it were the first.
"""

import ast
import itertools
import json
import multiprocessing
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import gmpy2

from rsa_lab import experiments
from rsa_lab.arithmetic.cuda import find_card
from rsa_lab.arithmetic.cuda.rns import fitness
from rsa_lab.arithmetic.cuda.runtime import driver
from rsa_lab.arithmetic.cuda.runtime.device import Device
from rsa_lab.arithmetic.limbs import load_converters
from rsa_lab.errors import BackendUnavailable
from rsa_lab.experiments.runner.notebooks import Notebook
from rsa_lab.experiments.store.records import for_profile
from tests.arithmetic.cuda.emulator import emulator_environment
from tests.arithmetic.cuda.emulator.hardware import H100
from tests.notebooks import published

LONGEST_KEY = 2048
CARELESS_GMPY2 = SimpleNamespace(**vars(gmpy2) | {"powmod_base_list": lambda bases, *_: bases})
"""A notebook uses that function for the results it expects, which nothing reads here."""
spent, loaded = Counter(), []


def rehearse(profile, names, *, briefly):
    """A record for each GPU cell. `briefly` takes each sweep's largest batch, under short keys."""
    script = f"from {__spec__.name} import _main; _main({profile!r}, {names!r}, {briefly})"
    environment = emulator_environment(idle=True, **H100)
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def _main(profile, names, briefly):
    load_converters()
    find_card()
    driver._started_in.clear()  # Unlike a real driver, the emulator works in a forked child.
    watch()
    for name in names:
        _run(Notebook.find(name), profile, briefly)


def watch():
    """Note loads, checks and launches. Nothing is compiled, and no result can be right."""
    launch = Device.launch

    def counted(*arguments, seconds=0, **options):
        spent.update(launches=1, card_seconds=seconds)
        launch(*arguments, **options)

    Device.launch = counted
    Device._machine_code = lambda _, kernel: loaded.append(str(kernel)) or b"nothing"
    for name, module in list(sys.modules.items()):
        if name.startswith("rsa_lab") and hasattr(module, "require_agreement"):
            module.require_agreement = lambda *given: loaded.append(f"a check of {given[-1]}")

    def checked(*arguments, agrees=fitness._agrees):
        agrees(*arguments)
        loaded.append("a check of the tensor-core kernel")
        return True

    def raced(knobs, card, limbs):
        loaded.append("a race")
        fitness._shares[card, limbs] = 0.3

    # As on a card where the tensor cores win, so that large batches go to them.
    fitness._agrees, fitness._race, fitness.objection = checked, raced, fitness.obstacle


def _run(notebook, profile, briefly):
    run, reached = MagicMock(profile=profile, cores=8, physical_cores=8, has_gpu=True), []
    parameters = for_profile(notebook.parameters, profile) | {"profile": profile}
    if briefly:  # These choose the numbers' length, not the batch's.
        if isinstance(lengths := parameters.get("key_bits"), list):
            parameters["key_bits"] = [bits for bits in lengths if bits <= LONGEST_KEY]
        if "dimension" in parameters:
            parameters |= {"dimension": 64, "window_sizes": [64]}

    def sweep(name, *, implementations, workload=None, repeats=None, across_rows=False, **axes):
        reached.append(name)
        if briefly:
            axes = {axis: _largest(list(labels)) for axis, labels in axes.items()}
        for *labels, (column, way) in itertools.product(*axes.values(), implementations.items()):
            if getattr(way, "name", None) == "cuda":
                row = dict(zip(axes, labels, strict=True))
                cell = {"notebook": notebook.slug, "cell": f"{name} {row} {column}"}
                cell["repeats"] = repeats or parameters.get("repeats", 5)
                _in_a_child(_rehearse_cell, cell, way, workload, row)
        return MagicMock()

    run.params, run.sweep = SimpleNamespace(**parameters), sweep
    run.published = partial(published, notebook.slug)
    experiments.start_run, names = lambda *_, **__: run, dict(parameters)
    cells = [
        cell for cell in notebook.code_cells if "parameters" not in cell.metadata.get("tags", [])
    ]
    for statement in _leading_to_sweeps([s for cell in cells for s in notebook.syntax(cell).body]):
        reached.clear()
        names["gmpy2"] = CARELESS_GMPY2
        try:
            exec(compile(ast.Module([statement], []), notebook.slug, "exec"), names)
        except (TypeError, ValueError, KeyError):  # A sweep has no times to make a table of.
            if not reached:
                raise


def _largest(labels):
    return labels if isinstance(labels[0], str) else [max(labels)]


def _leading_to_sweeps(statements):
    """Those that sweep, or use a function that does, and those that set the names they use."""
    sweeping, wanted, needed = set(), [], set()
    for statement in statements:
        calls = {getattr(node, "attr", None) for node in ast.walk(statement)}
        sweeps = "sweep" in calls or bool(sweeping & _names(statement, ast.Load))
        if sweeps and isinstance(statement, ast.FunctionDef):
            sweeping.add(statement.name)
        wanted.append(sweeps or isinstance(statement, ast.Import | ast.ImportFrom))
    for at, statement in reversed(list(enumerate(statements))):
        is_function = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        if wanted[at] or needed & (
            {statement.name} if is_function else _names(statement, ast.Store)
        ):
            wanted[at] = True
            needed |= _names(statement, ast.Load)
    return list(itertools.compress(statements, wanted))


def _names(statement, context):
    """The names that it reads or sets, but for those that are local to a part of it."""
    nodes = list(ast.walk(statement))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.comprehension | ast.FunctionDef):
            local |= _plain_names(getattr(node, "target", node), ast.Store)
    return _plain_names(statement, context) - local


def _plain_names(tree, context):
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _in_a_child(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    child.join()
    assert child.exitcode == 0, arguments[0]


def _rehearse_cell(cell, way, workload, row):
    """As a `Timer` goes about it. A call may stop at the junk that it reads back."""
    with ExitStack() as held, suppress(BackendUnavailable, experiments.EmptyCell):
        trial = (way.workload or workload)(way.backend(), **row, **way.options)
        trial = trial if isinstance(trial, experiments.Trial) else held.enter_context(trial)
        for call in trial.warm_up or trial.call, trial.call:
            loaded.clear()
            spent.clear()
            start = time.process_time()
            with suppress(ValueError, OverflowError):
                call()
            cell["host_seconds"] = time.process_time() - start
        print(json.dumps(cell | {"launches": 0, **spent, "loaded": loaded}), flush=True)


if __name__ == "__main__":
    print("| Notebook | GPU cells | Card, s | Host, s |\n| --- | --- | --- | --- |")
    for slug in sys.argv[2:]:
        cells = rehearse(sys.argv[1], [slug], briefly=False)
        card, host = (
            sum((1 + cell["repeats"]) * cell.get(f"{side}_seconds", 0) for cell in cells)
            for side in ("card", "host")
        )
        print(f"| {slug} | {len(cells)} | {card:.1f} | {host:.1f} |")
