import json
from pathlib import Path

import pytest
from tensorboardX import SummaryWriter
from tensorboardX.summary import hparams

from support.trackers import observe
from trainwatch.parsers.notes import Tag


def events(write):
    with SummaryWriter("tb") as writer:
        write(writer)
    return next(Path("tb").iterdir()).read_bytes()


def scalars(*points):
    return events(lambda writer: [writer.add_scalar(tag, value, 1) for tag, value in points])


def texts(by_tag):
    data = events(lambda writer: [writer.add_text(*pair) for pair in by_tag.items()])
    assert observe(data, 11).everything == observe(data).everything
    return observe(data).run.settings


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


def test_the_arguments_of_hugging_face():
    found = {"args": json.dumps({"lr": 1e-5, "fsdp": {"on": False}}), "model_config": '{"a": 1}'}
    assert texts(found) == {"lr": "1e-05", "fsdp.on": "False"}


def test_the_table_of_cleanrl():
    table = "|param|value|\n|-|-|\n|seed|1|\n|env_id|CartPole-v1|"
    assert texts({"hyperparameters": table}) == {"seed": "1", "env_id": "CartPole-v1"}


def test_the_arguments_of_megatron():
    arguments = {f"adam_beta{n}": str(n) for n in range(20)} | {"train_iters": "100"}
    assert texts(arguments) == arguments


def test_generated_texts_are_no_settings():
    assert texts({"generated": "lr: 1", **{f"sample_{n}": "Once" for n in range(20)}}) == {}


def test_the_hparams_plugin():
    summaries = hparams({"lr": 0.1, "batch": 32, "optim": "adam"}, {"hp_metric": -1})
    data = events(lambda writer: [writer.file_writer.add_summary(each) for each in summaries])
    assert observe(data).run.settings == {"lr": "0.1", "batch": "32", "optim": "adam"}


@pytest.fixture
def ten_steps():
    return events(lambda writer: [writer.add_scalar("loss", n, n) for n in range(1, 11)])


def test_a_damaged_byte_loses_one_event(ten_steps):
    start, stop = observe(ten_steps).run.offsets["train/loss"][4:6]
    for at in range(start, stop):
        data = ten_steps[:at] + bytes([ten_steps[at] ^ 0x10]) + ten_steps[at + 1 :]
        observed = observe(data)
        assert observed.run.series["train/loss"] == [(n, n) for n in range(1, 11) if n != 5]
        assert observed.skipped == {"damaged events": 1}
        assert observe(data, 37).everything == observed.everything


def test_what_a_crash_leaves_at_the_end_is_counted(ten_steps):
    assert observe(ten_steps + bytes(4096), 100).skipped == {"damaged events": 1}
    assert observe(ten_steps[:-3]).skipped == {"events cut short by the end of the file": 1}
