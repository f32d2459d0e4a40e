import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.sweeps import one_line_chart
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.figure import save_figure


@pytest.mark.parametrize(("name", "start"), [("f.pdf", b"%PDF"), ("f.PNG", b"\x89PNG")])
def test_the_name_gives_the_form(name, start):
    assert save_figure([one_line_chart()], name) == []
    assert Path(name).read_bytes().startswith(start)


def test_a_name_stays_text_in_a_figure():
    name = r"_a $\bad{$ <b>"
    save_figure([one_line_chart(name)], "f.svg")
    assert {name, "step", "loss"} <= set(ElementTree.parse("f.svg").getroot().itertext())


def test_without_matplotlib_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TrainwatchError, match=r"pipx inject trainwatch-tui matplotlib"):
        save_figure([one_line_chart()], "f.pdf")


@pytest.mark.parametrize(
    ("values", "ticks"),
    [((2.0, 3.0), {"2.2", "2.8"}), ((3.0, 60.0), {"5", "20", "50"}), ((3.0, 2e3), {"100", "1k"})],
)
def test_a_log_axis_has_labelled_ticks_however_short_it_is(values, ticks):
    save_figure([replace(one_line_chart(y=values), log_y=True)], "f.svg")
    assert ticks <= set(ElementTree.parse("f.svg").getroot().itertext())
