"""Which folder holds a run's checkpoints."""

from pathlib import Path

import pytest

from support import jobs
from support.checkpoints import MLX_SCORES, FarFiles, folders_around, offered, save
from support.logs import mlx_log, runs_in, write
from trainwatch.core.analysis.advice import advise
from trainwatch.core.analysis.checkpoints import locating

VERSION_1 = "job/lightning_logs/version_1/metrics.csv"
EVENTS = "job/events.out.tfevents.1.host"


def searched(log, *folders, others=(), own=()):
    """Puts `w.pt` into each folder. Returns the search, and the folder that it finds."""
    save(log, *own, *others, *(f"{folder or '.'}/w.pt" for folder in folders))
    around = folders_around(log, *own)
    return around, around.find(lambda folder: "w.pt" in around.listing(folder))


def found(log, *folders, **more):
    return searched(log, *folders, **more)[1]


@pytest.mark.parametrize(
    ("log", "logged", "folders", "expected"),
    [
        ("a/job/train.log", "out", ["a/job/out", "a/out", "out", "a/job"], "a/job/out"),
        ("a/job/train.log", "out", ["a/out", "out", "a/job"], "a/out"),
        ("a/job/train.log", "out", ["out", "a/job"], "out"),
        ("a/job/train.log", "out", ["a/job"], "a/job"),
        ("a/job/train.log", "out", ["a/job/other", "a"], None),
        ("a/job/train.log", "", ["a/job/other"], "a/job/other"),
        ("a/job/train.log", "", ["a", ""], None),
        ("train.log", "", [""], ""),
        ("job/train.log", r"C:\work\out", ["job/out"], "job/out"),
        ("job/train.log", "/old/run/out", ["job/run/out", "job/out"], "job/run/out"),
        ("job/train.log", "/old/run/out", ["job/old/run/out", "job/out"], "job/old/run/out"),
        ("a/job/train.log", "/old/run/out", ["a/run/out"], "a/run/out"),
        ("a/job/train.log", "/old/run/out", ["a/out", "run/out"], None),
        ("job/logs/tb/train.log", "out", ["job/out"], "job/out"),
        ("job/logs/train.log", "/old/out", ["job/out"], "job/out"),
        ("job/logs/train.log", "/old/out", ["job"], None),
    ],
)
def test_a_logged_folder_is_sought_from_the_log_outwards(log, logged, folders, expected):
    save(*(f"{folder or '.'}/w.pt" for folder in folders))
    assert folders_around(log).folder_for(logged, {"w.pt", "gone.pt"}) == expected


def test_an_absolute_path_that_exists_is_taken_as_it_is(tmp_path):
    save("scratch/out/w.pt", "job/out/w.pt")
    logged = str(tmp_path / "scratch/out")
    assert folders_around("job/train.log").folder_for(logged, {"w.pt"}) == logged


def test_a_moved_run_is_given_its_checkpoints():
    text = mlx_log(80, scores=MLX_SCORES, saves=(40,)).replace("adapters/", "/old/run/adapters/")
    path = "moved/adapters/0000040_adapters.safetensors"
    assert offered(text, [path], log="moved/train.log")[0] == path


def saving_into(folder):
    return mlx_log(80, scores=MLX_SCORES, saves=(40,)).replace("adapters/", f"{folder}/adapters/")


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_moved_run_is_not_given_those_of_the_run_that_took_its_place(tmp_path, is_absolute):
    text = saving_into(tmp_path / "run" if is_absolute else "run")
    old, new = (f"{folder}/adapters/0000040_adapters.safetensors" for folder in ("old", "run"))
    path, caveats = offered(text, [new], log="run/train.log")
    assert (Path(path).resolve(), "another log" in caveats) == (Path(new).resolve(), False)
    path, caveats = offered(text, [new], log="old/train.log")
    assert (Path(path).resolve(), "another log" in caveats) == (Path(new).resolve(), True)
    path, caveats = offered(text, [old, new], log="old/train.log")
    assert (path, "another log" in caveats) == (old, False)


