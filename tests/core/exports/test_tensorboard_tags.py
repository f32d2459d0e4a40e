import shutil
from pathlib import Path

import pytest

from support import logs
from support.exports import scalars
from support.logs import append, megatron_line, mlx_log, trainwatch, write


def test_tensorboard_has_a_folder_a_run_and_active_time():
    write(
        Path("a.log"), "".join(megatron_line(n, at=at) for n, at in enumerate((0, 10, 20, 9000), 1))
    )
    trainwatch(
        "export", "a.log", write(Path("b.log"), mlx_log()), "--to", "tensorboard", "-o", "tb"
    )
    assert [point.wall_time - 1_700_000_000 for point in scalars("tb/a")["train/loss"]] == [
        0,
        10,
        20,
        30,
    ]
    assert len(scalars("tb/b")["train/loss"]) == 10


def test_tensorboard_keeps_marians_tags(log):
    shutil.copy(logs.CAPTURED / "marian.log", log)
    append(
        log,
        "[2026-12-25 05:00:00] Ep. 8 : Up. 320 : Sen. 600 : Cost 0.5 : Time 0.1s : 9.0 words/s : "
        "L.r. 1.0e-04\n",
    )
    write(Path("avg-5.log"), "model-avg-120 27.4\nmodel-avg-240 28.0\n")
    trainwatch("export", log, "--to", "tensorboard", "-o", "tb")
    tags = scalars("tb")
    last = {tag: points[-1].value for tag, points in tags.items()}
    expected = {
        "cost": 0.5,
        "epoch": 8,
        "sentences": 600,
        "sentences-diff": 56,
        "time[sec]": 0.1,
        "speed[words per sec]": 9,
        "learning_rate": 1e-4,
        "gpus": 1,
    }
    assert {tag: last[f"train/{tag}"] for tag in expected} == pytest.approx(expected)
    assert [point.value for point in tags["valid/bleu_stalled"]][-2:] == [0, 1]
    assert [point.step for point in tags["valid-avg/avg-5_bleu"]] == [120, 240]
    clock = tags["train/wall-clock"][-1]
    assert (clock.wall_time, clock.value) == (1798174800, pytest.approx(1798174800))
    assert "valid-avg/avg-5_bleu" in trainwatch("summary", log).stdout
