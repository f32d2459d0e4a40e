"""What a run is judged by, and why."""

import json
import random
from pathlib import Path

import pytest

from support import jobs
from support.logs import trainwatch, write
from trainwatch.core import TrainwatchError, read
from trainwatch.core.analysis.objective.labels import find_metric, nearest_names

#: Lowest at step 20, highest at step 40.
DIP = (0.5, 0.2, 0.6, 0.9, 0.7)


def table(name="metrics.csv", **columns):
    """A row every ten steps."""
    rows = (
        f"{10 * n},{','.join(map(str, row))}\n"
        for n, row in enumerate(zip(*columns.values(), strict=True), 1)
    )
    return write(Path(name), f"step,{','.join(columns)}\n{''.join(rows)}")


def judged(*sources, **options):
    run = jobs.summary(*sources, **options)
    return run["objective"]["metric"], run["objective"]["direction"], run["best"]["step"]


def test_a_known_name_gives_the_direction_whatever_the_trend():
    table(val_eer=DIP)
    assert (judged(), jobs.summary()["doubts"]) == (("val/eer", "min", 20), [])


def test_an_unknown_name_goes_by_the_trend_with_a_doubt():
    table(loss=DIP, val_wobble=DIP)
    assert judged() == ("val/wobble", "max", 40)
    (doubt,) = jobs.summary()["doubts"]
    assert "--direction min" in doubt


def test_the_direction_can_be_given_as_an_option_a_setting_or_an_argument():
    path = table(loss=DIP, val_wobble=DIP)
    (by_option,) = json.loads(trainwatch("summary", "--json", path, "--direction", "min").stdout)
    by_argument = read(path, direction="min").summary()
    write(Path("trainwatch.toml"), 'version = 1\ndirection = "min"\n')
    for run in (by_option, by_argument, read(path).summary()):
        assert (run["best"]["step"], run["doubts"]) == (20, [])
    assert read(path, direction="max").summary()["best"]["step"] == 40


def test_a_wrong_direction_is_refused():
    path = table(val_wobble=DIP)
    with pytest.raises(TrainwatchError, match="direction"):
        read(path, direction="up")
    write(Path("trainwatch.toml"), 'version = 1\ndirection = "up"\n')
    refused = trainwatch("summary", path)
    assert (refused.returncode, "direction" in refused.stderr) == (2, True)


@pytest.mark.parametrize("label", ["val/bleu", "eval_bleu", "bleu", "BLEU"])
def test_a_metric_is_found_by_the_logs_own_label(label):
    table(eval_loss=DIP, train_bleu=DIP[::-1], eval_bleu=DIP)
    assert judged(metric=label) == ("val/bleu", "max", 40)


def test_a_miss_lists_the_nearest_names():
    missed = trainwatch("best", table(eval_loss=DIP, eval_bleu=DIP), "--metric", "eval_blue")
    assert (missed.returncode, "nearest are: val/bleu," in missed.stderr) == (2, True)


def test_the_trainers_setting_wins_over_the_validation_loss():
    table(eval_loss=DIP, eval_wobble=DIP[::-1])
    write(Path("config.yaml"), "metric_for_best_model: wobble\ngreater_is_better: false\n")
    assert judged() == ("val/wobble", "min", 40)
    assert jobs.summary()["objective"]["why"] == "metric_for_best_model"


def test_what_a_scheduler_watches_is_not_the_objective():
    table(val_loss=DIP, val_acc=DIP)
    write(Path("config.yaml"), "scheduler:\n  monitor: val_acc\n")
    assert judged() == ("val/loss", "min", 20)


def test_the_metric_in_the_checkpoints_names():
    table(val_loss=DIP, val_f1=DIP)
    write(Path("checkpoints/step=40-val_f1=0.90.ckpt"), "weights")
    assert judged() == ("val/f1", "max", 40)


