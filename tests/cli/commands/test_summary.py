"""summary, best, check and explain, through the installed command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import logs
from support.logs import append, mlx_line, mlx_log, trainwatch, write
from support.terminal import TRAINWATCH

SCORED = mlx_log(60, total=60, scores={20: 2.0, 40: 1.5, 60: 1.6}, saves=(20, 40, 60))


def with_adapters(*steps):
    write(Path("run/train.log"), SCORED)
    for step in steps:
        write(Path(f"run/adapters/{step:07d}_adapters.safetensors"), "weights")
    return "run/train.log"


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


@pytest.mark.parametrize(
    "call",
    [
        ("--nonsense",),
        ("summary", "x", "--format", "word"),
        ("export", "x"),
        ("summary", "--pattern", "("),
    ],
)
def test_a_wrong_call_is_two_lines_at_most(call):
    done = trainwatch(*call)
    assert (done.returncode, done.stdout, 1 <= len(done.stderr.splitlines()) <= 2) == (2, "", True)


def test_help_loads_neither_numpy_nor_textual():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", TRAINWATCH, "--help"], capture_output=True, text=True
    )
    assert "summary" in done.stdout
    assert not {"numpy", "textual"} & set(done.stderr.split())


def test_version_and_completion():
    assert trainwatch("--version").stdout.startswith("trainwatch 0.")
    asking = {
        "_TRAINWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "trainwatch sum",
        "COMP_CWORD": "1",
    }
    assert trainwatch(env=os.environ | asking).stdout == "plain,summary\n"


def test_a_reader_that_leaves_early_gets_no_complaint(log):
    write(log, mlx_log(100_000, total=10**6))
    for command in ("summary", "export --to csv"):
        done = subprocess.run(
            f"set -o pipefail; {TRAINWATCH} {command} train.log | head -1",
            shell=True,
            executable="bash",
            capture_output=True,
        )
        assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", 1)


def test_standard_input():
    (run,) = json.loads(trainwatch("summary", "-", "--json", input=SCORED).stdout)
    assert (run["name"], run["step"]) == ("stdin", 60)


def test_reports_hold_no_control_characters():
    log = write(
        Path("a\x1b]0;x\x07.log"), mlx_log() + logs.TRACEBACK + "ValueError: \x1bc\x9b2J[/x]\n"
    )
    for command in ("summary", "check", "explain"):
        assert trainwatch(command, log).stdout.replace("\n", "").isprintable()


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


@pytest.mark.parametrize(
    ("text", "age", "status", "word"),
    [
        (mlx_log(), 0, 0, "running"),
        (SCORED, 9999, 0, "finished"),
        (mlx_log(), 9999, 1, "stalled"),
        (mlx_log() + logs.OUT_OF_MEMORY, 0, 1, "failed (out-of-memory)"),
        (mlx_log() + "KeyboardInterrupt\n", 0, 1, "stopped"),
        (mlx_log() + mlx_line(110, float("nan")), 0, 1, "diverged"),
    ],
)
def test_check(log, text, age, status, word):
    os.utime(write(log, text), (time.time() - age,) * 2)
    done = trainwatch("check", log)
    assert (done.returncode, word in done.stdout, len(done.stdout.splitlines())) == (
        status,
        True,
        1,
    )


def test_check_follows_to_the_end_and_log_text_never_becomes_code(log):
    write(log, mlx_log())
    alert = 'printf "%s\\n" "$TRAINWATCH_TEXT" >> alerts; false'
    with subprocess.Popen(
        [TRAINWATCH, "check", "--follow", "--on-alert", alert, log],
        stdout=subprocess.PIPE,
        text=True,
    ) as check:
        append(log, logs.TRACEBACK + 'ValueError: "; touch owned; $(touch owned)\n')
        assert "failed (exception)" in check.communicate(timeout=60)[0]
    assert (check.returncode, os.path.exists("owned")) == (1, False)
    assert Path("alerts").read_text() == 'ValueError: "; touch owned; $(touch owned)\n'


def test_check_stops_at_its_timeout_whatever_the_alert_command_does(log):
    write(log, mlx_log() + mlx_line(110, float("nan")))
    done = trainwatch(
        "check", log, "--follow", "--timeout", "0.5", "--on-alert", "echo $$ > pid; exec sleep 500"
    )
    os.kill(int(Path("pid").read_text()), 9)
    assert (done.returncode, "diverged" in done.stdout) == (1, True)


def test_explain_shows_what_was_and_was_not_read(log):
    output = trainwatch(
        "explain", write(log, "".join(mlx_line(n) + f"<{n}|0.5>\n" for n in (10, 20, 30)))
    ).stdout
    read, _, unread = output.partition("gave no point")
    assert "format: mlx, because of this line: Iter 10" in read
    assert "→ train/loss, train/lr" in read
    assert "3×  <10|0.5>" in unread


def test_settings_live_in_trainwatch_toml_and_options_win():
    write(Path("runs/a/odd.log"), "".join(f"<{n}|0.{n}> J 7.{n}\n" for n in (1, 2, 3)))
    write(
        Path("runs/trainwatch.toml"),
        "version = 1\n[[log]]\nmatch = '*/odd.log'\npattern = '<(?P<step>\\d+)\\|(?P<loss>.+)>'\n",
    )

    def last_loss(*options):
        return json.loads(trainwatch("summary", "--json", "runs/a/odd.log", *options).stdout)[0][
            "series"
        ]["train/loss"]["last"]

    assert last_loss() == [3, 0.3]
    assert last_loss("--pattern", r"<(?P<step>\d+).* J (?P<loss>.+)") == [3, 7.3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("loss = 'a'\nstpe = 'b'\n", "trainwatch.toml:2: stpe is no setting. Use step"),
        ("\npattern = '(?P<loss'\n", "trainwatch.toml:2: the pattern"),
        ("loss = a\n", "line 1"),
        ("version = 2\n", "Upgrade"),
    ],
)
def test_a_mistake_in_the_settings_names_its_place(log, text, words):
    write(Path("trainwatch.toml"), text)
    done = trainwatch("summary", write(log, mlx_log()))
    assert (done.returncode, words in done.stderr) == (2, True)


def test_the_demo_says_it_is_simulated_and_among_many_runs_details_those_in_trouble():
    output = trainwatch("demo").stdout
    headings = [line.split()[0] for line in output.splitlines() if "): " in line[:40]]
    assert headings == ["qwen-sft", "pretrain-7b"]
    assert all(word in output for word in ("simulated", "what happened", "marian-en-de"))
