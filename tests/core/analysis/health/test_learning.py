"""Runs that are alive and do not learn, and their healthy look-alikes."""

import math
import time
from pathlib import Path

import pytest

from support import jobs
from support.health import FALLING, log_of
from support.logs import run_of, trainwatch, write
from trainwatch.core.analysis.trouble import in_trouble

NAN = math.nan


@pytest.mark.parametrize(
    ("columns", "onset"),
    [
        ({"loss": FALLING, "grad_norm": [1.0] * 40 + [NAN] * 60}, 41),
        ({"loss": FALLING[:40] + [0] * 60}, 41),
        ({"loss": [0] * 100}, 1),
        ({"reward": [0.5] * 40 + [0] * 60, "reward_std": [0.3] * 40 + [0] * 60}, 41),
        ({"loss": FALLING[:5], "val_bleu": [20, 25, 27, 0.1, 0]}, 4),
        ({"loss": FALLING[:5], "val_acc": [0.6, 0.86, 0.5, 0.5, 0.5]}, 3),
    ],
)
def test_not_learning_is_trouble_from_where_it_began(log, columns, onset):
    write(log, log_of(**columns))
    events = [event for event in jobs.summary(log)["events"] if event["kind"] == "not-learning"]
    assert [event["step"] for event in events] == [onset]
    assert in_trouble(jobs.the_run(log), time.time())


def test_check_fails_a_run_that_is_not_learning(log):
    checked = trainwatch("check", write(log, log_of(loss=[0] * 100)))
    assert (checked.returncode, "not learning" in checked.stdout) == (1, True)


@pytest.mark.parametrize(
    "columns",
    [
        {"loss": FALLING, "grad_norm": [NAN if n % 33 == 0 else 1.0 for n in range(100)]},
        {"loss": FALLING[:12], "grad_norm": [NAN] * 12},
        {"loss": [0.8**n for n in range(100)]},
        {"loss": [0] * 100, "reward": FALLING[::-1], "reward_std": [0.3] * 100},
        {"reward": [0.5] * 40 + [1] * 60, "reward_std": [0.3] * 40 + [0] * 60},
        {"loss": FALLING[:5], "val_bleu": [20, 0.1, 0, 25, 27]},
        {"loss": FALLING[:5], "val_acc": [0.01, 0.02, 0.01, 0, 0]},
    ],
)
def test_look_alikes_stay_quiet(columns):
    findings = run_of(log_of(**columns)).findings
    assert (findings.not_learning, findings.divergence) == (None, None)


@pytest.mark.parametrize(("name", "sign"), [("val_mse", 1), ("score", -1)])
def test_a_loss_that_rises_while_the_score_improves_is_no_divergence(name, sign):
    rising = [1 + max(0, step - 30) / 10 for step in range(100)]
    improving = [10 - sign * step / 20 for step in range(100)]
    assert not run_of(log_of(loss=rising, **{name: improving})).diverged
    assert run_of(log_of(loss=rising, **{name: improving[:30] + improving[:1] * 70})).diverged


def test_a_validation_that_only_beats_the_untrained_one_does_not_excuse_a_divergence():
    training = log_of(loss=FALLING[:60] + [7] * 40)
    assert run_of(f"step 0 | val_loss 10.9\n{training}step 100 | val_loss 7.1\n").diverged


def test_the_checkpoint_to_resume_from_is_from_before_it(log):
    write(log, log_of(loss=FALLING[:40] + [0] * 60))
    for step in (30, 60, 90):
        write(Path(f"checkpoints/step_{step}.pt"), "weights")
    resume = jobs.summary(log.name)["resume"]
    assert resume == {"step": 30, "path": "checkpoints/step_30.pt", "steps_lost": 70}
    Path(resume["path"]).unlink()
    refused = trainwatch("best", log, "--resume")
    assert (refused.returncode, refused.stdout) == (1, "")
