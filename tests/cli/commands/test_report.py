import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.jobs import age, log_text
from support.logs import TRACEBACK, write
from support.sweeps import Page, call, rising, trial, two_rates
from trainwatch.core import TrainwatchError, compare

MARKUP = "<img src=x onerror=1> *a* _b_ `c` [d](e) | &lt; ~~f~~ www.g.h"


@pytest.fixture
def sweep():
    two_rates()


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
