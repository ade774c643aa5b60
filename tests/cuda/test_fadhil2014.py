"""The GPU cells of Fadhil's notebook, on the emulator."""

from rsa_lab.experiments.timing import EMULATED
from tests.cuda.emulator import emulator_environment
from tests.notebooks import run_notebook


def test_every_gpu_cell_is_checked_and_no_emulated_time_is_kept(tmp_path):
    result = run_notebook("fadhil2014", tmp_path, env=emulator_environment(), messages=3)
    samples = result.table("samples")
    on_gpu = samples[samples.implementation.isin(["gpu", "gpu_per_message"])]
    assert (
        on_gpu.groupby("implementation").sweep.nunique().tolist() == [samples.sweep.nunique()] * 2
    )
    assert set(on_gpu.note) == {EMULATED}
    assert on_gpu.seconds.isna().all()
    for number in range(1, 9):
        assert result.table(number).filter(like="gpu").isna().all(axis=None)
    assert result.verdicts["fadhil-6"] == "not testable here"
