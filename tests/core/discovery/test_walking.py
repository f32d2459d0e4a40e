"""Finding files: nothing is lost silently, and nothing is found twice."""

import os
import shutil
from pathlib import Path

import pytest

from support import jobs
from support.jobs import files, groups, log_text
from support.logs import trainwatch
from trainwatch.cli.main import trainwatch as cli
from trainwatch.core.discovery.walking import Bounds, Walker
from trainwatch.core.sources import files as files_module
from trainwatch.core.sources.files import LOCAL


def found(**bounds):
    walk = Walker(LOCAL).walk(".", Bounds(**bounds))
    return [one.path for one in walk.found], [(gap.message, gap.serious) for gap in walk.gaps]


def test_many_runs_with_sub_folders_are_all_found():
    for number in range(800):
        for name in ("plots", "weights", "logs"):
            os.makedirs(f"{number}/{name}")
        Path(f"{number}/logs/train.log").touch()
    paths, gaps = found()
    assert (len(paths), gaps) == (800, [])


@pytest.mark.parametrize(
    ("bounds", "words", "serious"),
    [
        ({"folders": 2}, "stopped after 2 folders", True),
        ({"depth": 1}, "a/b: not searched", False),
        ({"entries": 1}, "only 1 of its entries", False),
    ],
)
def test_a_bound_that_is_hit_is_reported(bounds, words, serious):
    files({"a/b/train.log": "", "a/c.log": ""})
    assert (len(found()[0]), found()[1]) == (2, [])
    paths, ((message, is_serious),) = found(**bounds)
    assert (len(paths), words in message, is_serious) == (1, True, serious)


def test_a_folder_that_cannot_be_read_is_reported(monkeypatch, capsys):
    """Root reads any folder, so the refusal comes from a stand-in for the system call."""
    files({"open/train.log": log_text(), "closed/train.log": log_text()})
    real = os.scandir

    def scandir(path):
        if path == "closed":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(files_module.os, "scandir", scandir)
    assert cli.main(["check", "."], standalone_mode=False) == 2
    said = capsys.readouterr()
    assert ("open: running" in said.out, "closed: permission denied" in said.err) == (True, True)


def test_links_and_copies_are_no_second_run():
    files({"runs/x/train.log": log_text(), "elsewhere/train.log": log_text(seed=1)})
    Path("runs/a-link").symlink_to("x")
    Path("runs/x/up").symlink_to("..")
    Path("runs/x/current.log").symlink_to("train.log")
    Path("runs/y").symlink_to("../elsewhere")
    shutil.copytree("runs/x", "runs/latest", symlinks=True)
    assert groups("runs") == {"x": ["runs/x/train.log"], "y": ["runs/y/train.log"]}


def test_label_files_are_passed_over_but_a_log_among_them_is_not():
    files({f"labels/{number}.txt": "0 0.51 0.52 0.1 0.2\n" for number in range(150)})
    files({"labels/77.txt": log_text()})
    assert groups() == {"77": ["labels/77.txt"]}
    assert "149 files that begin like data" in trainwatch("explain", ".").stdout


def test_only_the_latest_state_that_is_written_is_read():
    for step in (20, 100):
        files({f"sft/checkpoint-{step}/trainer_state.json": jobs.state_text(step)})
    files({"sft/checkpoint-120/model.safetensors": "weights"})
    assert groups() == {"sft": ["sft/checkpoint-100/trainer_state.json"]}
