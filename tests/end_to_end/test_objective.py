"""How the commands and the API take a run's objective, and how they show it."""

import json
import random
from pathlib import Path

import pytest

from support import jobs
from support.logs import trainwatch, write
from support.objectives import DIP, ranking, table
from trainwatch.core import TrainwatchError, read


def policy_run(**more):
    rng = random.Random(0)
    losses = [rng.gauss(0, 0.001) + (n > 150) * 0.5 + (n == 100) * 9 for n in range(200)]
    rewards = [n / 100 - 0.5 for n in range(200)]
    return table(loss=losses, reward=rewards, kl=[0.01] * 200, **more)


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


def test_a_miss_lists_the_nearest_names():
    missed = trainwatch("best", table(eval_loss=DIP, eval_bleu=DIP), "--metric", "eval_blue")
    assert (missed.returncode, "nearest are: val/bleu," in missed.stderr) == (2, True)


def test_a_final_test_ranks_nothing_and_is_shown_as_a_test(log):
    lines = (f"epoch {n} loss {1 / n:.3f} val_acc {value}\n" for n, value in enumerate(DIP, 1))
    write(log, "".join(lines) + "test_loss 0.123 test_acc 0.955\n")
    assert ranking(log) == ("val/acc", "max", 4)
    (line,) = [line for line in trainwatch("summary", log).stdout.splitlines() if "0.955" in line]
    assert line.split()[:2] == ["final", "test"]


def test_a_policy_loss_raises_no_event_and_nothing_that_crosses_zero_gets_a_percentage():
    path = policy_run()
    run = jobs.summary()
    assert (run["objective"]["metric"], run["best"]) == ("train/reward", None)
    assert (run["diverged"], run["events"]) == (False, [])
    text = trainwatch("summary", path).stdout
    assert "%" not in text
    assert text.index("reward") < text.index("kl")
