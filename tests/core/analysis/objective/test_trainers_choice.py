"""How the trainer's own metric is found in its settings, saves and best values."""

import json
import shutil
from pathlib import Path

import pytest

from support import jobs
from support.logs import CAPTURED, write
from support.objectives import DIP, described, objective, ranking, table


def test_the_trainers_setting_wins_over_the_validation_loss():
    table(eval_loss=DIP, eval_wobble=DIP[::-1])
    write(Path("config.yaml"), "metric_for_best_model: wobble\ngreater_is_better: false\n")
    assert ranking() == ("val/wobble", "min", 40)
    assert jobs.summary()["objective"]["why"] == "metric_for_best_model"


def test_what_a_scheduler_watches_is_not_the_objective():
    table(val_loss=DIP, val_acc=DIP)
    write(Path("config.yaml"), "scheduler:\n  monitor: val_acc\n")
    assert ranking() == ("val/loss", "min", 20)


def test_the_metric_in_the_checkpoints_names():
    table(val_loss=DIP, val_f1=DIP)
    write(Path("checkpoints/step=40-val_f1=0.90.ckpt"), "weights")
    assert ranking() == ("val/f1", "max", 40)


def test_a_best_so_far_that_the_log_keeps(log):
    lines = (
        f"epoch {n} loss {1 / n:.3f} val_loss {value} val_acc {value + 0.05:.2f}\n"
        f"Best so far: {max(DIP[:n]) + 0.05:.2f}\n"
        for n, value in enumerate(DIP, 1)
    )
    assert ranking(write(log, "".join(lines))) == ("val/acc", "max", 4)


def test_the_saves_of_a_new_best_tell_the_direction(log):
    saves = {1: "improved from inf to 0.50000", 2: "improved from 0.50000 to 0.20000"}
    lines = (
        f"Epoch {n}/5\n"
        + (f"Epoch {n}: val_wobble {saves[n]}, saving model to m{n}.keras\n" if n in saves else "")
        + f"1/1 - 1s - 9ms/step - loss: {1 / n:.4f} - val_loss: {1 / n:.4f} - val_wobble: {value}\n"
        for n, value in enumerate(DIP, 1)
    )
    assert ranking(write(log, "".join(lines))) == ("val/wobble", "min", 2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("monitor: val_wobble\nmode: MIN", ("val/wobble", "min", "monitor")),
        ("stop:\n  monitor: val_wobble\n  mode: min", ("val/wobble", "min", "monitor")),
        ("hook:\n  save_best: acc\n  rule: less", ("val/acc", "min", "save_best")),
        ("monitor: \"'val_wobble',\"\nmode: \"'min',\"", ("val/wobble", "min", "monitor")),
        (
            "stop:\n  monitor: val_wobble\ncheckpoint:\n  monitor: val_acc",
            ("val/acc", "max", "monitor"),
        ),
        (
            "a:\n  Plateau:\n    monitor: val_wobble\nz:\n  b:\n    monitor: val_acc",
            ("val/acc", "max", "monitor"),
        ),
        (
            "early:\n  monitor: val_wobble\nmodel_checkpoint:\n  monitor: val_acc",
            ("val/acc", "max", "monitor"),
        ),
        ("gpu_monitor: val_acc", None),
        ("monitor: train_loss", None),
        ("monitor: val_nothing", None),
    ],
)
def test_settings_name_the_trainers_metric(settings, expected):
    table(loss=DIP, val_loss=DIP, val_acc=DIP[::-1], val_wobble=sorted(DIP))
    write(Path("config.yaml"), settings + "\n")
    by_default = ("val/loss", "min", "the validation loss", True, False)
    assert described() == ((*expected, True, True) if expected else by_default)


@pytest.mark.parametrize(
    ("best", "expected"),
    [
        ("0.31", ("val/wobble", "min")),
        ("0.39", ("val/wobble", "max")),
        ("0.37", ("val/wobble", "max")),  # printed before the last validation was counted
        ("0.33", None),
        ("0.85", ("val/acc", "max")),
        ("85.0", ("val/acc", "max")),
        ("0.41", None),  # the lowest accuracy is not a best
        ("0", None),
        ("nan", None),
        ("none", None),
    ],
)
def test_a_stated_best_value_names_the_series_that_it_is_an_end_of(best, expected):
    wobble, acc = (0.35, 0.31, 0.37, 0.33, 0.39), (0.41, 0.85, 0.61, 0.62, 0.63)
    table(val_loss=DIP, val_wobble=wobble, val_acc=acc)
    write(Path("config.json"), json.dumps({"best_metric": best}))
    by_default = ("val/loss", "min", "the validation loss")
    assert described()[:3] == ((*expected, "the trainer's best_metric") if expected else by_default)


def test_a_best_value_that_two_series_share_names_neither():
    table(val_loss=DIP, val_f1=(0.1, 0.85, 0.3, 0.4, 0.45), val_acc=(0.85, 0.1, 0.2, 0.3, 0.4))
    write(Path("config.json"), '{"best_metric": 0.85}')
    assert described()[0] == "val/loss"


def test_a_column_with_the_best_so_far_gives_the_metric_or_its_direction():
    table(val_loss=[1 + v for v in DIP], val_wobble=DIP, best_score=(0.5, 0.2, 0.2, 0.2, 0.2))
    assert described()[:3] == ("val/wobble", "min", "the log keeps its best so far")
    write(Path("config.yaml"), "monitor: val_wobble\n")
    assert (described()[:3], objective().doubts) == (("val/wobble", "min", "monitor"), ())


def test_names_of_checkpoints_count_only_if_they_agree_on_one_held_out_metric():
    table(loss=DIP, val_loss=DIP, val_f1=DIP[::-1], val_acc=sorted(DIP))
    write(Path("checkpoints/step=40-train_loss=0.90-val_f1=0.20.ckpt"), "weights")
    assert described()[:3] == ("val/f1", "max", "it is in the checkpoints' names")
    write(Path("checkpoints/step=50-val_acc=0.90.ckpt"), "weights")
    assert described()[0] == "val/loss"


def test_the_metric_by_which_the_log_says_it_saves(log):
    lines = (
        f"Epoch {n}, global step {10 * n}: 'val_f1' reached {value} (best 0.99), "
        f"saving model to 'e{n}.ckpt' as top 1\n"
        for n, value in enumerate(DIP, 1)
    )
    why = "the trainer saves its best checkpoint by it"
    assert described(write(log, "".join(lines)))[:3] == ("val/f1", "max", why)


def test_ultralytics_is_judged_by_its_fitness():
    table(**{"val/box_loss": DIP, "metrics/mAP50(B)": DIP, "metrics/mAP50-95(B)": DIP[::-1]})
    assert described()[1:] == ("max", "Ultralytics' fitness", True, True)


def test_a_stated_direction_outweighs_a_best_value():
    table(val_wobble=DIP, best_score=(0.5, 0.2, 0.2, 0.2, 0.2))
    write(Path("config.yaml"), "monitor: val_wobble\nmode: max\n")
    assert described()[:2] == ("val/wobble", "max")


def test_the_trend_gives_the_direction_if_the_trainer_names_only_the_metric():
    table(val_loss=DIP, val_wobble=sorted(DIP))
    write(Path("config.yaml"), "monitor: val_wobble\n")
    assert (described()[:3], len(objective().doubts)) == (("val/wobble", "max", "monitor"), 1)


def test_marian_is_judged_by_the_first_of_its_validation_metrics(log):
    shutil.copy(CAPTURED / "marian.log", log)
    why = "the first of the trainer's validation metrics"
    assert described(log)[1:] == ("min", why, True, True)
