"""The step of each save that the log announces, and what has become of its file."""

import shutil

import pytest

from support import jobs, logs
from support.checkpoints import (
    EPOCH_LOSSES,
    FINISHED,
    MLX_SCORES,
    epoch_files,
    epoch_text,
    folders_around,
    mlx_run,
    offered,
    record_of,
    save,
)
from support.logs import megatron_line
from trainwatch.core.analysis.checkpoints.announced import announced_checkpoints


def announced(text):
    return announced_checkpoints(record_of(text), folders_around())[0]


def steps(text):
    return [checkpoint.step for checkpoint in announced(text)]


def training(*steps):
    return "".join(f"step {step} | loss {10 / (step + 1):.3f}\n" for step in steps)


def saved(path):
    return f"Saved checkpoint to {path}\n"


def test_a_file_is_saved_deleted_or_overwritten():
    save("moved/a.pt", "moved/step_30.pt")
    paths = ("step_10.pt", "a.pt", "step_30.pt", "a.pt")
    text = "".join(training(10 * n) + saved(f"/old/moved/{p}") for n, p in enumerate(paths, 1))
    checkpoints, folders = announced_checkpoints(record_of(text), folders_around())
    assert folders == {"moved"}
    assert [
        (c.step, c.path, c.presence, c.size, c.numbered, c.place.line) for c in checkpoints
    ] == [
        (10, "/old/moved/step_10.pt", "deleted", None, True, 2),
        (20, "moved/a.pt", "overwritten", None, False, 4),
        (30, "moved/step_30.pt", "saved", 7, True, 6),
        (40, "moved/a.pt", "saved", 7, False, 8),
    ]
    assert not any(checkpoint.is_folder for checkpoint in checkpoints)


def test_a_file_of_the_same_name_beside_another_folders_save_is_not_taken_for_it():
    save("a.pt")
    text = training(10, 20) + saved("a.pt") + training(30) + saved("gone/b.pt")
    checkpoints, folders = announced_checkpoints(record_of(text), folders_around())
    assert ([c.presence for c in checkpoints], folders) == (["saved", "deleted"], {""})


def test_nemo_logs_a_file_but_writes_a_folder():
    save("out/val_loss=0.25-step=20/weights.distcp")
    (found,) = announced(training(10, 20) + saved("out/val_loss=0.25-step=20.ckpt"))
    assert (found.path, found.is_folder, found.size) == ("out/val_loss=0.25-step=20", True, None)
    assert (found.numbered, found.scores) == (True, {"val_loss": 0.25})


def test_a_windows_path_is_found():
    save("out/step_20.pt")
    assert [c.path for c in announced(training(10, 20) + saved(r"out\step_20.pt"))] == [
        "out/step_20.pt"
    ]


def test_an_optimizers_state_and_a_save_before_any_step_are_no_checkpoints():
    text = saved("init.pt") + training(10, 20) + saved("optimizer_20.pt") + saved("model_20.pt")
    assert [checkpoint.path for checkpoint in announced(text)] == ["model_20.pt"]


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("step_25.pt", 25),
        ("model_30.pt", 30),
        ("step_31.pt", 20),
        ("step_19.pt", 20),
        ("epoch_21.pt", 20),
        ("weights.pt", 20),
    ],
)
def test_a_name_gives_the_step_if_it_is_at_most_one_report_ahead(name, step):
    assert steps(training(10, 20) + saved(name) + training(30, 40)) == [step]


@pytest.mark.parametrize(
    ("first", "before", "after", "expected"),
    [
        (1, "epoch_{}.pth", "", [1, 2, 3]),
        (0, "epoch_{}.pth", "", [0, 1, 2]),
        (1, "", "epoch_{}.pth", [1, 2, 3]),
        (0, "", "epoch_{}.pth", [0, 1, 2]),
    ],
)
def test_a_save_may_be_printed_before_or_after_its_epochs_line(first, before, after, expected):
    lines = {"before": before and saved(before), "after": after and saved(after)}
    assert steps(epoch_text(first, EPOCH_LOSSES[:3], **lines)) == expected


