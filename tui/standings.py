"""A leaderboard, prepared for the screen. Making one is slow, so `Ranker` does it on a thread."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard, sorted_groups
from trainwatch.core.analysis.sweeps.recognition import are_alike, swept_settings
from trainwatch.core.analysis.sweeps.standings import Group, Leaderboard
from trainwatch.core.analysis.trouble import in_trouble
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.reports.leaderboard import table_of
from trainwatch.tui.drawing.labels import STATES, cause_words, state_word
from trainwatch.tui.drawing.palette import RUN_STYLES
from trainwatch.tui.drawing.rows import text_width
from trainwatch.tui.state import SweepQuery

#: An operator with any spaces around it. They are removed, so that `lr < 0.01` is one condition.
_SPACED_OPERATOR = re.compile(r"\s*([<>=!~]+)\s*")


class BoardRow(NamedTuple):
    group: Group
    #: The run that the row shows, or None for the row of the whole group.
    entry: Entry | None
    #: The position of the group in the list, and the number of its colour.
    group_index: int
    colour_index: int
    #: The cells on the left: a name or settings.
    labels: Sequence[str]
    #: The cells on the right: the scores and, last, the state.
    figures: Sequence[str]

    @property
    def identity(self) -> tuple[str, str]:
        """A key for the row that does not depend on the order of the rows."""
        return self.group.name, self.entry.key if self.entry else ""


class Heading(NamedTuple):
    text: str
    #: The width of the column's widest cell.
    width: int
    is_numeric: bool


class TroubledRun(NamedTuple):
    name: str
    what: str
    is_grave: bool


@dataclass(frozen=True, eq=False)
class Standings:
    query: SweepQuery
    board: Leaderboard
    #: The trainings that were ranked. One run of the monitor may hold several of them.
    runs: Sequence[Snapshot]
    #: Maps the key of each training to the key of the monitor's run that holds it.
    owners: Mapping[str, str]
    #: Each group's row, followed by the rows of its runs if it has several.
    rows: Sequence[BoardRow]
    labels: Sequence[Heading]
    figures: Sequence[Heading]
    #: The names of the settings that differ between the runs.
    settings: Sequence[str]
    #: The runs that are in trouble, including those that the filter hides.
    trouble: Sequence[TroubledRun]
    #: Why a part of the query was ignored, or why the ranking may be meaningless.
    problem: str = ""

    @property
    def has_means(self) -> bool:
        """Whether any group has more than one run."""
        return len(self.rows) > len(self.board.groups)

    def page_at(self, group_index: int) -> list[BoardRow]:
        """Returns the rows of the groups that are charted with this one, one for each colour."""
        page = group_index // RUN_STYLES
        return [row for row in self.rows if not row.entry and row.group_index // RUN_STYLES == page]

    def group_index_of(self, run_key: str) -> int:
        groups = enumerate(self.board.groups)
        holding = (n for n, g in groups if any(self.owners[e.key] == run_key for e in g.entries))
        return next(holding, 0)


def standings_of(owners: Mapping[Snapshot, str], query: SweepQuery, now: float) -> Standings:
    runs = list(owners)
    board, problem = _rank_leniently(runs, query, now)
    ranked = {entry.key for group in board.groups for entry in group.entries}
    if not (problem or are_alike([run for run in runs if run.key in ranked])):
        problem = "These runs differ in their trainers or objectives. Press / to pick some."
    labels, figures, rows = _table(board)
    keys = {run.key: owner for run, owner in owners.items()}
    settings, trouble = swept_settings(runs), _troubled_runs(board, runs, now)
    return Standings(query, board, runs, keys, rows, labels, figures, settings, trouble, problem)


def _rank_leniently(
    runs: Sequence[Snapshot], query: SweepQuery, now: float
) -> tuple[Leaderboard, str]:
    """Ranks the runs, ignoring the parts of the query that are invalid, and returns the error too.

    A condition is invalid while it is half typed, as in `lr<`, and that must not empty the table.
    """
    problem = ""
    for tried in (query, query._replace(where=""), SweepQuery(query.metric)):
        try:
            return _sorted_board(runs, tried, now), problem
        except TrainwatchError as error:
            problem = problem or str(error)
    return _sorted_board(runs, SweepQuery(), now), problem


def _sorted_board(runs: Sequence[Snapshot], query: SweepQuery, now: float) -> Leaderboard:
    conditions = _SPACED_OPERATOR.sub(r"\1", query.where).split()
    board = leaderboard(runs, now, metric=query.metric, group_by=query.group_by, where=conditions)
    groups = sorted_groups(board, runs, query.sort)
    return replace(board, groups=groups[::-1] if query.is_reversed else groups)


def _table(board: Leaderboard) -> tuple[list[Heading], list[Heading], list[BoardRow]]:
    """Returns the headings and the rows, with the same cells as `trainwatch compare` prints."""
    if not board.groups:
        return [], [], []
    closed, figures = table_of(board), table_of(board, runs=True).figures
    labels = [*filter(None, [closed.name]), *closed.settings]
    # If there is a colour for every group, each keeps its own when the order changes.
    by_name = sorted(group.name for group in board.groups)
    rows: list[BoardRow] = []
    for group_index, group in enumerate(board.groups):
        colour_index = (
            by_name.index(group.name) if len(by_name) <= RUN_STYLES else group_index % RUN_STYLES
        )
        for entry in (None, *(group.entries if len(group.entries) > 1 else ())):
            own = [entry.name] if entry else [column.cells[group_index] for column in labels]
            numbers = [column.cells[len(rows)] for column in figures]
            rows.append(BoardRow(group, entry, group_index, colour_index, own, numbers))
    label_headings, figure_headings = (
        [
            Heading(c.heading, max(map(text_width, (c.heading, *c.cells))), c.is_numeric)
            for c in part
        ]
        for part in (labels, figures)
    )
    return label_headings, figure_headings, rows


def _troubled_runs(board: Leaderboard, runs: Sequence[Snapshot], now: float) -> list[TroubledRun]:
    """Returns the runs that are in trouble or far behind, the most serious first.

    A silent run is left out. It may simply have finished, and the leaderboard has a note about it.
    """
    entries = {entry.key: entry for group in board.groups for entry in group.entries}
    found = []
    for run in runs:
        entry = entries.get(run.key)
        if entry and entry.is_behind:
            handle = f" ({entry.handle})" if entry.handle else ""
            found.append(TroubledRun(run.name, f"far behind{handle}", is_grave=False))
        elif in_trouble(run, now) and not (entry and entry.state == "silent"):
            word, incident = state_word(run, now), run.incident(now)
            what = cause_words(incident) if incident and not incident.is_stall else word
            found.append(TroubledRun(run.name, what, STATES[word][1] == "bad"))
    return sorted(found, key=lambda trouble: not trouble.is_grave)
