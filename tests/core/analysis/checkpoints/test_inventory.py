import shutil
from pathlib import Path

import pytest

from support import jobs, logs
from support.logs import megatron_line, runs_in, write
from trainwatch.core.analysis.advice import advise, last_before_divergence

SCORES = {20: 1.5, 40: 1.2, 60: 1.3, 80: 1.4}


def mlx_run(saves, on_disk=None, after="", folder="run"):
    write(Path(folder, "train.log"), logs.mlx_log(80, scores=SCORES, saves=saves) + after)
    for step in saves if on_disk is None else on_disk:
        write(Path(folder, f"adapters/{step:07d}_adapters.safetensors"), "weights")
    return runs_in(f"{folder}/train.log")[0]


def offered(run):
    available = run.best.available
    return run.best.status, available and (available.checkpoint.step, available.exact)


def test_the_best_step_on_disk():
    run = mlx_run((20, 40, 60, 80))
    assert (run.best.checkpoint.path, run.best.validations_since) == (
        "run/adapters/0000040_adapters.safetensors",
        2,
    )
    assert advise(run).caveats == [
        "MLX validates before it updates, so the file is one update past its score"
    ]


@pytest.mark.parametrize(
    ("saves", "on_disk", "expected"),
    [
        ((20, 40, 60, 80), (60, 80), ("deleted", (60, True))),
        ((20, 60), None, ("never-saved", (60, True))),
        ((50, 80), None, ("never-saved", (50, False))),
        ((2,), None, ("never-saved", None)),
        ((20, 40), (), ("unknown", None)),
    ],
)
def test_when_the_best_is_not_there(saves, on_disk, expected):
    assert offered(mlx_run(saves, on_disk)) == expected


def test_a_file_from_an_earlier_launch_does_not_take_the_new_score():
    run = mlx_run((20, 40), after=logs.mlx_log(40, scores=SCORES, saves=(20,)))
    assert offered(run) == ("never-saved", (20, True))
    assert [c.step for c in run.checkpoints if c.presence == "abandoned"] == [40]


def test_precision_alone_does_not_choose_the_best():
    line = "epoch {0} loss 1.{0} | val precision 0.{1} recall 0.{0} f1 0.{0}\n".format
    best = logs.run_of(line(1, 9) + line(2, 8) + line(3, 7)).best
    assert (best.metric, best.step) == ("val/f1", 3)


def test_a_moved_run_folder():
    text = logs.mlx_log(80, scores=SCORES, saves=(40,)).replace(
        "adapters/", "/old/home/run/adapters/"
    )
    write(Path("moved/train.log"), text)
    write(Path("moved/adapters/0000040_adapters.safetensors"), "weights")
    assert (
        runs_in("moved/train.log")[0].best.checkpoint.path
        == "moved/adapters/0000040_adapters.safetensors"
    )


def test_a_best_file_holds_only_the_latest_best(log):
    shutil.copy(logs.CAPTURED / "marian.log", log)
    write(Path("model/model.npz.best-bleu.npz"), "weights")
    run = runs_in("train.log", metric="bleu")[0]
    assert (run.best.metric, run.best.step, run.best.checkpoint.path) == (
        "val/bleu",
        240,
        "model/model.npz.best-bleu.npz",
    )
    assert [c.presence for c in run.checkpoints if "bleu" in c.path] == ["overwritten"] * 3 + [
        "saved"
    ]


def test_a_save_in_progress_is_not_offered(log):
    saving = "saving checkpoint at iteration {0} to ckpt\n".format
    write(log, megatron_line(10) + saving(10) + megatron_line(20) + saving(20))
    for step in (10, 20):
        write(Path(f"ckpt/iter_{step:07d}/model.pt"), "weights")
    assert advise(runs_in("train.log")[0]).checkpoint.path == "ckpt/iter_0000010"
    logs.append(log, "  successfully saved checkpoint from iteration 20 to ckpt\n")
    assert advise(runs_in("train.log")[0]).checkpoint.size == 7
    assert advise(runs_in("train.log")[0]).checkpoint.step == 20


