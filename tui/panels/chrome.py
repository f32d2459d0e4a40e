"""What stands around every view: the tabs above it and the keys below."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.tui.drawing.rows import Row, as_many_as_fit, gap, joined, spread, width_of
from trainwatch.tui.keys import Key, spelled

#: Each view's key is its place here, from 1.
TABS = ("run", "metrics", "events", "checkpoints", "log", "settings", "runs", "compare", "panes")
FOR_SEVERAL_RUNS = TABS[6:]
_SHORT_NAMES = {"checkpoints": "ckpt", "settings": "config", "runs": "all"}


def tab_bar(available: Sequence[str], current: str, notice: str, width: int) -> Row:
    """Names are shortened as need be, and at last only the current one is spelled out."""
    for names in ({}, _SHORT_NAMES, dict.fromkeys(set(TABS) - {current}, "")):
        row: Row = []
        for name in available:
            number, title = (
                f" {TABS.index(name) + 1}",
                f" {names.get(name, name)} ".replace("  ", " "),
            )
            inks = (
                ("accent selected", "accent bold selected") if name == current else ("text", "dim")
            )
            row += [(number, inks[0]), (title, inks[1])]
        if width_of(row) <= width:
            break
    room = width - width_of(row) - 2
    return spread(row, [(f"{notice} ", "warn")] if len(notice) <= room else [], width)


def _hint(key: str, text: str) -> Row:
    return [(key, "accent bold"), (f" {text}", "dim")]


def footer(keys: Sequence[Key], notice: str, width: int) -> Row:
    last = joined(([(notice, "warn")] if notice else [], _hint("?", "help"), _hint("q", "quit")))
    hints = [_hint(key.shown or spelled(key.keys[0]), key.hint) for key in keys if key.hint]
    row = as_many_as_fit(hints, width - width_of(last) - 4)
    return spread([gap(1), *row], [*last, gap(1)], width)
