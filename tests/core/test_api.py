import subprocess
import sys
from pathlib import Path

import pytest

from support import logs
from trainwatch import core


def test_reading_a_run(log):
    logs.write(log, logs.mlx_log(30, scores={20: 1.5}, saves=(20,)))
    logs.write(Path("adapters/0000020_adapters.safetensors"), "weights")
    run = core.read(Path("train.log"))
    assert (run.state, run.series["train/loss"].steps.tolist()) == ("running", [10, 20, 30])
    assert (
        run.best_checkpoint()
        == run.summary()["best"]["path"]
        == "adapters/0000020_adapters.safetensors"
    )
    frame = run.to_pandas()
    assert (frame.loc[20, "val/loss"], frame["val/loss"].count(), frame.index.name) == (
        1.5,
        1,
        "step",
    )


def test_following_ends_with_the_run(log):
    logs.write(log, logs.mlx_log(10, total=30))
    seen = []
    for run in core.follow(log, timeout=60):
        seen.append((int(run.series["train/loss"].steps[-1]), run.state))
        logs.append(log, logs.mlx_line(seen[-1][0] + 10))
        if run.state == "finished":
            break
    assert seen == [(10, "running"), (20, "running"), (30, "finished")]
    assert [run.state for run in core.follow(log)] == ["finished"]


def test_errors_are_of_one_kind():
    with pytest.raises(core.TrainwatchError, match="no such file"):
        core.read("nothing.log")


def test_it_loads_no_user_interface(log):
    logs.write(log, logs.mlx_log())
    code = "import sys, trainwatch.core as c; c.read('train.log'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "numpy" in loaded
    assert not {"textual", "rich", "plotext", "click", "yaml", "tensorboardX"} & set(loaded)
