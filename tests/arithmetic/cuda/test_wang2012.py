"""The GPU cells of Wang's notebook, on the emulator or on a card."""

from itertools import islice

from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.ntt.sums import OF_ROWS
from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.experiments.measure.timing import EMULATED
from rsa_lab.experiments.papers.wang2012.workloads import Scheme
from tests.arithmetic.cuda.emulator import ON_A_CARD, gpu_environment
from tests.notebooks import run_notebook


def test_every_gpu_cell_is_checked_and_only_a_card_is_timed(tmp_path):
    """Table 3's Recrypt makes 1,300 products, too many for the emulator: the next test has it."""
    name = "wang2012" if ON_A_CARD else "wang2012:table1,resident_products,windows,our_ways"
    samples = run_notebook(name, tmp_path, env=gpu_environment(), window_sizes=16).table("samples")
    on_gpu = samples[samples.implementation.str.contains("gpu")]
    assert on_gpu.sweep.nunique() == (7 if ON_A_CARD else 5)
    if ON_A_CARD:
        assert on_gpu.seconds.gt(0).all()
    else:
        assert set(on_gpu.note) == {EMULATED}
        assert on_gpu.seconds.isna().all()


def test_the_papers_recrypt_agrees_with_gmp_and_never_waits_for_the_card(emulator, monkeypatch):
    """The stand-in driver runs nothing until the host waits, so nothing run means no waiting."""
    card, oracle = (Scheme(kind(), 64, 1)._recryptor for kind in (CudaBackend, GmpBackend))

    def select(steps, block):
        return steps.select(block, islice(steps.rows(3**15_000), 2))

    first, ran = select(card, 0), []
    first.tolist()  # Kernels and constants are now in place.
    program = emulator.programs[str(OF_ROWS)]
    monkeypatch.setattr(program, "run", lambda *a, run=program.run: ran.append(run(*a)))
    second = select(card, 1)
    assert ran == []
    expected = oracle.add_up([select(oracle, 0), select(oracle, 1)])
    exact = card.add_up([first, second]).tolist() == expected.tolist()
    assert exact
    assert ran
