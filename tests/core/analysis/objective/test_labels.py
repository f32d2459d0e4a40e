"""Which series a label such as `eval_bleu` stands for."""

import pytest

from support import jobs
from support.objectives import DIP, ranking, table
from trainwatch.core.analysis.objective.labels import find_metric, nearest_names


@pytest.mark.parametrize("label", ["val/bleu", "eval_bleu", "bleu", "BLEU"])
def test_a_metric_is_found_by_the_logs_own_label(label):
    table(eval_loss=DIP, train_bleu=DIP[::-1], eval_bleu=DIP)
    assert ranking(metric=label) == ("val/bleu", "max", 40)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("acc", "val/acc"),
        ("train_acc", "train/acc"),
        ("training/acc", "train/acc"),
        ("test_acc", "test/acc"),
        ("valid_acc", "val/acc"),
        ("test_bleu", "val/bleu"),
        ("norm", "train/grad_norm"),
        ("mcc", "test/mcc"),
        ("val_mcc", None),
        ("train_bleu", None),
        ("iou", "val/mean_iou"),
        ("train_iou", "train/box_iou"),
        ("f1", None),
        ("macro_f1", "val/macro_f1"),
        ("val", None),
    ],
)
def test_what_a_label_stands_for(label, name):
    columns = "train_acc val_acc test_acc val_bleu grad_norm test_mcc val_mean_iou train_box_iou"
    columns += " val_macro_f1 val_micro_f1"
    table(**{column: [v + n for v in DIP] for n, column in enumerate(columns.split())})
    found = find_metric(jobs.the_run().series, label)
    assert (found and found.name) == name


def test_the_nearest_names_are_those_with_the_words_and_then_the_held_out_ones():
    columns = "loss train_macro_f1 val_macro_f1 val_loss val_bleu val_chrf lr"
    table(**{column: [v + n for v in DIP] for n, column in enumerate(columns.split())})
    series = jobs.the_run().series
    assert nearest_names(series, "f1")[:2] == ["val/macro_f1", "train/macro_f1"]
    assert nearest_names(series, "eval_chfr")[0] == "val/chrf"
    assert [name[:4] for name in nearest_names(series, "zzz")] == ["val/"] * 4 + ["trai"]


@pytest.mark.parametrize(
    ("label", "name"),
    [("loss", "train/loss"), ("test_loss", "test/loss"), ("f1_macro", None), ("eval_bleu", None)],
)
def test_a_label_without_a_split_prefers_training_to_a_test(label, name):
    table(train_loss=DIP, test_loss=DIP[::-1], val_acc=DIP, val_macro_f1=sorted(DIP))
    found = find_metric(jobs.the_run().series, label)
    assert (found and found.name) == name