def test_a_best_so_far_that_the_log_keeps(log):
    lines = (
        f"epoch {n} loss {1 / n:.3f} val_loss {value} val_acc {value + 0.05:.2f}\n"
        f"Best so far: {max(DIP[:n]) + 0.05:.2f}\n"
        for n, value in enumerate(DIP, 1)
    )
    assert judged(write(log, "".join(lines))) == ("val/acc", "max", 4)


def test_the_saves_of_a_new_best_tell_the_direction(log):
    saves = {1: "improved from inf to 0.50000", 2: "improved from 0.50000 to 0.20000"}
    lines = (
        f"Epoch {n}/5\n"
        + (f"Epoch {n}: val_wobble {saves[n]}, saving model to m{n}.keras\n" if n in saves else "")
        + f"1/1 - 1s - 9ms/step - loss: {1 / n:.4f} - val_loss: {1 / n:.4f} - val_wobble: {value}\n"
        for n, value in enumerate(DIP, 1)
    )
    assert judged(write(log, "".join(lines))) == ("val/wobble", "min", 2)


def test_a_score_that_prefers_another_step_is_named_beside_the_loss():
    table(val_loss=DIP, val_acc=DIP)
    assert "val/acc prefers step 40" in jobs.summary()["objective"]["second_opinion"]
    table(val_loss=DIP, val_acc=[1 - value for value in DIP])
    assert jobs.summary()["objective"]["second_opinion"] is None


def test_the_last_of_numbered_sets_comes_first():
    table(validation_0_auc=sorted(DIP), validation_1_auc=DIP)
    assert judged()[1:] == ("max", 40)


def test_a_final_test_ranks_nothing_and_is_shown_as_a_test(log):
    lines = (f"epoch {n} loss {1 / n:.3f} val_acc {value}\n" for n, value in enumerate(DIP, 1))
    write(log, "".join(lines) + "test_loss 0.123 test_acc 0.955\n")
    assert judged(log) == ("val/acc", "max", 4)
    (line,) = [line for line in trainwatch("summary", log).stdout.splitlines() if "0.955" in line]
    assert line.split()[:2] == ["final", "test"]


def policy_run(**more):
    dice = random.Random(0)
    losses = [dice.gauss(0, 0.001) + (n > 150) * 0.5 + (n == 100) * 9 for n in range(200)]
    rewards = [n / 100 - 0.5 for n in range(200)]
    return table(loss=losses, reward=rewards, kl=[0.01] * 200, **more)


def test_a_policy_loss_raises_no_event_and_nothing_that_crosses_zero_gets_a_percentage():
    path = policy_run()
    run = jobs.summary()
    assert (run["objective"]["metric"], run["best"]) == ("train/reward", None)
    assert (run["diverged"], run["events"]) == (False, [])
    text = trainwatch("summary", path).stdout
    assert "%" not in text
    assert text.index("reward") < text.index("kl")


def test_the_evaluation_reward_ranks_policies():
    policy_run(eval_loss=range(200), eval_reward=[-abs(n - 49) for n in range(200)])
    assert judged() == ("val/reward", "max", 500)


def test_cleanrls_own_output(log):
    write(log, "".join(f"global_step={n * n}, episodic_return=[{n}.]\n" for n in range(9, 40)))
    assert jobs.summary(log)["objective"]["metric"] == "train/episodic_return"


def objective(*sources, **options):
    return jobs.the_run(*sources, **options).verdict.objective


def described(*sources, **options):
    found = objective(*sources, **options)
    return found.series.name, found.direction, found.why, found.ranks, found.is_the_trainers


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("loss val_acc val_loss", ("val/loss", "min", "the validation loss", True)),
        ("loss val_precision val_map", ("val/map", "max", "the main held-out metric", True)),
        ("acc loss", ("train/loss", "min", "the training loss, as nothing is held out", False)),
        ("precision acc", ("train/acc", "max", "the main metric in the log", False)),
        ("reward kl eval_reward", ("val/reward", "max", "the evaluation reward", True)),
        ("reward kl eval_loss", ("train/reward", "max", "the training reward", False)),
        ("reward kl eval_acc", ("val/acc", "max", "the main held-out metric", True)),
    ],
)
def test_without_a_choice_the_field_decides(columns, expected):
    # No two columns are equal, as a series that repeats another is no score of its own.
    table(**{name: [v + n / 100 for v in DIP] for n, name in enumerate(columns.split())})
    assert described() == (*expected, False)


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


