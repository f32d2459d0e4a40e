"""`trainwatch best` prints a path that exists, or nothing."""

from pathlib import Path

from support.adapters import with_adapters
from support.logs import mlx_log, trainwatch, write


def test_best_prints_only_a_path_that_exists():
    nothing = trainwatch("best", with_adapters())
    assert (nothing.returncode, nothing.stdout) == (1, "")
    second = trainwatch("best", with_adapters(20, 60))
    assert (second.returncode, second.stdout) == (0, "run/adapters/0000060_adapters.safetensors\n")
    assert "the best step, 40, was deleted" in second.stderr
    unknown = trainwatch("best", "run/train.log", "--metric", "bleu")
    assert (unknown.returncode, "The nearest are: val/loss" in unknown.stderr) == (2, True)


def test_best_without_validation_is_the_latest_and_says_so(log):
    write(log, mlx_log(saves=(50,)))
    write(Path("adapters/0000050_adapters.safetensors"), "weights")
    done = trainwatch("best", "train.log")
    assert (done.stdout.strip(), "latest" in done.stderr) == (
        "adapters/0000050_adapters.safetensors",
        True,
    )
