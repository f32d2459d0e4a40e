"""`trainwatch.toml`, as the commands read it."""

import json
from pathlib import Path

import pytest

from support.logs import mlx_log, trainwatch, write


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
