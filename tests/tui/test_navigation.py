from pathlib import Path

from support import logs
from support.demo import SWEEP, TRAINERS, staged
from support.logs import runs_in, write
from support.sweeps import rising, trial
from trainwatch.core.analysis.sweeps.recognition import is_a_sweep


def test_only_like_runs_that_differ_in_a_setting_are_a_sweep():
    staged(Path("mixed"), *TRAINERS)
    staged(Path("sweep"), *SWEEP)
    for number in range(3):
        trial(f"copies/run-{number}", rising(0.5 + number / 10))
        trial(f"names/depth_{number}", rising(0.5 + number / 10))
        trial(f"tasks/{number}", rising(0.5 + number / 10), dataset="abc"[number])
    write(Path("sweep/died/train.log"), logs.OUT_OF_MEMORY)
    folders = ("mixed", "sweep", "copies", "names", "tasks")
    assert [folder for folder in folders if is_a_sweep(runs_in(folder))] == ["sweep", "names"]
