import numpy as np
import pytest
from tensorboardX import SummaryWriter


@pytest.fixture
def pytorch_events(tmp_path):
    with SummaryWriter(str(tmp_path / "tb")) as writer:
        for step in (1, 2, 3):
            writer.add_scalar("Loss/train", 0.1 * step, step)
            writer.add_scalar("eval/loss", 2.5, step)
            writer.add_histogram("weights", np.arange(9), step)
    return next((tmp_path / "tb").iterdir())