def test_a_vocabulary_beside_the_checkpoints_is_no_other_log():
    files = ["out/step_100.pt", "out/vocab.txt"]
    assert "other runs" not in offered(jobs.log_text(1, 100), files, log="log.txt")[1]


def test_a_checkpoint_in_the_folder_of_a_log_of_another_name_may_be_that_logs():
    text, path = jobs.log_text(1, 100), "run/ckpt/step_100.pt"
    assert "other runs" not in offered(text, [path], log="other.log")[1]
    write(Path("run/train.log"), jobs.log_text(1, 100, seed=7))
    assert "other runs" in offered(text, [path], log="other.log")[1]


@pytest.mark.parametrize(
    ("log", "folder", "is_found"),
    [
        ("job/train.log", "job", True),
        ("job/train.log", "job/a/b/c", True),
        ("job/train.log", "job/a/b/c/d", False),
        ("job/train.log", "checkpoints", False),
        ("job/train.log", "job/wandb", False),
        ("job/train.log", "job/mlruns", False),
        ("job/train.log", "job/.cache", False),
        ("job/train.log", "job/tmp-checkpoint-5", False),
        ("job/train.log", "job/epoch=1-step=5", False),
        ("job/logs/train.log", "job/anything", True),
        (VERSION_1, "job", True),
        (VERSION_1, "job/saved_models", True),
        (VERSION_1, "job/anything", False),
        ("job/rank_0/train.log", "job/anything", True),
        ("job/checkpoint-5/trainer_state.json", "job/anything", True),
        ("job/logs/none_a1/attempt_0/0/stdout.log", "job/checkpoints", True),
    ],
)
def test_where_the_search_looks(log, folder, is_found):
    assert found(log, folder) == (folder if is_found else None)


def test_the_search_works_from_an_absolute_path(tmp_path):
    assert found(f"{tmp_path}/job/rank_0/train.log", "job/out") == f"{tmp_path}/job/out"


@pytest.mark.parametrize(
    ("log", "folders", "expected"),
    [
        ("job/vgg.v2.log", ["job", "job/out/vgg", "job/out/resnet"], "job/out/vgg"),
        ("job/vgg.log", ["job", "job/a"], "job"),
        ("job/vgg.log", ["job/a", "job/b"], None),
        ("job/vgg.log", ["job/out/_actor", "job/out/_critic"], "job/out/_actor"),
        ("job/logs/vgg.log", ["job/out", "job/old/out"], "job/out"),
        ("job/logs/vgg.log", ["job", "job/old/out"], "job"),
        ("job/logs/vgg.log", ["job/logs", "job/out"], "job/logs"),
        (VERSION_1, ["job/checkpoints", "job/weights"], None),
    ],
)
def test_of_several_folders_one_must_stand_out(log, folders, expected):
    assert found(log, *folders) == expected


def test_the_folder_of_another_file_of_the_job_stands_out():
    assert found("job/train.log", "job/a", "job/b", own=["job/b/metrics.csv"]) == "job/b"


def test_a_folder_below_another_log_of_the_same_name_is_that_runs():
    assert found("train.log", "b/x/out", others=["b/train.log"]) is None
    assert found("train.log", "a/out") == "a/out"


def test_a_folder_beside_this_runs_version_is_another_runs():
    own = ["lightning_logs/version_1/metrics.csv"]
    assert found("train.log", "lightning_logs/version_0/a/", own=own) is None
    assert found("train.log", "lightning_logs/kept/a", own=own) == "lightning_logs/kept/a"


@pytest.mark.parametrize(
    ("own", "other", "is_given"),
    [
        ("version_1", "version_0", True),
        ("version_1", "version_2", False),
        ("version_10", "version_9", True),
        ("version_9", "version_10", False),
        ("version_1", "zoo", True),
        ("f" * 32, "a" * 32, False),
    ],
)
def test_only_the_latest_run_is_given_a_folder_that_runs_share(own, other, is_given):
    log, expected = f"job/logs/{own}/metrics.csv", "job/checkpoints" if is_given else None
    assert found(log, "job/checkpoints", others=[f"job/logs/{other}/metrics.csv"]) == expected
    assert folders_around(log).folder_for("/old/checkpoints", {"w.pt"}) == expected


