"""The GPU cells of Fadhil's notebook, on the emulator or on a card."""

from rsa_lab.experiments.measure.timing import EMULATED
from tests.arithmetic.cuda.emulator import ON_A_CARD, gpu_environment
from tests.notebooks import run_notebook


def test_every_gpu_cell_is_checked_and_only_a_card_is_timed(tmp_path):
    sizes = {"key_bits": 768, "messages": 3, "long_key_messages": 2, "batch_sizes": 2}
    result = run_notebook("fadhil2014", tmp_path, env=gpu_environment(), **sizes)
    samples = result.table("samples")
    on_gpu = samples[samples.implementation.str.contains("gpu|_cores")]
    assert on_gpu.groupby("implementation").sweep.nunique().to_dict() == {
        "gpu": 8,
        "tuned_gpu": 7,
        "integer_cores": 1,
        "tensor_cores": 1,
    }
    if ON_A_CARD:  # A card before Ampere has no tensor cores that serve.
        assert on_gpu[on_gpu.implementation != "tensor_cores"].seconds.gt(0).all()
        assert "throughput_by_batch" in result.figure_names
        return
    assert set(on_gpu.note) == {EMULATED}
    assert on_gpu.seconds.isna().all()
    assert {result.verdicts[f"fadhil-{k}"] for k in (6, 9, 10, 12, 13)} == {"not testable here"}
