import io
import sys

import pytest

from trainwatch.tui.terminal import choose_palette, needs_ascii


@pytest.fixture
def set_environment(monkeypatch):
    for name in ("TERM", "COLORTERM", "COLORFGBG", "LANG", "LC_ALL"):
        monkeypatch.delenv(name, raising=False)

    def set_all(assignments):
        for assignment in assignments.split():
            monkeypatch.setenv(*assignment.split("="))

    return set_all


@pytest.mark.parametrize(
    ("environment", "asked", "palette"),
    [
        ("TERM=xterm", None, "terminal"),
        ("TERM=xterm COLORTERM=truecolor", None, "dark"),
        ("TERM=tmux-256color", None, "dark"),
        ("TERM=xterm-256color COLORFGBG=0;15", None, "light"),
        ("TERM=xterm", "light", "light"),
        ("TERM=xterm-256color NO_COLOR=1", "light", "terminal"),
    ],
)
def test_the_palette_suits_the_terminal(set_environment, environment, asked, palette):
    set_environment(environment)
    assert choose_palette(asked).name == palette


@pytest.mark.parametrize(
    ("environment", "encoding", "is_ascii"),
    [
        ("TERM=xterm", "utf-8", False),
        ("TERM=xterm", "latin-1", True),
        ("TERM=linux", "utf-8", True),
        ("TERM=xterm LANG=C", "utf-8", True),
        ("TERM=xterm LANG=C LC_ALL=C.UTF-8", "utf-8", False),
    ],
)
def test_ascii_is_chosen_only_on_a_sign_that_it_is_needed(
    set_environment, monkeypatch, environment, encoding, is_ascii
):
    set_environment(environment)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert needs_ascii() == is_ascii
