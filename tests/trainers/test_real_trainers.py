"""`make test-trainers`: follows real trainers as they run, and compares with their own records."""

import json
import os
import signal
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest

from support.logs import eventually, points, trainwatch
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist

pytestmark = pytest.mark.trainers

PYTHON = Path(__file__).parents[2] / ".venv-trainers" / "bin" / "python"
TOYS = Path(__file__).with_name("toys.py")


@pytest.fixture
def latest(log):
    with Monitor(Watchlist([log.name]), ReadOptions()) as monitor:
        eventually(lambda: monitor.caught_up)
        yield lambda: monitor.snapshots()[0]


def train(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("train.log", "ab") as log:
        return subprocess.Popen([PYTHON, TOYS, *arguments], stdout=log, stderr=log, env=environment)


def recorded():
    truth = defaultdict(dict)
    for kind, step, value in map(json.loads, Path("truth.jsonl").read_text().splitlines()):
        truth[kind][step] = value
    return truth


def step_loaded_from(trainer, path):
    """None if the trainer cannot load it."""
    done = subprocess.run([PYTHON, TOYS, "load", trainer, path], capture_output=True, text=True)
    return None if done.returncode else int(done.stdout)


def finished(process, latest):
    assert process.wait(300) == 0, Path("train.log").read_text()[-3000:]
    eventually(lambda: latest().reading.end == os.path.getsize("train.log"))
    assert (latest().status(time.time()).state, latest().step, latest().total_steps) in ENDS
    return latest(), recorded()


ENDS = [("finished", 120, 120), ("finished", 120, None)]


def assert_agrees(run, truth, *, every_point=True):
    """To the three or four digits that trainers print."""
    read = dict(points(run))
    read = read if every_point else {step: read[step] for step in truth["train"]}
    assert read == pytest.approx(truth["train"], rel=0.006, abs=6e-4)
    assert dict(points(run, "val/loss")) == pytest.approx(truth["val"], rel=0.006, abs=6e-4)
    assert os.path.samefile(trainwatch("best", "train.log").stdout.strip(), truth["best"][None])


@pytest.mark.parametrize("trainer", ["huggingface", "lightning", "keras", "mlx"])
def test_steps_losses_and_the_best_checkpoint(latest, trainer):
    run, truth = finished(train(trainer), latest)
    assert run.reading.format.name == trainer
    assert_agrees(run, truth, every_point=trainer != "keras")  # Keras records only epochs' ends


def test_marian(latest):
    run, truth = finished(train("marian"), latest)
    assert (run.step, len(run.series["train/loss"])) == (truth["steps"][None], 12)
    assert run.best.value == pytest.approx(truth["best score"][None], rel=1e-4)
    assert trainwatch("best", "train.log").stdout == f"model/model.iter{run.best.step:.0f}.npz\n"


def test_a_run_that_is_killed_and_resumed(latest):
    first = train("huggingface")
    eventually(lambda: (latest().step or 0) >= 50, seconds=300)
    first.kill()
    first.wait()
    run, truth = finished(train("huggingface", "--resume"), latest)
    assert [event.kind for event in run.findings.events].count("restart") == 1
    assert_agrees(run, truth)


@pytest.mark.parametrize("trainer", ["huggingface", "lightning"])
def test_the_best_is_the_trainers_own_by_a_metric_that_is_not_known(trainer):
    assert train(trainer, "--own-metric").wait(300) == 0
    for source in (".", "train.log"):
        best = trainwatch("best", source)
        assert os.path.samefile(best.stdout.strip(), recorded()["best"][None])
        assert best.stderr == ""


def test_the_best_policy_is_the_one_that_stable_baselines_kept():
    assert train("sb3").wait(300) == 0
    (run,) = json.loads(trainwatch("summary", "--json", "train.log").stdout)
    assert run["best"]["value"] == pytest.approx(recorded()["best score"][None], rel=0.006)
    path = trainwatch("best", "train.log").stdout.strip()
    assert step_loaded_from("sb3", path) == recorded()["steps"][None]


@pytest.mark.parametrize(
    ("trainer", "step"), [("huggingface", 40), ("lightning", 40), ("sb3", 1024)]
)
def test_after_a_kill_in_mid_save_the_checkpoint_to_resume_from_loads(trainer, step):
    assert train(trainer, "--die-saving").wait(300) == -signal.SIGXFSZ
    assert step_loaded_from(trainer, trainwatch("best", ".", "--resume").stdout.strip()) == step
    assert step_loaded_from(trainer, trainwatch("best", ".").stdout.strip()) is not None
