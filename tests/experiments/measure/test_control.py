"""The control job, and the drift that is read from its times."""

import pytest

from rsa_lab.experiments import Trial
from rsa_lab.experiments.measure.control import Control, drift_of
from rsa_lab.experiments.measure.sweeps import measure_sweep
from tests.experiments.toy import absent


@pytest.mark.parametrize(
    ("seconds", "drift"),
    [([1.0] * 20 + [1.4] * 20, 0.4), ([1.0, 1.4] * 20, 0.07), ([1.0] * 40, 0), ([1.0, 2.0], 0.73)],
    ids=["a lasting change", "flicker", "steady", "two timings"],
)
def test_drift_is_a_change_of_speed_that_lasts(seconds, drift):
    assert drift_of(seconds) == pytest.approx(drift, abs=0.01)


@pytest.mark.parametrize(("workers", "timed"), [(1, True), (10_000, False)])
def test_the_control_job_is_not_timed_beside_more_workers_than_cores(workers, timed):
    control, ways = Control([]), {"ranks": lambda size: Trial(lambda: size, bool, workers=workers)}
    ways["empty"] = absent("too few cores")
    measure_sweep("job", ways, {"size": [1]}, repeats=2, control=control)
    assert bool(control.seconds) == timed