def test_silent_saves_are_found_by_name_and_rotation_is_inferred(log):
    shutil.copy(logs.CAPTURED / "huggingface-buffered.log", log)
    for step in (100, 200):
        write(Path(f"out/checkpoint-{step}/model.safetensors"), "weights")
    assert runs_in("train.log")[0].best.checkpoint.path == "out/checkpoint-200"
    write(Path("other/checkpoint-200/model.safetensors"), "weights")
    assert runs_in("train.log")[0].best.status == "unknown"  # rather none than another run's
    write(Path("other/train.log"), "")
    assert runs_in("train.log")[0].best.status == "saved"


def test_the_last_checkpoint_before_a_divergence():
    saved = "Iter 90: Saved adapter weights to adapters/0000090_adapters.safetensors.\n"
    run = mlx_run((60,), on_disk=(60, 90), after=logs.mlx_line(90, float("nan")) + saved)
    assert last_before_divergence(run).step == advise(run).checkpoint.step == 60


def test_the_size_of_the_validation_set_is_no_score():
    lines = (f"step {n} loss 1.{n}\nstep {n} val_images=128.0 val_acc=0.{n}\n" for n in range(1, 6))
    assert logs.run_of("".join(lines)).best.metric == "val/acc"


def scored_table(path, losses=(2.0, 1.5, 1.4, 1.3), accuracies=(0.5, 0.9, 0.8, 0.7)):
    rows = (
        f"{n},{loss},{acc}\n"
        for n, (loss, acc) in enumerate(zip(losses, accuracies, strict=True), 1)
    )
    write(Path(path), "epoch,loss,val_acc\n" + "".join(rows))


def test_best_and_last_files_are_known_by_their_names():
    scored_table("results.csv")
    jobs.files({"weights/best.pt": "weights", "weights/last.pt": "weights"})
    run = jobs.summary()
    assert (run["best"]["step"], run["best"]["path"]) == (2, "weights/best.pt")
    assert run["resume"] == {"step": None, "path": "weights/last.pt", "steps_lost": None}


def test_a_last_file_is_not_offered_as_one_from_before_a_divergence():
    scored_table("results.csv", losses=(2.0, 1.5, "nan", "nan"))
    jobs.files({"weights/best.pt": "weights", "weights/last.pt": "weights"})
    assert jobs.summary()["resume"]["path"] == "weights/best.pt"


def test_an_earlier_run_is_not_given_the_file_that_a_later_one_wrote_over():
    for version in (0, 1):
        scored_table(f"lightning_logs/version_{version}/metrics.csv")
    write(Path("checkpoints/best.ckpt"), "weights")
    found = [advise(run).checkpoint for run in runs_in(".")]
    assert [checkpoint and checkpoint.path for checkpoint in found] == [
        None,
        "checkpoints/best.ckpt",
    ]


def test_checkpoints_are_found_from_a_ranks_file():
    log = write(Path("job/logs/none_a1/attempt_0/0/stdout.log"), jobs.log_text())
    write(Path("job/checkpoints/step_30.pt"), "weights")
    assert jobs.summary(log)["resume"]["path"] == "job/checkpoints/step_30.pt"


def test_another_trainings_checkpoint_in_the_same_folder_is_left_out():
    for step, seed in ((20, 0), (30, 1), (40, 0)):
        write(Path(f"checkpoint-{step}/trainer_state.json"), jobs.state_text(step, seed=seed))
        write(Path(f"checkpoint-{step}/model.safetensors"), "weights")
    run = jobs.summary()
    assert [checkpoint["step"] for checkpoint in run["checkpoints"]] == [20, 40]
    assert "checkpoint-30" in run["doubts"][0]


def test_a_file_that_several_trainings_in_one_folder_wrote_over_has_a_caveat():
    write(Path("best_model.zip"), "weights")
    for seed in (0, 1):
        curves = {"eval/mean_reward": jobs.curve(seed=seed)}
        jobs.events(".", curves, opened=1_700_000_000 + 9000 * seed)
        caveats = [run.checkpoints[0].caveat for run in runs_in(".")]
        assert list(map(bool, caveats)) == [[False], [True, True]][seed]


