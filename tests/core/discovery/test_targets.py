"""From what the user typed to the files that are read."""

from pathlib import Path

from support import logs
from support.logs import mlx_log, runs_in, write


def names(*sources):
    return [run.name for run in runs_in(*sources)]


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