def test_a_resumed_run_is_as_late_as_its_last_launch():
    first, between, last = (f"job/logs/version_{n}/metrics.csv" for n in (8, 9, 10))
    assert found(first, "job/checkpoints", own=[last], others=[between]) == "job/checkpoints"


def test_an_earlier_run_is_not_offered_the_file_that_a_later_one_wrote_over():
    for version in (0, 1):
        rows = "epoch,loss,val_acc\n1,2.0,0.5\n2,1.5,0.9\n3,1.4,0.8\n4,1.3,0.7\n"
        write(Path(f"lightning_logs/version_{version}/metrics.csv"), rows)
    save("checkpoints/best.ckpt")
    earlier, later = (advise(run).checkpoint for run in runs_in("."))
    assert (earlier, later.path) == (None, "checkpoints/best.ckpt")


@pytest.mark.parametrize(
    ("log", "other", "size", "is_shared"),
    [
        ("job/a.log", "job/b.log", 1, True),
        ("job/a.log", "job/b.log", 0, False),
        ("job/a.log", "job/b.out", 1, False),
        ("job/a.txt", "job/requirements.txt", 1, False),
        ("job/stdout", "job/b.log", 1, False),
        ("job/a.log", EVENTS + "2", 999, False),
        (EVENTS, EVENTS + "2", 201, True),
        (EVENTS, EVENTS + "2", 200, False),
        (VERSION_1, "job/lightning_logs/version_0/metrics.csv", 1, True),
        (VERSION_1, "job/lightning_logs/version_0", 1, False),
    ],
)
def test_a_folder_is_shared_if_another_run_lies_as_near(log, other, size, is_shared):
    jobs.files({log: "x" * 999, other: "x" * size})
    assert folders_around(log).is_shared("job/checkpoints") is is_shared


def test_a_folder_inside_the_runs_own_version_is_not_shared():
    save(VERSION_1, "job/lightning_logs/version_0/metrics.csv")
    assert not folders_around(VERSION_1).is_shared("job/lightning_logs/version_1/checkpoints")


@pytest.mark.parametrize(
    ("folder", "holders", "shown"),
    [
        ("out", ["out"], "gpu1:out"),
        ("out", [], None),
        ("a/checkpoints", [], "gpu1:a/checkpoints"),
        ("a/checkpoints", ["out"], None),
        ("", [], "gpu1:"),
    ],
)
def test_a_full_folder_is_a_gap_if_it_may_hide_checkpoints(monkeypatch, folder, holders, shown):
    monkeypatch.setattr(locating, "MAX_ENTRIES", 3)
    save(*(f"{folder or '.'}/{name}" for name in "abc"))
    around = folders_around(files=FarFiles())
    around.listing(folder)
    missed = "were looked at, so a better or later checkpoint may have been missed"
    assert list(around.gaps(holders)) == [f"only 3 entries of {shown} {missed}"] * bool(shown)


def test_too_many_folders_are_a_gap_only_if_nothing_was_found(monkeypatch):
    monkeypatch.setattr(locating, "_MAX_FOLDERS", 3)
    around, folder = searched("train.log", "c", others=["b/x"])
    assert (folder, list(around.gaps([]))) == ("c", [])
    around, folder = searched("train.log", "c", others=["a/x"])
    gap = "only 3 folders were searched for checkpoints; let the log name the path of each save"
    assert (folder, list(around.gaps([])), list(around.gaps(["a"]))) == (None, [gap], [])


def test_a_folder_is_listed_only_once():
    around = folders_around()
    save("out/a.pt")
    assert list(around.listing("out")) == ["a.pt"]
    save("out/b.pt")
    assert list(around.listing("out")) == ["a.pt"]
