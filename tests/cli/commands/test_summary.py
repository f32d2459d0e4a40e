"""`trainwatch summary`, as text and as JSON."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support import logs
from support.adapters import SCORED, with_adapters
from support.logs import mlx_line, trainwatch, write
from support.terminal import TRAINWATCH


def test_summary_as_json_follows_the_contract():
    (run,) = json.loads(trainwatch("summary", with_adapters(20, 40), "--json").stdout)
    path = "run/adapters/0000040_adapters.safetensors"
    expected = {
        "name": "run",
        "format": "mlx",
        "state": "finished",
        "cause": None,
        "diverged": False,
    }
    assert run.items() >= (expected | {"step": 60, "total_steps": 60, "tokens": 24000}).items()
    assert (
        run["series"]["val/loss"].items()
        >= {
            "count": 3,
            "first": [20, 2.0],
            "last": [60, 1.6],
            "min": [40, 1.5],
            "max": [20, 2.0],
        }.items()
    )
    assert run["memory"][0].items() >= {"rank": 0, "peak_bytes": 8_100_000_000}.items()
    assert (
        run["best"].items()
        >= {"metric": "val/loss", "step": 40, "value": 1.5, "status": "saved", "path": path}.items()
    )
    assert run["best"]["available"] == {"step": 40, "exact": True, "path": path}
    assert [(event["kind"], event["step"]) for event in run["events"]][-2:] == [
        ("checkpoint", 60),
        ("finish", 60),
    ]


def test_json_is_strict(log):
    output = trainwatch("summary", write(log, mlx_line(10, float("nan"))), "--json").stdout
    (run,) = json.loads(output, parse_constant=pytest.fail)
    assert (run["series"]["train/loss"]["last"], run["series"]["train/loss"]["min"]) == (
        [10, "nan"],
        None,
    )


def test_the_readable_summary_is_also_what_a_pipe_gets():
    output = trainwatch(with_adapters(40)).stdout
    for part in (
        "finished at step 60 of 60",
        "24k",
        "7.5 GiB",
        "800 tokens/s",
        "2.000 → 1.286, 35.7% better",
        "2.000 → 1.500 (best, at 40), 25.0% better",
        "0000040_adapters",
    ):
        assert part in output


def test_several_runs_are_compared():
    for name, loss, rate in (("a", 5.0, 0.1), ("b", 4.5, 0.2)):
        write(
            Path(f"{name}.log"),
            f"  lr ..... {rate}\n  seed ..... 1\n" + logs.megatron_line(10, loss),
        )
    rows = [line.split() for line in trainwatch("summary", "a.log", "b.log").stdout.splitlines()]
    assert ["b", "running", "10", "4.500", "-", "-0.500", "at", "10"] in [row[:8] for row in rows]
    assert rows[-2:] == [["setting", "a", "b"], ["lr", "0.1", "0.2"]]


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (None, 2, "no such file"),
        (bytes(range(256)) * 20, 2, "a binary file"),
        (b"PK\x03\x04data", 2, "PyTorch checkpoint"),
        (b"\x1f\x8b\x08\x00 not really", 2, "damaged gzip"),
        (b"", 0, "waiting; the log is empty"),
        (b"GET /index.html 200\n", 0, "waiting; no metrics"),
    ],
)
def test_bad_input_gets_a_clear_message_and_harms_no_other_source(log, content, status, words):
    if content is not None:
        write(log, content)
    done = trainwatch("summary", log, with_adapters())
    assert (done.returncode, len(done.stderr.splitlines())) == (status, bool(status))
    assert words in done.stderr + done.stdout
    assert "run (mlx): finished" in done.stdout


@pytest.mark.parametrize("closed", ["run", "run/train.log"])
def test_no_permission(closed):
    source = with_adapters()
    os.chmod(closed, 0)
    # Root reads anything, unless it gives up the power to.
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    for named in {closed, source}:
        done = subprocess.run(
            [*as_a_user, TRAINWATCH, "summary", named], capture_output=True, text=True
        )
        assert (done.returncode, "permission denied" in done.stderr) == (2, True)
    os.chmod(closed, 0o700)


def test_standard_input():
    (run,) = json.loads(trainwatch("summary", "-", "--json", input=SCORED).stdout)
    assert (run["name"], run["step"]) == ("stdin", 60)