@pytest.mark.parametrize(("first", "step"), [(1, 3), (0, 2)])
def test_a_name_that_is_one_ahead_counts_from_1_if_the_log_counts_from_0(first, step):
    before, after = epoch_text(first, EPOCH_LOSSES[: 3 - first]), epoch_text(3, EPOCH_LOSSES[3:5])
    assert steps(before + saved("epoch_3.pth") + after) == [step]


@pytest.mark.parametrize("first", [0, 1])
def test_the_best_of_saves_before_their_epochs_line_is_offered(first):
    text = epoch_text(first, before=saved("epoch_{}.pth"))
    assert offered(text, epoch_files(range(first, first + 10))) == (f"epoch_{first + 5}.pth", "")


@pytest.mark.parametrize("metric", ["val loss", "val_acc"])
def test_a_save_belongs_to_the_validation_above_it_and_not_to_the_one_below(metric):
    def validation(step):
        return f"step {step} | {metric} {50 / step:.3f}\n"

    above = (validation(n) + saved("model.pt") + training(n) for n in (100, 200, 300))
    assert steps("".join(above)) == [100, 200, 300]
    below = (training(n - 50) + saved("model.pt") + validation(n) for n in (100, 200, 300))
    assert steps("".join(below)) == [50, 150, 250]


def test_the_best_of_saves_between_a_validation_and_its_training_line_is_offered():
    lines = (
        f"step {n}00 | val loss {loss}\nSaved run/model_{chr(96 + n)}.pt\n"
        f"step {n}00 | loss {loss / 2}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    files = [f"run/model_{letter}.pt" for letter in "efg"]
    assert offered("".join(lines), files)[0] == "run/model_f.pt"


def test_keras_announces_a_save_before_the_line_of_its_score():
    lines = (
        f"Epoch {n}/4\n"
        + f"Epoch {n}: val_loss improved from 0.9 to {loss}, saving model to m.keras\n" * (n != 2)
        + f"1/1 - 1s - 9ms/step - loss: {1 / n:.4f} - val_loss: {loss}\n"
        for n, loss in enumerate((0.5, 0.6, 0.4, 0.3), 1)
    )
    found = announced("".join(lines))
    assert [(c.step, c.best_of) for c in found] == [(n, "val/loss") for n in (1, 3, 4)]


def test_a_best_file_holds_only_the_latest_best(log):
    shutil.copy(logs.CAPTURED / "marian.log", log)
    save("model/model.npz.best-bleu.npz")
    run = jobs.the_run("train.log", metric="bleu")
    best = run.best
    assert (best.metric, best.step) == ("val/bleu", 240)
    assert best.checkpoint.path == "model/model.npz.best-bleu.npz"
    presences = [c.presence for c in run.checkpoints if "bleu" in c.path]
    assert presences == ["overwritten", "overwritten", "overwritten", "saved"]


def test_a_file_from_an_earlier_launch_does_not_take_the_new_score():
    run = mlx_run((20, 40), after=logs.mlx_log(40, scores=MLX_SCORES, saves=(20,)))
    assert (run.best.status, run.best.available.checkpoint.step) == ("never-saved", 20)
    numbered = [(c.step, c.presence) for c in run.checkpoints if c.numbered]
    assert numbered == [(20, "saved"), (40, "abandoned")]


def test_a_save_in_progress_is_not_offered():
    saving = "saving checkpoint at iteration {0} to ckpt\n".format
    text = megatron_line(10) + saving(10) + megatron_line(20) + saving(20)
    files = ["ckpt/iter_0000010/model.pt", "ckpt/iter_0000020/model.pt"]
    assert offered(text, files)[0] == "ckpt/iter_0000010"
    text += "  successfully saved checkpoint from iteration 20 to ckpt\n"
    assert offered(text, files)[0] == "ckpt/iter_0000020"
    assert jobs.the_run("train.log").verdict.resume.size == 7


def test_a_finished_run_has_finished_its_last_save():
    begun = "Saving checkpoint to step_{}.pt\n".format
    text = training(10) + begun(10) + saved("step_10.pt") + training(20) + begun(20)
    assert [c.unconfirmed for c in announced(text)] == [False, True]
    assert [c.unconfirmed for c in announced(text + FINISHED)] == [False, False]
