from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

from support import logs
from support.event_files import event_file
from support.trackers import observe
from trainwatch.parsers.notes import Tag


def test_scalars_as_pytorch_writes_them(pytorch_events):
    (run,) = logs.runs_in(pytorch_events.parent)
    assert (run.name, list(run.series)) == ("tb", ["train/loss", "val/loss"])
    assert logs.points(run) == [(1, 0.1), (2, 0.2), (3, 0.3)]


def test_scalars_as_tensorflow_writes_them(tmp_path):
    writer = EventFileWriter(str(tmp_path / "tb"))
    event = Event(step=4, wall_time=1.7e9)
    event.summary.value.add(tag="epoch_loss", tensor=make_tensor_proto(0.25))
    event.summary.value.add(tag="note", tensor=make_tensor_proto("text"))
    writer.add_event(event)
    writer.close()
    (run,) = logs.runs_in(tmp_path / "tb")
    assert logs.last_values(run) == {"train/loss": 0.25}


def scalars(*points):
    return event_file(lambda writer: [writer.add_scalar(tag, value, 1) for tag, value in points])


def test_each_tag_is_noted_once_with_a_series_of_its_own():
    run = observe(scalars(("train_loss", 1), ("loss", 2), ("eval/f1", 3), ("loss", 4))).run
    assert run.notes(Tag) == [
        Tag("train_loss", "train/loss"),
        Tag("loss", "train/loss_2"),
        Tag("eval/f1", "val/f1"),
    ]


def test_the_placeholder_of_lightning_is_no_point():
    run = observe(scalars(("hp_metric", -1), ("hp_metric", 0.5))).run
    assert run.series == {"train/hp_metric": [(1, 0.5)]}
