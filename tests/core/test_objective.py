"""What a run is judged by, and why."""

import json
import random
from pathlib import Path

import pytest

from support import jobs
from support.logs import trainwatch, write
from trainwatch.core import TrainwatchError, read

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
