"""From what the user typed to named runs."""

import shutil
from pathlib import Path

import pytest

from support import logs
from support.logs import mlx_log, runs_in, write
from trainwatch.core.discovery.naming import run_names


def names(*sources):
    return [run.name for run in runs_in(*sources)]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/x/run/train.log"], ["run"]),
        (["/x/lr3.log"], ["lr3"]),
        (["/x/a/logs/out.txt", "/x/b/logs/out.txt"], ["a", "b"]),
        (["/x/a/s1/train.log", "/x/a/s2/train.log", "/x/b/s1/train.log"], ["a/s1", "a/s2", "b/s1"]),
        (["gpu1:run/train.log", "gpu2:run/train.log"], ["gpu1", "gpu2"]),
        (["/x/train.log", "/x/output.log"], ["train", "output"]),
        (["/x/a.log", "/x/a.csv"], ["a.log", "a.csv"]),
    ],
)
def test_names_are_the_shortest_part_that_tells_runs_apart(paths, expected):
    assert run_names(paths) == expected


def test_a_folder_gives_its_training_logs_and_nothing_else():
    for path in (
        "a/train.log",
        "deep/er/b.out",
        "a/checkpoint-5/x.log",
        "env/x.log",
        ".git/x.log",
        "multirun/2026-12-25/11-48-52/0/runs/c/train.log",
    ):
        write(Path(path), mlx_log())
    write(Path("env/pyvenv.cfg"), "")
    write(Path("pip.log"), "Collecting numpy==1.26\n")
    write(Path("data.csv"), "id,price\n1,2.5\n2,3.5\n3,1.5\n")
    write(Path("blob.txt"), bytes(range(256)) * 9)
    write(Path("slurm-7.out"), logs.OUT_OF_MEMORY)
    assert names(".") == ["a", "b", "c", "slurm-7"]


def test_two_records_of_one_run_count_once():
    shutil.copy(logs.CAPTURED / "marian.log", write(Path("nmt/train.log"), ""))
    validations = [
        line for line in Path("nmt/train.log").read_text().splitlines(True) if "[valid]" in line
    ]
    write(Path("nmt/valid.log"), "".join(validations))
    write(Path("lora/train.log"), mlx_log())
    rows = "".join(f"{step - 1},{1 + 20 / (step + 10)}\n" for step in range(10, 101, 10))
    write(Path("lora/version_0/metrics.csv"), "step,train_loss\n" + rows)
    write(Path("lora/same-seed.log"), mlx_log())
    assert sorted(run.reading.address for run in runs_in(".")) == [
        "lora/same-seed.log",
        "lora/train.log",
        "nmt/train.log",
    ]


def test_given_names_and_paths_that_only_look_special():
    for odd in ("lr=3.log", "host:x.log", "@x.log", "[a].log", "new\nline\x1b[31m.log"):
        write(Path(odd), mlx_log())
    assert names("base=lr=3.log", "host:x.log", "@x.log", "[a].log", "new*") == [
        "base",
        "host:x",
        "@x",
        "[a]",
        "newline",
    ]
