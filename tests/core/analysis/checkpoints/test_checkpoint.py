"""Which step of the log a checkpoint holds."""

import pytest

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint


@pytest.mark.parametrize(
    ("path", "logged_steps"),
    [
        ("out/step_100.pt", [100]),
        ("job/out/epoch=3-step=100.ckpt", [99, 100]),
        ("epoch=3-step=100.ckpt", [99, 100]),
        ("sweep/warmup_step=5/step_100.pt", [100]),
    ],
)
def test_only_lightning_logs_a_checkpoints_step_as_one_less(path, logged_steps):
    checkpoint = Checkpoint(100, path, "saved")
    assert list(filter(checkpoint.holds_step, range(97, 104))) == logged_steps
