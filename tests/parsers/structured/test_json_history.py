import json
import math

import pytest

from support.trackers import observe
from trainwatch.parsers.notes import Axis
from trainwatch.parsers.structured.json_history import JSON_HISTORY


def read(document, **options):
    observed = observe(json.dumps(document, **options).encode() + b"\n")
    assert observed.format.name == "json-history"
    return observed.run


def test_a_list_without_steps():
    run = read(
        [{"train": 1.5, "valid": math.inf, "valid_acc": 40}, {"train": 1.25, "valid": 2.5}],
        indent=2,
    )
    assert run.series == {
        "train/loss": [(1, 1.5), (2, 1.25)],
        "val/loss": [(1, math.inf), (2, 2.5)],
        "val/acc": [(1, 40)],
    }
    assert (run.ticks, run.notes(Axis)) == ([1, 2], [Axis("record")])


@pytest.mark.parametrize(
    ("counters", "axis", "steps"),
    [
        ({"epoch": [5, 10, 15]}, "epoch", [5, 10, 15]),
        ({"epoch": [1, 1, 2]}, "record", [1, 2, 3]),
        ({"epoch": [1, 1, 2], "step": [10, 20, 30]}, "step", [10, 20, 30]),
        ({"epoch": [1, 1, 2], "step": [10, 20, 10]}, "record", [1, 2, 3]),
        ({"epoch": [1, 2, 3], "steps": [50, 50, 50]}, "epoch", [1, 2, 3]),
    ],
)
def test_the_axis(counters, axis, steps):
    lists = {**counters, "loss": [3.5, 2.5, 1.5]}
    records = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    for run in (read(lists), read(records)):
        assert (run.notes(Axis), run.ticks) == ([Axis(axis)], steps)


@pytest.mark.parametrize("count", [2, 20_000])
@pytest.mark.parametrize("indent", [None, 1])
def test_the_history_of_keras(count, indent):
    run = read({"loss": [0.5] * count, "val_accuracy": [0.75] * count}, indent=indent)
    assert {name: points[-1] for name, points in run.series.items()} == {
        "train/loss": (count, 0.5),
        "val/accuracy": (count, 0.75),
    }


def test_splits_by_nesting_and_by_phase():
    nested = [{"epoch": 1, "train": {"loss": 2}, "valid": {"loss": 3}}]
    phases = [{"epoch": 1, "phase": "train", "loss": 2}, {"epoch": 1, "phase": "val", "loss": 3}]
    for run in (read(nested), read(phases), read({"train_losses": [2], "val_losses": [3]})):
        assert (run.series["train/loss"], run.series["val/loss"]) == ([(1, 2)], [(1, 3)])


def test_numbers_that_were_saved_as_text():
    for document in ({"loss": ["0.5", "1e-05"]}, [{"loss": "0.5"}, {"loss": "1e-05"}]):
        assert read(document).series == {"train/loss": [(1, 0.5), (2, 1e-5)]}


def test_the_closing_average_of_hugging_face_is_no_point():
    run = read([{"loss": 1, "step": 9}, {"train_runtime": 5, "train_loss": 2, "step": 9}])
    assert run.series == {"train/loss": [(9, 1)]}


def test_what_is_left_out_is_counted():
    assert observe(b'{"loss": [1, 2], "val_loss": [1]}').skipped == {
        "lists shorter than the others": 1
    }
    assert observe(b'[{"step": 1, "loss": 1}, null, {"loss": 2}]').run.ticks == [1]


@pytest.mark.parametrize(
    "text",
    [
        '{"step": 1, "loss": 2.5}\n',
        '{"loss": [1.5, 2.5]}\n{"loss": [1.5, 2.5]}\n',
        '{"global_step": 1, "log_history": [{"loss": 2.5, "step": 1}]}',
        '[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 0.9}]',
        '[{"text": "a cat", "loss": 0.5}]',
        '[{"model": "resnet", "accuracy": 0.5}]',
        '[{"id": 7, "f1": 0.5}]',
        '{"label": [0, 1], "loss": [0.5, 0.25]}',
        '{"train": [1, 2, 3], "valid": [4, 5, 6]}',
        '{"lr": [0.1, 0.01], "loss_weight": [1, 2]}',
        '{"precision": [16, 32], "lr": [0.1, 0.01]}',
        '{"loss": ["mse", "mae"]}',
        '{"loss": 0.5, "accuracy": 0.9}',
        "[1.5, 2.5]",
        '[{"a": ' * 5000,
    ],
    ids=lambda text: text[:40],
)
def test_other_json_is_not_claimed(text):
    assert not JSON_HISTORY.matches_head(text.encode())
