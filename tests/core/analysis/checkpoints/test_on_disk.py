"""Which files on disk are taken for a run's checkpoints, where the log does not announce them."""

import shutil
from pathlib import Path

import pytest

from support import jobs, logs
from support.checkpoints import (
    EPOCH_LOSSES,
    FINISHED,
    epoch_files,
    epoch_text,
    folders_around,
    offered,
    record_of,
    save,
)
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.on_disk import checkpoints_on_disk

#: Steps 30, 40 and 50.
LOG = jobs.log_text(30, 50, every=10)
SHARED = "other runs lie beside this one, and its log does not say that the checkpoint is its own"


def on_disk(*files, text=LOG, announced_in=(), log="train.log"):
    save(*files)
    return checkpoints_on_disk(record_of(text), folders_around(log), set(announced_in))


def paths(*files, **options):
    return sorted(checkpoint.path for checkpoint in on_disk(*files, **options))


def caveats(*files, **options):
    return {checkpoint.path: checkpoint.caveat for checkpoint in on_disk(*files, **options)}


def test_what_is_known_of_a_checkpoint_from_its_name():
    file, folder = "out/best-step=30-val_f1=0.5.ckpt", "out/checkpoint-40"
    assert on_disk(file, f"{folder}/model.bin", "out/last.ckpt", "out/notes.txt") == [
        Checkpoint(30, file, "saved", 7, numbered=True, scores={"val_f1": 0.5}),
        Checkpoint(40, folder, "saved", numbered=True, is_folder=True),
        Checkpoint(50, "out/last.ckpt", "saved", 7, role="last"),
    ]


@pytest.mark.parametrize("text", ["starting\n", "loss,acc\n0.9,0.1\n0.8,0.2\n0.7,0.3\n"])
def test_a_log_without_steps_is_matched_with_no_numbered_name(text):
    assert paths("model_2.pt", text=text) == []


def test_a_best_file_may_have_a_folder_of_its_own_and_a_last_one_only_without_numbered_ones():
    assert paths("a/best.pt", "b/last.pt") == ["a/best.pt", "b/last.pt"]
    assert paths("c/step_30.pt") == ["a/best.pt", "c/step_30.pt"]
    assert paths("c/best.pt", "a/best.pt") == ["c/best.pt", "c/step_30.pt"]


def test_a_link_to_a_numbered_checkpoint_is_not_counted_again():
    save("step_30.pt")
    Path("last.pt").symlink_to("step_30.pt")
    assert paths("best.pt") == ["best.pt", "step_30.pt"]


def test_a_log_that_announces_numbered_saves_owns_no_others_among_its_steps():
    text = LOG + "Saved checkpoint to out/step_50.pt\n"
    files = ("out/step_20.pt", "out/step_30.pt", "out/best.pt", "other/step_10.pt")
    assert paths(*files, text=text, announced_in=["out"]) == ["out/best.pt", "out/step_20.pt"]


def test_a_log_that_announces_only_its_best_file_hides_no_others():
    text = epoch_text(after="Saved model to run2/best_model.pth\n")
    files = ["run2/best_model.pth", *epoch_files(range(1, 11), "run2/epoch")]
    assert offered(text, files) == ("run2/epoch_6.pth", "")


def test_a_trainer_state_that_names_its_best_checkpoint_hides_no_others():
    state = jobs.state_text(40, best_model_checkpoint="out/checkpoint-20")
    jobs.files({"out/trainer_state.json": state})
    save("out/checkpoint-20/model.bin", "out/checkpoint-40/model.bin")
    assert [c.step for c in jobs.the_run("out/trainer_state.json").checkpoints] == [20, 40]


def test_no_other_folder_stands_in_for_the_one_that_the_log_names():
    assert paths("a/step_30.pt", text=LOG + "Saved checkpoint to out/step_50.pt\n") == []
    assert paths(text=LOG + "Saved checkpoint to step_50.pt\n") == ["a/step_30.pt"]


@pytest.mark.parametrize(
    ("gone", "left", "is_found"),
    [
        ("checkpoint3.pt", "checkpoint_last.pt", True),
        ("checkpoint_3_50.pt", "checkpoint_best.pt", True),
        ("model_50.pth", "model_best.pth", True),
        ("model_50.pth", "teacher_best.pth", False),
    ],
)
def test_a_copy_may_be_left_when_all_announced_files_are_gone(gone, left, is_found):
    text = LOG + f"Saved checkpoint to out/{gone}\n"
    assert paths(f"out/{left}", text=text) == [f"out/{left}"] * is_found


def test_a_save_may_be_one_report_ahead_of_the_log():
    assert caveats("step_50.pt", "step_60.pt") == {"step_50.pt": None, "step_60.pt": None}


def test_the_first_report_allows_a_save_one_step_ahead():
    text = logs.mlx_line(30)
    assert paths("step_31.pt", text=text) == ["step_31.pt"]
    assert paths("step_32.pt", text=text) == []


