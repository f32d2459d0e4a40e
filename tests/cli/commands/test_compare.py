import json
from pathlib import Path

import pytest
from rich.cells import cell_len

from support.logs import trainwatch
from support.sweeps import call, rising, trial, two_rates
from trainwatch.core import compare


@pytest.fixture
def sweep():
    two_rates()


def test_the_leaderboard(sweep):
    assert trainwatch("compare").stdout.splitlines() == [
        "lr=0.003 wins with val/acc 0.795 ± 0.007 (n=2), 0.380 better than lr=0.01.",
        "",
        "#  lr     val/acc              state",
        "1  0.003  0.795 ± 0.007 (n=2)  finished",
        "2  0.01   0.415 ± 0.007 (n=2)  finished",
        "",
        "Winner's checkpoint: lr0.003_seed2/step_40.pt",
        "  From lr0.003_seed2, whose best is 0.800.",
    ]
    assert "· lr0.01_seed1" in call("compare", "--runs").stdout


def test_json_is_what_the_api_gives_and_the_manual_lists(sweep):
    board = json.loads(call("compare", "--json", "--where", "seed<2").stdout)
    assert board == compare(".", where="seed<2")
    group = board["groups"][0]
    assert (group["settings"], group["n"]) == ({"learning_rate": 0.003}, 1)
    manual = (Path(__file__).parents[3] / "docs/comparing.md").read_text(encoding="utf-8")
    keys = (*board, *group, *group["best"], *group["members"][0])
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_long_names_and_many_settings_fit_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for number in range(3):
        settings = {f"a_long_setting_{n}": number * (n + 1) for n in range(8)}
        trial(f"{'実験' * 12}_{number}", rising(0.5 + number / 10), **settings)
    _, table, notes = call("compare").stdout.split("\n\n")
    assert max(cell_len(line) for line in table.splitlines()) <= 80
    assert "There is no room for" in notes


@pytest.mark.parametrize("name", ["compare", "plot", "report"])
def test_a_path_wins_over_a_new_command_when_it_stands_alone(name):
    trial(name, rising(0.5))
    assert call(name).stdout == call("summary", name).stdout
    assert "Usage: trainwatch " + name in call(name, "--help").stdout
