"""Whether the history in a checkpoint is that of the run."""

import json

import pytest

from support import jobs
from support.checkpoints import FarFiles, folders_around, record_of, save
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.ownership import belongs_to_run
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.sources.files import LOCAL

LOSSES = {10: 2.911, 20: 2.522, 30: 2.233, 40: 1.944, 50: 1.755, 60: 1.566, 70: 1.477}
LOG = "".join(f"step {step} | loss {loss}\n" for step, loss in LOSSES.items())
CHECKPOINT = Checkpoint(70, "checkpoint-70", "saved", is_folder=True)


def belongs(history, files=LOCAL, log=LOG):
    state = {"log_history": [{"loss": loss, "step": step} for step, loss in history.items()]}
    jobs.files({"checkpoint-70/trainer_state.json": json.dumps(state, indent=2)})
    return belongs_to_run(record_of(log), CHECKPOINT, folders_around(files=files))


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (LOSSES, True),
        ({10: 2.91104}, True),
        ({10: 2.911, 20: 2.522, 30: 9.111}, True),
        ({10: 2.911, 20: 9.111}, False),
        ({10: 9.111, 20: 8.111}, False),
        ({15: 9.111}, None),
        ({}, None),
    ],
)
def test_most_losses_at_the_runs_steps_must_be_the_runs(history, expected):
    assert belongs(history) is expected


def test_a_loss_may_be_two_reports_off():
    assert [step for step, loss in LOSSES.items() if belongs({40: loss})] == [20, 30, 40, 50, 60]


def test_nothing_tells_without_a_history_or_without_losses():
    save("checkpoint-70/model.bin")
    assert belongs_to_run(record_of(LOG), CHECKPOINT, folders_around()) is None
    assert belongs(LOSSES, log="step,val_acc\n10,0.5\n20,0.6\n") is None


def test_a_history_that_may_not_be_read_tells_nothing_but_a_lost_connection_is_an_error():
    assert belongs(LOSSES, FarFiles(TrainwatchError("permission denied"))) is None
    with pytest.raises(DisconnectedError):
        belongs(LOSSES, FarFiles(DisconnectedError("gpu1 does not answer")))
