"""Which step a `best.pt` or a `last.pt` holds."""

from dataclasses import replace
from pathlib import Path

import pytest

from support import jobs
from support.checkpoints import FINISHED, record_of, save
from support.logs import run_of, write
from trainwatch.core.analysis.checkpoints.best_and_last import with_step
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint

RESULTS = "epoch,loss,val_acc\n1,2.0,0.5\n2,1.5,0.9\n3,{0},0.8\n4,{0},0.7\n"
#: The loss is best at step 20, and the Dice score at step 30.
DISAGREEING = "step,val_loss,val_dice\n10,0.5,0.1\n20,0.2,0.3\n30,0.4,0.6\n"
TRAINING = "".join(f"step {n}0 | loss {1 / n:.3f}\n" for n in range(1, 6))
VALIDATED = TRAINING.replace("step 40", "step 30 | val_loss 0.5\nstep 40").replace(
    "step 20", "step 10 | val_loss 0.7\nstep 20"
)


def placed(text, name, role, **changes):
    run = run_of(text)
    objective = run.objective and replace(run.objective, **changes)
    found = with_step(Checkpoint(0, f"out/{name}", "saved", role=role), run.record, objective)
    return found and (found.step, found.guessed)


@pytest.mark.parametrize(
    ("text", "name", "step", "is_sure"),
    [
        (VALIDATED, "last.pt", 30, False),
        (TRAINING, "last.pt", 50, False),
        (VALIDATED, "final.pt", 50, True),
        (VALIDATED + FINISHED, "last.pt", 50, True),
        (VALIDATED + FINISHED, "latest.pt", 50, True),
        (VALIDATED + FINISHED, "checkpoint.pt", 30, False),
    ],
)
def test_a_last_file_is_of_the_last_step_only_when_training_is_over(text, name, step, is_sure):
    guess = None if is_sure else f"the log does not say at which step {name} was saved"
    assert placed(text, name, "last") == (step, guess)


@pytest.mark.parametrize(
    ("text", "name", "step", "is_sure"),
    [
        (RESULTS.format(1.4), "best.pt", 2, True),
        (DISAGREEING, "best.pt", 20, False),
        (DISAGREEING, "best_dice.pt", 30, True),
        (DISAGREEING, "best_fold2.pt", 20, False),
        (DISAGREEING.replace("dice", "wobble"), "best_wobble.pt", 20, False),
        ("step,val_loss,val_dice\n10,0.5,nan\n20,0.2,nan\n", "best.pt", 20, False),
        ("step,reward,eval_reward,eval_loss\n10,1,5,0.3\n20,2,4,0.2\n", "best.zip", 10, True),
        ("step,reward,kl\n10,1,0.1\n20,2,0.2\n", "best.zip", 20, False),
        (TRAINING, "best.pt", 50, False),
    ],
)
def test_a_best_files_step_is_a_guess_if_its_metric_is_open(text, name, step, is_sure):
    guess = None if is_sure else f"the log does not say by which metric {name} was chosen"
    assert placed(text, name, "best") == (step, guess)


def test_the_trainers_own_metric_settles_the_step_of_its_best_file():
    assert placed(DISAGREEING, "best.pt", "best", is_trainers_choice=True) == (20, None)


def test_a_best_file_is_left_out_if_no_step_is_the_best():
    assert placed("step,val_loss\n10,nan\n20,nan\n", "best.pt", "best") is None
    assert (
        placed("step,val_loss,val_dice\n10,0.5,nan\n20,0.2,nan\n", "best_dice.pt", "best") is None
    )
    assert placed("step,lr\n10,0.1\n20,0.2\n", "best.pt", "best") is None


def test_a_numbered_file_keeps_its_step():
    checkpoint = Checkpoint(20, "step_20.pt", "saved")
    assert with_step(checkpoint, record_of(TRAINING), None) == checkpoint


def test_the_best_file_is_shipped_and_the_last_is_resumed_from():
    write(Path("results.csv"), RESULTS.format(1.4))
    save("weights/best.pt", "weights/last.pt")
    run = jobs.summary()
    assert (run["best"]["step"], run["best"]["path"]) == (2, "weights/best.pt")
    assert run["resume"] == {"step": None, "path": "weights/last.pt", "steps_lost": None}


def test_a_last_file_is_not_offered_as_one_from_before_a_divergence():
    write(Path("results.csv"), RESULTS.format("nan"))
    save("weights/best.pt", "weights/last.pt")
    assert jobs.summary()["resume"]["path"] == "weights/best.pt"
