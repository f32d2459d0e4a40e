"""The leaderboard view of a sweep: who is winning, by how much, and which checkpoint to use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from textual.app import ComposeResult

from trainwatch.core.analysis.advice import advise
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.settings import short_names
from trainwatch.tui.drawing.rows import Block, Row, join_rows, left_and_right
from trainwatch.tui.figure_saving import figure_of_groups
from trainwatch.tui.keys import bindings
from trainwatch.tui.ranker import Ranker
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.screens.prompts import Entry, Picker
from trainwatch.tui.standings import Standings
from trainwatch.tui.state import Action, FigureMaker, SweepQuery
from trainwatch.tui.widgets.group_chart import GroupChart
from trainwatch.tui.widgets.leaderboard import BoardTable
from trainwatch.tui.widgets.sweep_notes import (
    GivenRows,
    checkpoint_rows,
    headline_rows,
    note_rows,
    trouble_rows,
)

_SORTS = ("rank", "test", "name", "progress", "state")
#: The tabs and the footer take this many rows.
_ROWS_AROUND = 2
_MIN_TABLE, _MIN_CHART = 4, 8
#: From this height up, a long table leaves half of the room to the chart.
_HEIGHT_FOR_BOTH = 36
#: Notes, and runs in trouble, may take one row in this many of the screen.
_ROWS_PER_NOTE_ROW, _ROWS_PER_TROUBLE_ROW = 6, 12


class LeaderboardScreen(ViewScreen):
    TAB = "leaderboard"
    KEY_GROUPS = ("Leaderboard", "Lists")
    BINDINGS = bindings("Leaderboard")

    _shows_all_notes = False

    def body(self) -> ComposeResult:
        self._ranker = Ranker(self.host)
        self._above, self._below = GivenRows(), GivenRows()
        self._board, self._chart = BoardTable(), GroupChart()
        yield from (self._above, self._board, self._below, self._chart)

    def enter_view(self) -> None:
        self.set_focus(self._board)

    def leave_view(self) -> None:
        self._ranker.release()
        self._board.standings = self._chart.curves = None

    def on_unmount(self) -> None:
        self._ranker.release()

    def plan_layout(self) -> None:
        state, table, (width, height) = self.state, self._board, self.app.size
        standings = table.standings = self._ranker.standings(state.runs, state.sweep)
        table.update_items()
        if table.current:
            state.default_key = table.keys_of(table.current)[0]
        self._above.lines = headline_rows(standings, self._ranker.fault, width - 2)
        self._above.lines += checkpoint_rows(standings, width - 2) if standings else []
        room = height - _ROWS_AROUND - len(self._above.lines)
        self._below.lines = self._rows_below(standings, width - 2, room) if standings else []
        self._plan_chart(standings, room - len(self._below.lines))

    def clear(self) -> bool:
        had_filter = bool(self.state.sweep.where)
        self._set_query(self.state.sweep._replace(where=""))
        return had_filter

    def runs_in_view(self) -> Iterable[Snapshot]:
        rows = (row for row in self._board.in_view if row.entry)
        keys = (key for row in rows for key in self._board.keys_of(row))
        return (self.state.run, *filter(None, map(self.state.find, keys)))

    def figure(self) -> FigureMaker | None:
        standings, viewport = self._board.standings, self.state.viewport
        if not (standings and standings.runs and standings.board.metric):
            return None
        board, runs, metric = standings.board, standings.runs, standings.board.metric.name
        return lambda: [figure_of_groups(board, runs, metric, viewport)]

    def text_to_copy(self) -> str | None:
        """Returns the checkpoint's path for the highlighted run, or for the group's best run."""
        row, standings = self._board.current, self._board.standings
        if row is None or standings is None:
            return None
        key = (row.entry or row.group.entries[0]).key
        checkpoint = next(
            (advise(run).checkpoint for run in standings.runs if run.key == key), None
        )
        if checkpoint is None:
            self.host.show_status("No checkpoint of this run was found.")
        return checkpoint.path if checkpoint else None

    async def action_open(self) -> None:
        row = self._board.current
        if row and not row.entry and len(row.group.entries) > 1:
            self.action_unfold(row.group.name not in self._board.unfolded)
        elif row:
            self._board.action_move(0)
            await self.host.open_view("run")

    def action_unfold(self, wanted: bool) -> None:
        table = self._board
        if row := table.current:
            table.action_move(0)
            (table.unfolded.add if wanted else table.unfolded.discard)(row.group.name)

    def action_select(self) -> None:
        if row := self._board.current:
            keys, selected = set(self._board.keys_of(row)), self.state.selected
            self.state.selected = selected - keys if keys <= selected else selected | keys
            self._board.action_move(1)

    def action_select_all(self) -> None:
        listed = {key for row in self._board.listed for key in self._board.keys_of(row)}
        self.state.selected = set() if self.state.selected else listed

    def action_turn_run(self, distance: int) -> None:
        self._board.action_move(distance)

    def action_notes(self) -> None:
        self._shows_all_notes = not self._shows_all_notes

    def action_reverse(self) -> None:
        query = self.state.sweep
        self._set_query(query._replace(is_reversed=not query.is_reversed))

    async def action_filter(self) -> None:
        def keep(words: str) -> None:
            self._set_query(self.state.sweep._replace(where=words.strip()))

        where, example = self.state.sweep.where, "lr<0.01 optim=adam, or a part of a name"
        await self.host.ask("filter", keep, initial=where, placeholder=example, live=True)

    async def action_sort(self) -> None:
        query = self.state.sweep._replace(is_reversed=False)
        offers = {by: query._replace(sort=by) for by in (*_SORTS, *self._settings())}
        await self._pick(
            "sort by what?", {n: partial(self._set_query, q) for n, q in offers.items()}
        )

    async def action_group_by(self) -> None:
        query, settings = self.state.sweep, self._settings()
        offers: dict[str, tuple[str, ...]] = {name: (name,) for name in settings}
        if query.group_by:
            others = (name for name in settings if name not in query.group_by)
            offers |= {f"also {name}": (*query.group_by, name) for name in others}
        offers["all but the seed, as usual"] = ()
        changes = {
            n: partial(self._set_query, query._replace(group_by=by)) for n, by in offers.items()
        }
        await self._pick("group by which setting?", changes)

    async def action_by_setting(self) -> None:
        async def show(name: str) -> None:
            self.state.setting = name
            await self.host.open_view("by setting")

        if offers := {name: partial(show, name) for name in self._settings()}:
            await self._pick("chart the score against which setting?", offers)
        else:
            self.host.show_status(
                "These runs state no setting that differs, and their names hold none."
            )

    def _set_query(self, query: SweepQuery) -> None:
        if query != self.state.sweep:
            self.state.sweep = query
            self._board.reset_highlight()

    def _settings(self) -> list[str]:
        return list(self._board.standings.settings) if self._board.standings else []

    async def _pick(self, title: str, offers: Mapping[str, Action]) -> None:
        """Opens a picker. A setting can also be typed in its short form, `lr` for
        `learning_rate`.
        """
        named = {short: name for name, short in short_names(self._settings()).items()}
        entries = [Entry(name, [(name, "text")], action) for name, action in offers.items()]
        await self.app.push_screen(Picker(title, entries, named.get))

    def _rows_below(self, standings: Standings, width: int, room: int) -> Block:
        """Returns the rows under the table: the user's choices, the troubled runs and the notes."""
        height = self.app.size.height
        rows = list(filter(None, [self._choices_row(standings, width)]))
        rows += trouble_rows(standings.trouble, width, max(1, height // _ROWS_PER_TROUBLE_ROW))
        spare = max(2, room - len(rows) - _MIN_TABLE)
        if self._shows_all_notes:
            return rows + note_rows(standings.board.notes, width, spare)
        notes, unused = standings.board.notes, room - len(rows) - len(self._board.listed) - 1
        usual = note_rows(notes, width, min(spare, height // _ROWS_PER_NOTE_ROW), "n")
        if (
            len(usual) < unused < len(usual) + _MIN_CHART
        ):  # no chart fits, so the notes get the rows
            return rows + note_rows(notes, width, unused, "n")
        return rows + usual

    def _choices_row(self, standings: Standings, width: int) -> Row:
        """Shows the filter, grouping and order, and in a long table the highlighted
        row's number.
        """
        query, count = self.state.sweep, len(self.state.selected)
        order = f"{query.sort}, reversed" if query.is_reversed else query.sort
        choices = {
            "filter": query.where,
            "grouped by": ", ".join(query.group_by),
            "sorted by": "" if order == "rank" else order,
        }
        parts = [[(f"{name} ", "dim"), (text, "warn")] for name, text in choices.items() if text]
        parts += [[(f"{count:,} selected: 8 compares them", "accent")]] * bool(count)
        is_long = len(self._board.listed) > self.app.size.height // 2
        is_outdated = self._ranker.is_waiting and not standings.query.has_same_choices(query)
        right = [("ranking…", "dim")] if is_outdated else self._board.position_note() * is_long
        return left_and_right(join_rows(parts), right, width) if parts or right else []

    def _plan_chart(self, standings: Standings | None, room: int) -> None:
        table, chart = self._board, self._chart
        needed, metric = len(table.listed) + 1, standings and standings.board.metric
        if self.app.size.height >= _HEIGHT_FOR_BOTH:
            needed = min(needed, room // 2)
        chart.display = table.has_letters = bool(metric) and room - needed >= _MIN_CHART
        table.styles.height = max(1, min(needed if chart.display else len(table.listed) + 1, room))
        if standings and metric and chart.display:
            chart.group_index = table.current.group_index if table.current else 0
            chart.count = len(standings.board.groups)
            chart.curves = self._ranker.curves(standings, chart.group_index, metric.name)
