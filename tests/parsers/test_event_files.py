import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto
from tensorboardX import SummaryWriter

from support import logs


@pytest.fixture
def pytorch_events(tmp_path):
    with SummaryWriter(str(tmp_path / "tb")) as writer:
        for step in (1, 2, 3):
            writer.add_scalar("Loss/train", 0.1 * step, step)
            writer.add_scalar("eval/loss", 2.5, step)
            writer.add_histogram("weights", np.arange(9), step)
    return next((tmp_path / "tb").iterdir())


def test_scalars_as_pytorch_writes_them(pytorch_events):
    (run,) = logs.runs_in(pytorch_events.parent)
    assert (run.name, list(run.series)) == ("tb", ["train/loss", "val/loss"])
    assert logs.points(run) == [(1, 0.1), (2, 0.2), (3, 0.3)]


def test_a_record_that_is_half_written_waits(pytorch_events):
    data = pytorch_events.read_bytes()
    run = logs.snapshot_of(
        logs.ingested([data[at : at + 7] for at in range(0, len(data), 7)], previews=True)
    )
    assert len(run.series["train/loss"]) == 3


def test_scalars_as_tensorflow_writes_them(tmp_path):
    writer = EventFileWriter(str(tmp_path / "tb"))
    event = Event(step=4, wall_time=1.7e9)
    event.summary.value.add(tag="epoch_loss", tensor=make_tensor_proto(0.25))
    event.summary.value.add(tag="note", tensor=make_tensor_proto("text"))
    writer.add_event(event)
    writer.close()
    (run,) = logs.runs_in(tmp_path / "tb")
    assert logs.last_values(run) == {"train/loss": 0.25}


def test_a_damaged_file_says_where(pytorch_events):
    logs.append(pytorch_events, b"\x01" * 40)
    done = logs.trainwatch("summary", pytorch_events)
    assert (done.returncode, "damaged at byte" in done.stderr) == (2, True)
