"""Converts a leaderboard to JSON, and to the cells of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.sweeps import settings
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.standings import Group, Leaderboard, ScoreStats, display_state
from trainwatch.core.reports.json_numbers import json_count, json_float
from trainwatch.core.reports.summary import Json


def as_json(board: Leaderboard) -> Json:
    return {
        "metric": board.metric.name if board.metric else None,
        "direction": board.metric.direction if board.metric else None,
        "test_metric": board.test_metric,
        "equal_step": json_count(board.equal_step),
        "outcome": board.outcome,
        "headline": board.headline,
        "notes": list(board.notes),
        "groups": [_group(group) for group in board.groups],
    }


def _stats(stats: ScoreStats | None) -> Json:
    mean, std, n = stats or (None, None, 0)
    return {"n": n, "mean": json_float(mean), "std": json_float(std)}


def _group(group: Group) -> Json:
    best = group.best
    return {
        "rank": group.rank,
        "name": group.name,
        "settings": dict(group.settings),
        "runs": sorted(entry.name for entry in group.entries),
        **_stats(group.score),
        "test": _stats(group.test) if group.test else None,
        "best": best and {**best._asdict(), "caveats": list(best.caveats)},
        "members": [_member(entry) for entry in group.entries],
    }


def _member(entry: Entry) -> Json:
    return {
        "run": entry.name,
        "state": entry.state,
        "step": json_count(entry.step),
        "total_steps": entry.total,
        "value": json_float(entry.value),
        "best_step": json_count(entry.best_step),
        "test": json_float(entry.test),
        "left_out": entry.left_out,
        "far_behind": entry.is_behind,
        "handle": entry.handle,
    }


class Column(NamedTuple):
    heading: str
    cells: Sequence[str]
    is_numeric: bool = False


class Table(NamedTuple):
    """The leaderboard's columns, which the terminal, the screen and the reports all draw."""

    rank: Column
    #: This is None if the names would only repeat the settings.
    name: Column | None
    settings: Sequence[Column]
    #: These are the score, the test score if there is one, and the state.
    figures: Sequence[Column]

    @property
    def columns(self) -> list[Column]:
        return [self.rank, *filter(None, [self.name]), *self.settings, *self.figures]


def table_of(board: Leaderboard, *, runs: bool = False) -> Table:
    """Returns a table with a row for each group. With `runs`, each group's runs follow it."""
    rows: list[Group | Entry] = []
    for group in board.groups:
        rows += [group, *(group.entries if runs and len(group.entries) > 1 else ())]
    names = board.setting_names
    short = settings.short_names(names)
    setting_columns = [
        Column(
            short[name],
            [
                settings.format_value(r.settings.get(name)) if isinstance(r, Group) else ""
                for r in rows
            ],
        )
        for name in names
    ]
    has_means = any(len(group.entries) > 1 for group in board.groups)
    figures = []
    if board.metric:
        cells = [_score(board, row, has_means=has_means) for row in rows]
        figures.append(Column(board.metric.name, cells, not has_means))
    if board.test_metric and any(group.test for group in board.groups):
        figures.append(Column(board.test_metric, [_test(row) for row in rows], is_numeric=True))
    figures.append(Column("state", [_state(row) for row in rows]))
    ranks = [str(row.rank or "-") if isinstance(row, Group) else "" for row in rows]
    labels = [_name(row, has_means=has_means) for row in rows]
    table = Table(
        Column("#", ranks, is_numeric=True),
        Column("group" if has_means else "run", labels),
        setting_columns,
        figures,
    )
    with_settings = [group for group in board.groups if group.settings]
    if not (has_means and with_settings and all(map(_is_named_by_settings, with_settings))):
        return table
    # A name such as `lr=0.01` repeats the settings columns, so one of the two is dropped. The names
    # must stay if some row has no settings.
    if runs or len(with_settings) < len(board.groups):
        return table._replace(settings=())
    return table._replace(name=None)


def _is_named_by_settings(group: Group) -> bool:
    parts = [f"={settings.format_value(value)}" for value in group.settings.values()]
    return bool(parts) and all(part in group.name for part in parts)


def _name(row: Group | Entry, *, has_means: bool) -> str:
    if isinstance(row, Entry):
        return f"· {row.name}"
    return row.entries[0].name if not has_means and "=" in row.name else row.name


def _score(board: Leaderboard, row: Group | Entry, *, has_means: bool) -> str:
    """Returns the row's score. The value of a run that does not count is in brackets."""
    if isinstance(row, Group) and row.score:
        return board.format_score(row.score) if has_means else board.number(row.score.mean)
    entry = row.entries[0] if isinstance(row, Group) else row
    if entry.value is None:
        return "-"
    return f"({board.number(entry.value)})" if entry.left_out else board.number(entry.value)


def _test(row: Group | Entry) -> str:
    value = row.test.mean if isinstance(row.test, ScoreStats) else row.test
    return "-" if value is None else wording.number(value)


def _state(row: Group | Entry) -> str:
    if isinstance(row, Group):
        return row.state
    if row.state == "finished" or row.step is None:
        return display_state(row)
    return f"{display_state(row)} at {wording.step(row.step)}"


def describe_leading_checkpoint(board: Leaderboard) -> tuple[str, str, str] | None:
    """Returns a label, the path and a sentence for the leading group's checkpoint, if any."""
    best = next((group.best for group in board.ranked), None)
    if best is None or best.path is None:
        return None
    label = "Winner's checkpoint" if board.outcome == "winner" else "Leader's checkpoint"
    about = [f"From {best.run}, whose best is {board.number(best.value)}", *best.caveats]
    return label, best.path, "; ".join(about) + "."
