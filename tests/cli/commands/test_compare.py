"""`compare`, `best --across`, `plot` and `report`, as their users call them."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from rich.cells import cell_len

from support.jobs import age, log_text
from support.logs import TRACEBACK, trainwatch, write
from support.sweeps import rising, trial
from trainwatch.cli.main import trainwatch as cli
from trainwatch.core import TrainwatchError, compare

MARKUP = "<img src=x onerror=1> *a* _b_ `c` [d](e) | &lt; ~~f~~ www.g.h"


def call(*arguments):
    """In this process, which is quicker."""
    return CliRunner().invoke(cli, arguments, standalone_mode=False, catch_exceptions=False)


@pytest.fixture
def sweep():
    for lr, score in ((0.003, 0.78), (0.01, 0.4)):
        for seed in (1, 2):
            scores = rising(score + seed / 100)
            trial(f"lr{lr}_seed{seed}", scores, saves=True, learning_rate=lr, seed=seed)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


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


def test_best_across(sweep):
    assert call("best", ".", "--across").stdout == "lr0.003_seed2/step_40.pt\n"
    with pytest.raises(TrainwatchError, match="--across"):
        call("best", ".")


def test_best_across_ranks_every_run_s_checkpoints_by_the_common_metric():
    trial("a", rising(0.6), saves=True)
    log = trial("b", [0.1, 0.9, 0.5, 0.5], saves=True)
    write(log, log.read_text().replace("| val_acc", "| val_loss 1.0 | val_acc"))
    assert call("best", "--across").stdout == "b/step_20.pt\n"


def test_best_across_without_checkpoints_exits_with_1():
    trial("a", rising(0.6))
    trial("b", rising(0.7))
    assert call("best", "--across").return_value == 1


@pytest.mark.parametrize("name", ["compare", "plot", "report"])
def test_a_path_wins_over_a_new_command_when_it_stands_alone(name):
    trial(name, rising(0.5))
    assert call(name).stdout == call("summary", name).stdout
    assert "Usage: trainwatch " + name in call(name, "--help").stdout


def test_plot_draws_each_metric(sweep):
    call("plot", "--metric", "acc", "--metric", "train/loss", "-o", "f.svg")
    text = Page(Path("f.svg").read_text()).text
    assert all(words in text for words in ("val/acc", "train/loss", "lr=0.003 (n=2)"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "f.jpg"], "must end in"),
        (["-o", "f.svg", "--metric", "bleu"], "no run has a series 'bleu'"),
        (["-o", "f.svg", "--x", "tokens"], "no run has a value of val/acc by tokens"),
        (["-o", "f.svg", "--x", "depth"], "no run has a setting 'depth'"),
    ],
)
def test_plot_names_a_mistake_and_writes_nothing(sweep, arguments, message):
    with pytest.raises(TrainwatchError, match=message):
        call("plot", *arguments)
    assert not list(Path().glob("f.*"))


def test_the_page_needs_no_matplotlib(sweep):
    script = "import sys; sys.modules['matplotlib'] = None\n"
    script += "from trainwatch.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "report", "-o", "r.html"], check=True)
    page = Page(Path("r.html").read_text())
    assert "svg" in page.tags and "lr0.003_seed2/step_40.pt" in page.text
    assert not page.attributes & {"src", "href"}


@pytest.mark.parametrize("name", ["r.html", "r.md"])
def test_names_and_log_text_stay_text(name):
    trial(f"one {MARKUP}", rising(0.5), saves=True, choice=f"two {MARKUP}")
    trial("b", [0.1], total=40, ending=f"{TRACEBACK}ValueError: three {MARKUP}\n", choice="b")
    call("report", "-o", name)
    written = Path(name).read_text()
    page = Page(
        MarkdownIt("js-default", {"html": True}).render(written) if "md" in name else written
    )
    assert not page.tags & {"img", "em", "a", "s", "script"}
    assert all(f"{word} {MARKUP}" in page.text for word in ("one", "two", "three"))


def test_the_report_tells_what_died_what_was_lost_and_where_to_resume():
    saved = "Saved checkpoint to step_20.pt\n"
    text = log_text(1, 20, at=0) + saved + log_text(21, 50, at=0)
    write(Path("dead/train.log"), f"{text}{TRACEBACK}ValueError: corrupt sample\n")
    write(Path("dead/step_20.pt"), "weights")
    report = call("report").stdout
    assert all(words in report for words in ("**dead** failed", "step 50", "corrupt sample"))
    assert "Time lost: 30s" in report and "To resume dead: `dead/step_20.pt`" in report


def test_since_leaves_out_older_runs_and_says_so():
    age(trial("stale", rising(0.9)), 20 * 3600)
    age(trial("fresh", rising(0.5)), 3600)
    report = call("report", "--since", "12h").stdout
    assert "fresh" in report and "stale" not in report and "leaves out 1 older run" in report
    assert "No runs." in call("report", "--since", "1m").stdout


def test_a_report_does_not_replace_a_source_or_become_a_run(sweep):
    log = write(Path("notes.md"), log_text())
    with pytest.raises(TrainwatchError, match="one of the sources"):
        call("report", "notes.md", "-o", "notes.md")
    assert log.read_text() == log_text()
    before = compare(".")
    for name in ("report.md", "report.html"):
        call("report", "-o", name)
    assert compare(".") == before