#: Lowest in the sixth epoch.
EPOCH_LOSSES = (0.9, 0.7, 0.6, 0.52, 0.47, 0.44, 0.46, 0.49, 0.53, 0.57)


def epoch_log(first=1, losses=EPOCH_LOSSES, before="", after="", name="train.log"):
    lines = (
        f"{before.format(n)}Epoch {n}/10 | train_loss: {loss / 2} | val_loss: {loss}\n{after}"
        for n, loss in enumerate(losses, first)
    )
    return write(Path(name), "".join(lines))


def advice_with(names, log, *options):
    jobs.files(dict.fromkeys(names, "weights"))
    done = logs.trainwatch("best", log, *options)
    return done.stdout.strip(), done.stderr


def epoch_files(numbers, stem="epoch"):
    return [f"{stem}_{number}.pth" for number in numbers]


@pytest.mark.parametrize(
    ("first", "numbers", "best", "is_sure"),
    [
        (1, range(1, 11), 6, True),
        (1, range(10), 5, True),
        (1, range(11), 6, True),
        (1, range(5, 10), 5, False),
        (1, range(1, 7), 6, True),
        (1, range(1, 6), 5, False),
        (1, (3, 6, 9), 6, True),
        (1, (2, 5, 8), 5, False),
        (0, range(10), 5, True),
        (0, range(4, 11), 6, True),
        (0, range(1, 7), 6, False),
    ],
)
def test_names_and_log_may_each_count_epochs_from_0_or_1(first, numbers, best, is_sure):
    path, caveat = advice_with(epoch_files(numbers), epoch_log(first))
    assert (path, "from 0 or from 1" not in caveat) == (f"epoch_{best}.pth", is_sure)


def test_an_open_numbering_never_offers_the_first_broken_epoch():
    log = epoch_log(losses=(*EPOCH_LOSSES[:6], *[float("nan")] * 3))
    assert advice_with(epoch_files(range(4, 9)), log, "--resume")[0] == "epoch_5.pth"


def test_what_a_longer_training_left_behind_is_not_resumed_from():
    log = epoch_log(losses=EPOCH_LOSSES[:3])
    path, caveat = advice_with(epoch_files(range(1, 11)), log, "--resume")
    assert (path, "epoch_10.pth" in caveat) == ("epoch_3.pth", True)


def test_a_log_that_tells_only_of_its_best_file_hides_no_others():
    log = epoch_log(after="Saved model to best_model.pth\n")
    assert advice_with(["best_model.pth", *epoch_files(range(1, 11))], log) == ("epoch_6.pth", "")


@pytest.mark.parametrize("first", [0, 1])
def test_a_save_that_is_printed_before_its_epochs_line(first):
    log = epoch_log(first, before="Saved checkpoint to epoch_{}.pth\n")
    assert advice_with(epoch_files(range(first, first + 10)), log) == (f"epoch_{first + 5}.pth", "")


def test_several_names_for_one_step():
    names = [*epoch_files(range(1, 11), "resnet_epoch"), *epoch_files(range(1, 11), "vgg_epoch")]
    assert "resnet_epoch_6.pth, vgg_epoch_6.pth" in advice_with(names, epoch_log())[1]
    assert advice_with(names, epoch_log(name="vgg.log"))[0] == "vgg_epoch_6.pth"


def test_several_best_files():
    path, caveat = advice_with([f"best_fold{n}.pth" for n in (1, 2, 3)], epoch_log())
    assert (path, "best_fold1.pth" in caveat) == ("best_fold3.pth", True)


