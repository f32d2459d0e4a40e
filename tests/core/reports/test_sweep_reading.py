import subprocess
import sys
from pathlib import Path

from support.jobs import ERROR
from support.logs import eventually, write
from support.sweeps import rising, trial
from trainwatch.core import compare


def test_whole_trainings_in_one_log_count_separately_and_a_relaunch_does_not():
    texts = [trial("x", rising(score)).read_text() for score in (0.9, 0.6)]
    crashed = trial("x", [0.1, 0.2], total=40, ending=ERROR).read_text()
    write(Path("loop.log"), "".join(texts))
    write(Path("again.log"), crashed + texts[1])
    groups = compare("loop.log", "again.log")["groups"]
    assert [(g["runs"], g["mean"]) for g in groups] == [
        (["loop/1"], 0.9),
        (["loop/2"], 0.6),
        (["again"], 0.6),
    ]


def test_the_process_of_a_run_far_behind_is_found():
    trial("a", rising(0.9), total=100)
    trial("b", rising(0.8), total=100)
    with open(trial("bad", rising(0.2), total=100), "a") as log:
        command = [sys.executable, "-c", "input()"]
        trainer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log)
    try:
        assert eventually(lambda: f"bad (PID {trainer.pid})" in " ".join(compare(".")["notes"]))
    finally:
        trainer.communicate(b"\n")
