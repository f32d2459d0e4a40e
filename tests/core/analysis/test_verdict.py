"""What is offered once the objective, the run's health and the files on disk are put together."""

from pathlib import Path

import pytest

from support import jobs, weights
from support.checkpoints import EPOCH_LOSSES, epoch_files, mlx_run, offered, save
from support.logs import run_of, write


def status_best_and_resume():
    run = jobs.summary()
    return run["best"]["status"], run["best"]["available"]["step"], run["resume"]["step"]


def improving():
    """Writes a table whose best validation is its last, at step 30."""
    rows = (f"{step},{jobs.loss(step)},{3 - step / 1000}\n" for step in (10, 20, 30))
    write(Path("metrics.csv"), "step,loss,val_loss\n" + "".join(rows))


@pytest.mark.parametrize(
    ("name", "content"),
    [(".pt", weights.zipped()), ("/model.safetensors", weights.safetensors())],
    ids=["file", "folder"],
)
def test_an_incomplete_checkpoint_is_neither_shipped_nor_resumed_from(name, content):
    improving()
    jobs.files({f"checkpoints/step_{step}{name}": content for step in (10, 20, 30)})
    assert status_best_and_resume() == ("saved", 30, 30)
    write(Path(f"checkpoints/step_30{name}"), content[:-1])
    assert status_best_and_resume() == ("incomplete", 20, 20)
    assert "ends early" in jobs.summary()["checkpoints"][-1]["caveat"]


def test_an_old_checkpoint_is_looked_into_before_it_is_offered():
    rows = (f"{step},{step / 100}\n" for step in range(1, 151))
    write(Path("metrics.csv"), "step,val_loss\n" + "".join(rows))
    whole = weights.zipped(80)
    jobs.files({f"step_{n}.pt": whole[:99] if n < 3 else whole for n in range(1, 151)})
    assert status_best_and_resume() == ("incomplete", 3, 150)


@pytest.mark.parametrize(
    ("saves", "on_disk", "status", "step_and_exact"),
    [
        ((20, 40, 60, 80), (60, 80), "deleted", (60, True)),
        ((20, 60), None, "never-saved", (60, True)),
        ((50, 80), None, "never-saved", (50, False)),
        ((2,), None, "never-saved", None),
        ((20, 40), (), "unknown", None),
    ],
)
def test_the_next_best_stands_in_for_a_missing_best(saves, on_disk, status, step_and_exact):
    best = mlx_run(saves, on_disk).best
    assert best.status == status
    assert (
        best.available and (best.available.checkpoint.step, best.available.exact)
    ) == step_and_exact


def test_precision_alone_does_not_choose_the_best():
    line = "epoch {0} loss 1.{0} | val precision 0.{1} recall 0.{0} f1 0.{0}\n".format
    best = run_of(line(1, 9) + line(2, 8) + line(3, 7)).best
    assert (best.metric, best.step) == ("val/f1", 3)


def test_the_size_of_the_validation_set_is_no_score():
    lines = (f"step {n} loss 1.{n}\nstep {n} val_images=128.0 val_acc=0.{n}\n" for n in range(1, 6))
    assert run_of("".join(lines)).best.metric == "val/acc"


def test_validations_that_precede_their_epochs_line_are_of_that_epoch():
    lines = (
        f"Validation loss: {loss}\nEpoch {n}/10 done, train loss: {loss / 2}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    assert offered("".join(lines), epoch_files(range(1, 11))) == ("epoch_6.pth", "")


def test_the_users_metric_does_not_change_which_step_the_trainers_best_file_holds():
    jobs.files({"metrics.csv": "step,val_loss,val_acc\n10,0.5,0.1\n20,0.2,0.3\n30,0.4,0.6\n"})
    jobs.files({"config.yaml": "monitor: val_loss\n"})
    save("best.pt", "step_30.pt")
    run = jobs.the_run(metric="acc")
    assert [(c.step, c.path) for c in run.checkpoints] == [(20, "best.pt"), (30, "step_30.pt")]
    assert run.best.checkpoint.path == "step_30.pt"


def test_another_trainings_checkpoint_is_left_out_with_a_doubt():
    for step, seed in ((20, 0), (30, 1), (40, 0)):
        write(Path(f"checkpoint-{step}/trainer_state.json"), jobs.state_text(step, seed=seed))
        save(f"checkpoint-{step}/model.safetensors")
    run = jobs.summary()
    assert [checkpoint["step"] for checkpoint in run["checkpoints"]] == [20, 40]
    assert "checkpoint-30" in run["doubts"][0]


def test_cleanrls_final_episodes_rank_nothing():
    training = {step: step / 9 for step in range(50, 10_000, 50)}
    final = {episode: 300.0 + episode for episode in range(10)}
    jobs.events(".", {"charts/episodic_return": training, "eval/episodic_return": final})
    save("dqn.cleanrl_model")
    run = jobs.summary()
    assert (run["objective"]["metric"], run["best"]) == ("charts/episodic_return", None)
    assert run["resume"]["path"] == "dqn.cleanrl_model"