def test_a_validation_shows_how_far_the_run_has_come():
    assert paths("step_90.pt", text=LOG + "step 90 | val_loss 0.5\n") == ["step_90.pt"]


def test_files_further_ahead_are_left_out_and_mentioned_unless_the_run_has_finished():
    files = [f"out/step_{step}.pt" for step in (9, 10, 50, 61, 100)]
    earlier = dict.fromkeys(files[:2])
    ahead = "later ones such as step_100.pt lie beside it, which this log has not reached"
    assert caveats(*files) == {**earlier, "out/step_50.pt": ahead}
    assert caveats(text=LOG + FINISHED) == {**earlier, "out/step_50.pt": None}


def test_what_a_longer_training_left_behind_is_not_resumed_from():
    text = epoch_text(losses=EPOCH_LOSSES[:3])
    path, said = offered(text, epoch_files(range(1, 11)), resume=True)
    assert (path, "epoch_10.pth" in said) == ("epoch_3.pth", True)


def test_files_beside_another_log_have_a_caveat_unless_this_log_names_their_folder():
    files = ("other.log", "out/step_30.pt", "out/best.pt")
    assert set(caveats(*files).values()) == {SHARED}
    assert set(caveats(announced_in=["out"]).values()) == {None}


def test_a_file_that_several_trainings_in_one_folder_wrote_over_has_a_caveat():
    save("best_model.zip")
    for seed, expected in enumerate([[None], [SHARED, SHARED]]):
        curves = {"eval/mean_reward": jobs.curve(seed=seed)}
        jobs.events(".", curves, opened=1_700_000_000 + 9000 * seed)
        assert [run.checkpoints[0].caveat for run in logs.runs_in(".")] == expected


@pytest.mark.parametrize(
    ("files", "listed"),
    [
        (["netD_step_30.pt", "netG_step_30.pt"], "netD_step_30.pt, netG_step_30.pt"),
        ([f"{x}_iter30.pt" for x in "abcdef"], ", ".join(f"{x}_iter30.pt" for x in "abcde")),
        (["best_fold9.pt", "best_fold10.pt"], "best_fold10.pt, best_fold9.pt"),
        (["best_loss_step_30.pt", "best_step_30.pt"], "best_loss_step_30.pt, best_step_30.pt"),
        (["step_30.a/model.pt", "step_30.b/model.pt"], "step_30.a, step_30.b"),
        (["step_30.pt", "step_30.safetensors"], None),
        (["step_30.pt", "best_step_30.pt"], None),
        (["best_loss.pt", "best_lr.pt"], None),
        (["last.pt", "final.pt"], None),
    ],
)
def test_several_names_for_one_purpose_are_listed_in_a_caveat(files, listed):
    caveat = listed and f"the log does not say which of {listed} is meant"
    assert list(caveats(*files).values()) == [caveat] * len(files)


def test_the_best_file_of_the_last_fold_is_offered():
    path, said = offered(epoch_text(), [f"best_fold{n}.pth" for n in (1, 2, 3)])
    assert (path, "best_fold1.pth" in said) == ("best_fold3.pth", True)


def test_names_that_begin_with_the_logs_name_hide_the_others():
    files = [f"{model}_{name}.pt" for model in ("vgg", "vgg16") for name in ("best", "step_30")]
    assert caveats(*files, log="vgg.log") == {"vgg_step_30.pt": None, "vgg_best.pt": None}


@pytest.mark.parametrize(
    ("files", "best"),
    [
        (epoch_files((2, 4, 6, 8), "vae"), "vae_6.pth"),
        (epoch_files(range(1, 8), "fold"), None),
        (epoch_files((6, 8), "resnet"), None),
        ([*epoch_files((2, 4, 6, 8), "vae"), "epoch_10.pth"], "epoch_10.pth"),
    ],
)
def test_any_name_counts_if_several_are_evenly_numbered_and_none_is_plainer(files, best):
    assert offered(epoch_text(), files)[0] == best


def test_orbax_names_its_folders_by_the_step_alone():
    saves = ("20", "30", "40.orbax-checkpoint-tmp-1")
    inside = ("_CHECKPOINT_METADATA", "items/manifest.ocdbt")
    files = [f"checkpoints/{folder}/{name}" for folder in saves for name in inside]
    found = on_disk(*files, "checkpoints/10", "samples/10/a.png", "samples/40/a.png")
    assert [(c.step, c.path) for c in found] == [(20, "checkpoints/20"), (30, "checkpoints/30")]


def test_hugging_faces_silent_saves_are_found_unless_two_folders_have_some(log):
    shutil.copy(logs.CAPTURED / "huggingface-buffered.log", log)
    save("out/checkpoint-100/model.safetensors", "out/checkpoint-200/model.safetensors")
    assert jobs.the_run("train.log").best.checkpoint.path == "out/checkpoint-200"
    save("other/checkpoint-200/model.safetensors")
    assert jobs.the_run("train.log").best.status == "unknown"
    jobs.files({"other/train.log": ""})
    assert jobs.the_run("train.log").best.status == "saved"