@pytest.mark.parametrize(
    ("values", "direction", "better", "reason"),
    [
        ((9, 1, 1, 5, 0, 2), "min", "lower", "going by its trend"),
        ((1, 2, 9, 0, 3, 1), "max", "higher", "going by its trend"),
        ((2, 1), "min", "lower", "going by its trend"),
        ((1, 2, 1), "max", "higher", "going by its trend"),
        ((2, "nan"), "max", "higher", "though nothing tells"),
    ],
)
def test_a_trend_compares_the_first_third_with_the_last(values, direction, better, reason):
    table(loss=range(len(values)), val_wobble=values)
    other = "max" if direction == "min" else "min"
    assert described()[1:4] == (direction, "the main held-out metric", True)
    doubt = f"{better} is taken to be better for val/wobble, {reason}"
    assert objective().doubts == (f"{doubt}; if not, give --direction {other}",)


def test_the_users_metric_ranks_even_on_training_data():
    table(loss=DIP, acc=DIP)
    assert described(metric="loss") == ("train/loss", "min", "you chose it", True, False)
    assert described(metric="acc") == ("train/acc", "max", "you chose it", True, False)


def test_choosing_the_trainers_metric_keeps_the_trainers_direction():
    table(val_loss=DIP, val_wobble=sorted(DIP))
    write(Path("config.yaml"), "monitor: val_wobble\nmode: min\n")
    assert described(metric="wobble") == ("val/wobble", "min", "you chose it", True, True)


def test_a_metric_that_is_missing_gives_a_doubt_and_its_direction_is_not_used():
    table(val_loss=DIP, val_bleu=DIP)
    found = objective(metric="blue", direction="max")
    assert (found.series.name, found.direction) == ("val/loss", "min")
    assert found.doubts == ("no series is called 'blue'; give --metric one of val/bleu, val/loss",)


def test_a_given_direction_ends_the_doubt_about_it():
    table(loss=DIP, val_wobble=DIP)
    for direction in ("min", "max"):
        found = objective(direction=direction)
        assert (found.direction, found.doubts) == (direction, ())


@pytest.mark.parametrize(
    ("other", "values", "opinion"),
    [
        (
            "val_acc",
            DIP,
            "val/acc prefers step 40 (0.900 against 0.200); --metric val/acc ranks by it",
        ),
        ("val_acc", (0.1, 0.49, 0.3, 0.495, 0.2), None),
        ("val_acc", (0.1, "", 0.3, 0.9, 0.2), None),
        ("val_precision", DIP, None),
        ("val_box_loss", DIP[::-1], None),
    ],
)
def test_a_second_opinion_takes_a_trusted_score_that_clearly_differs(other, values, opinion):
    table(val_loss=[1 + value for value in DIP], **{other: values})
    assert jobs.summary()["objective"]["second_opinion"] == opinion
    assert jobs.summary(metric="val_loss")["objective"]["second_opinion"] is None


@pytest.mark.parametrize(
    ("first", "expected"), [(0, "train/episodic_return"), (1, "val/episodic_return")]
)
def test_the_episodes_of_a_final_evaluation_are_no_steps(first, expected):
    rows = [{"step": 1000 * n, "episodic_return": n} for n in range(1, 9)]
    write(Path("run/train.jsonl"), "".join(json.dumps(row) + "\n" for row in rows))
    rows = [{"step": first + n, "eval_episodic_return": 9 - n} for n in range(5)]
    write(Path("run/val.jsonl"), "".join(json.dumps(row) + "\n" for row in rows))
    assert described("run")[0] == expected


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
