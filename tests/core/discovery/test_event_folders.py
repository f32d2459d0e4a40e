"""Which TensorBoard event files are one run, and what their series are called."""

import pytest

from support.grouped import the_job
from support.jobs import curve, event_file, events, groups, sizes, summary, the_run


def test_event_files_that_continue_or_start_afresh():
    events("a", {"loss": curve()}, opened=1_700_000_000)
    events("a", {"loss": curve(31, 60)}, opened=1_700_000_100)
    events("a", {"test/loss": {60: 1.5}}, opened=1_700_000_200)
    events("b", {"loss": curve()}, opened=1_700_000_000)
    events("b", {"loss": curve(seed=1)}, opened=1_700_000_100)
    assert sizes() == [1, 1, 3]
    assert (summary("a")["launches"], summary("a")["series"]["train/loss"]["count"]) == (2, 60)


@pytest.mark.parametrize(
    ("train", "val", "tag"),
    [
        ("train", "validation", "epoch_loss"),
        ("loss_train", "loss_val", "loss"),
        ("loss/train", "loss/val", "loss"),
    ],
    ids=["keras", "torch add_scalars", "tensorboardX add_scalars"],
)
def test_a_writers_sub_folders(train, val, tag):
    for run in "ab":
        events(f"{run}/{train}", {tag: curve()})
        events(f"{run}/{val}", {tag: curve(10, every=10, seed=1)})
    assert {name: len(own) for name, own in groups().items()} == {"a": 2, "b": 2}
    assert {name: s["count"] for name, s in summary("a")["series"].items()} == {
        "train/loss": 40,
        "val/loss": 4,
    }


def test_keras_validation_by_iterations_does_not_set_the_step():
    events("train", {"epoch_loss": curve(0, 9)})
    events(
        "validation",
        {
            "evaluation_loss_vs_iterations": curve(0, 900, every=100),
            "epoch_loss": curve(0, 9, seed=1),
        },
    )
    assert the_run().step == 9


def test_add_scalars_under_a_charts_title():
    for key in ("train_loss", "valid_acc"):
        events(f"run/Loss&Acc_{key}", {"Loss&Acc": curve()})
    assert set(the_run().series) == {"train/loss", "val/acc"}


def test_the_folder_of_add_hparams_belongs_to_the_run_above():
    hparams = event_file("run/1700000100.123", {"hparam/accuracy": {0: 0.9}}, opened=1_700_000_100)
    assert the_job(event_file("run", {"loss": curve()}) | hparams).name == "run"


def test_an_event_file_that_is_named_alone_keeps_the_names_of_its_series():
    contents = event_file("validation", {"loss": curve()})
    assert list(the_job(contents, *contents).record.series) == ["train/loss"]
