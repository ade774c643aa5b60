import numpy as np
import pandas as pd
import pytest

from rsa_lab import PrivateKey
from rsa_lab.arithmetic.threads import usable_cpus
from rsa_lab.experiments.papers.alshorman2018.model import Network
from tests.cluster.conftest import mpi  # noqa: F401
from tests.notebooks import assert_rules_flip, published, run_notebook

SLUG = "alshorman2018"
TOY = PrivateKey(323, 5, 173)
VERDICTS = {
    "alshorman-1": "not reproduced",
    "alshorman-2": "not testable here",
    "alshorman-3": "contradicted",
    "alshorman-4": "contradicted",
    "alshorman-5": "reproduced",
    "alshorman-6": "reproduced",
}


@pytest.mark.usefixtures("mpi")
def test_the_notebook_runs_real_ranks(tmp_path):
    result = run_notebook(SLUG, tmp_path)
    assert result.verdicts == VERDICTS
    assert result.figure_names == {"fig3", "fig4", "fig5", "phases", "projection", "key_generation"}
    for times, gains in [(4, 5), ("table4_real_key", "table5_real_key")]:
        seconds, speedup = result.table(times), result.table(gains)
        assert np.allclose(seconds.serial_s / seconds.cpu2_s, speedup.cpu2_speedup, rtol=1e-4)
        assert seconds.cpu64_s.isna().all()
    last = result.table("projection").set_index("ranks").loc[1024]
    assert (last.toy_projected_s > 0) == (usable_cpus() > 1)
    assert np.isnan(last.toy_measured_s)


def test_with_no_mpi_the_cells_are_empty_and_the_rest_runs(tmp_path):
    result = run_notebook(SLUG, tmp_path, env={"RSA_LAB_MPIEXEC": "no-such-launcher"})
    assert result.verdicts == VERDICTS
    assert result.table(4).serial_s.isna().all()
    assert result.table(4).note.str.contains("no MPI").all()


def rows(latency, per_byte):
    """What a machine with these costs, and 30 ns of arithmetic a byte, would measure."""
    frame = pd.DataFrame([(p, kb) for p in (1, 2, 4) for kb in (16, 128, 3072)])
    p, size = frame[0], 1024 * frame[1]
    transfer = 4 * (p - 1) * latency + 6 * size * (p - 1) / p * per_byte
    return pd.DataFrame(
        {"ranks": p, "file_kb": frame[1], "compute": 30e-9 * size / p, "transfer": transfer}
    )


def test_the_model_recovers_known_costs_and_projects_them():
    measured = rows(5e-6, 1e-9)
    network = Network.fit(TOY, measured)
    assert (network.latency, network.seconds_per_byte) == pytest.approx((5e-6, 1e-9))
    expected = 30e-9 * 1024 + 4 * 1023 * 5e-6 + 6 * 1024 * 1023 * 1e-9
    assert network.project(TOY, measured, 1024, [1024])[1024] == pytest.approx(expected)


def test_the_model_has_no_negative_cost_and_does_not_guess_from_one_rank():
    assert Network.fit(TOY, rows(-1e-6, 1e-9)).latency == 0
    assert np.isnan(Network.fit(TOY, rows(5e-6, 1e-9).query("ranks == 1")).latency)


def test_every_rule_flips_with_its_evidence():
    ranks = [1, 2, 4, 8, 16, 32, 64]
    seconds = published(SLUG, 4).set_index("file_kb").T.set_axis(ranks)
    speedup = published(SLUG, 5).set_index("file_kb").T.set_axis(ranks[1:])
    efficiency = speedup.div(ranks[1:], axis=0)
    cost = {"printed": 21, "ours": {}, "bits": 1024}
    example = PrivateKey(55, 7, 23)
    assert_rules_flip(
        SLUG,
        {
            "alshorman-1": [
                ("reproduced", {**cost, "gmp": 100}),
                ("not reproduced", {**cost, "gmp": 5000}),
            ],
            "alshorman-2": [
                ("reproduced", {"printed": speedup[3072], "ours": 25}),
                ("not reproduced", {"printed": speedup[3072], "ours": 8}),
                ("not testable here", {"printed": speedup[3072], "ours": None}),
            ],
            "alshorman-3": [
                ("contradicted", {"efficiency": efficiency}),
                ("reproduced", {"efficiency": speedup}),
            ],
            "alshorman-4": [
                ("contradicted", {"threads": 4, "best": 29.4}),
                ("reproduced", {"threads": 4, "best": 3}),
            ],
            "alshorman-5": [
                ("reproduced", {"seconds": seconds, "printed": speedup}),
                ("contradicted", {"seconds": seconds, "printed": 1.01 * speedup}),
            ],
            "alshorman-6": [
                ("reproduced", {"key": example, "printed": [28, 2]}),
                ("not reproduced", {"key": example, "printed": [28, 3]}),
            ],
        },
    )