def test_a_save_between_a_validation_and_that_steps_training_line(log):
    lines = (
        f"step {n}00 | val loss {loss}\nSaved run/model_{chr(96 + n)}.pt\n"
        f"step {n}00 | loss {loss / 2}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    write(log, "".join(lines))
    assert (
        advice_with([f"run/model_{letter}.pt" for letter in "efg"], log.name)[0] == "run/model_f.pt"
    )


def test_validations_that_precede_their_epochs_line_are_of_that_epoch(log):
    lines = (
        f"Validation loss: {loss}\nEpoch {n}/10 done, train loss: {loss / 2}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    write(log, "".join(lines))
    best = EPOCH_LOSSES.index(min(EPOCH_LOSSES)) + 1
    assert advice_with(epoch_files(range(1, 11)), log.name) == (*epoch_files([best]), "")


@pytest.mark.parametrize(
    ("numbers", "best", "is_sure"),
    [((5, 10, 15, 20), 10, True), (range(22), 9, True), (range(4), 1, False)],
)
def test_rays_numbers_are_no_steps(numbers, best, is_sure):
    rows = (f"{200 - abs(n - 10) * 9.5},{n * 8.5},{n * 4000}\n" for n in range(1, 23))
    header = "evaluation/episode_reward_mean,episode_reward_mean,timesteps_total\n"
    log = write(Path("progress.csv"), header + "".join(rows))
    path, caveat = advice_with([f"checkpoint_{n:06d}/algorithm_state.pkl" for n in numbers], log)
    assert (path, caveat == "") == (f"checkpoint_{best:06d}", is_sure)


def test_the_policy_is_offered_and_not_its_critic(log):
    write(log, jobs.log_text())
    names = [f"ckpt/{role}/global_step20/model_states.pt" for role in ("_actor", "_critic")]
    assert advice_with(names, log.name)[0] == "ckpt/_actor/global_step20"


def test_cleanrls_final_episodes_rank_nothing():
    training = {step: step / 9 for step in range(50, 10_000, 50)}
    final = {episode: 300.0 + episode for episode in range(10)}
    jobs.events(".", {"charts/episodic_return": training, "eval/episodic_return": final})
    assert advice_with(["dqn.cleanrl_model"], ".")[0] == "dqn.cleanrl_model"
    assert jobs.summary()["objective"]["metric"] == "charts/episodic_return"


@pytest.mark.parametrize(
    ("stem", "numbers", "best"),
    [("vae", (2, 4, 6, 8), "vae_6.pth"), ("fold", range(1, 8), ""), ("resnet", (6, 8), "")],
)
def test_any_name_counts_if_several_are_evenly_numbered(stem, numbers, best):
    assert advice_with(epoch_files(numbers, stem), epoch_log().name)[0] == best


def test_steps_in_names_that_begin_anew_with_each_epoch(log):
    lines = (
        f"Epoch {n} Step 250/500 Loss {loss + 0.1:.3f}\nEpoch {n} Step 500/500 Loss {loss}\n"
        f"Epoch {n} validation MAE: {loss}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    write(log, "".join(lines))
    names = [f"epoch{n}_step{step}.pt" for n in range(1, 11) for step in (250, 500)]
    assert advice_with(names, log.name) == ("epoch6_step500.pt", "")


def test_orbax_names_its_folders_by_the_step_alone():
    saves = ("20", "30", "40.orbax-checkpoint-tmp-1")
    inside = ("_CHECKPOINT_METADATA", "items/manifest.ocdbt")
    jobs.files({f"checkpoints/{save}/{name}": "x" for save in saves for name in inside})
    jobs.files({"train.log": jobs.log_text(), "samples/10/a.png": "", "samples/40/a.png": ""})
    assert jobs.summary("train.log")["resume"]["path"] == "checkpoints/30"


def test_the_best_checkpoint_from_after_a_divergence_says_so():
    lines = (
        f"step {n} | loss {'nan' if n > 25 else 3 - n / 20} | val_loss {3 - n / 20}\n"
        for n in range(1, 41)
    )
    jobs.files({"train.log": "".join(lines), "step_20.pt": "w", "step_40.pt": "w"})
    checkpoint, caveats = advise(jobs.the_run("train.log"))
    assert checkpoint.path == "step_40.pt"
    assert caveats == ["it is from after step 26, where the run went wrong"]
