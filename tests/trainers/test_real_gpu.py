"""`make test-gpu`: real trainings on an NVIDIA GPU that nothing else is using."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.logs import eventually, trainwatch
from support.terminal import TRAINWATCH, Terminal

pytestmark = pytest.mark.gpu

PYTHON = Path(__file__).parents[2] / ".venv-trainers" / "bin" / "python"
TOY = Path(__file__).with_name("gpu_toy.py")


def start(fault):
    with open("train.log", "wb") as log:
        return subprocess.Popen([PYTHON, TOY, fault], stdout=log, stderr=log)


@contextmanager
def stuck(fault):
    with start(fault) as process:
        try:
            eventually(lambda: "step 49/" in Path("train.log").read_text(), seconds=120)
            yield
        finally:
            process.kill()


def summary_after(fault):
    start(fault).wait(timeout=120)
    (run,) = json.loads(trainwatch("summary", "--json", "train.log").stdout)
    return run


def verdict_once_stalled():
    return eventually(
        lambda: "stalled" in (line := trainwatch("check", "--stall-after", "3s").stdout) and line
    )


def test_a_healthy_run_finishes():
    run = summary_after("none")
    assert (run["state"], run["step"], run["incident"]) == ("finished", 80, None)


@pytest.mark.parametrize(
    ("fault", "kind"), [("out-of-memory", "gpu-memory"), ("bad-label", "exception")]
)
def test_a_crash_is_named_with_the_checkpoint_to_resume_from(fault, kind):
    run = summary_after(fault)
    assert (run["state"], run["incident"]["kind"], run["step"]) == ("failed", kind, 49)
    assert run["resume"]["path"] == "step_40.pt"


def test_after_an_overflow_the_checkpoint_is_from_before_it():
    run = summary_after("overflow")
    assert (run["diverged"], run["resume"]["path"]) == (True, "step_40.pt")


def test_a_stalled_run_whose_gpu_does_nothing_is_called_idle():
    with stuck("idle"):
        assert "GPU idle" in verdict_once_stalled()


def test_a_stalled_run_whose_gpu_spins_is_not_called_idle():
    with stuck("busy"):
        assert "GPU idle" not in verdict_once_stalled()


def test_the_screen_shows_the_use_and_memory_of_the_runs_gpu():
    with stuck("busy"), Terminal(TRAINWATCH, "train.log", size=(160, 45)) as terminal:
        terminal.wait_for(lambda text: re.search(r"gpu \d+ .*[1-9]\d+%.* \d+/\d+ GiB", text))
