"""The lists about one run: its events, its checkpoints and its settings."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.advice import advise, last_before_divergence
from trainwatch.core.analysis.checkpoints.best import latest, score
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.comparison import differing_settings
from trainwatch.core.analysis.health.events import Event
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.place import Place
from trainwatch.tui.desk import Cursor
from trainwatch.tui.drawing.rows import Block, Row, box, columns, joined, shorten, width_of, wrap
from trainwatch.tui.panels.best import short_path
from trainwatch.tui.panels.events import event_cells
from trainwatch.tui.views.base import ListView

_PRESENCE = {
    "saved": ("on disk", "good"),
    "incomplete": ("incomplete", "warn"),
    "deleted": ("deleted", "dim"),
    "overwritten": ("overwritten", "dim"),
    "abandoned": ("superseded", "warn"),
    "unknown": ("not found", "dim"),
}


class _RunList(ListView):
    def page(
        self,
        title: str,
        table: Block,
        empty: str,
        width: int,
        height: int,
        footer: Row | None = None,
    ) -> Block:
        """`table` begins with its heading."""
        rows = [table[0], *self.with_highlight(table[1:], width - 4)]
        if len(table) == 1:
            rows = wrap(f"Nothing matches {self.query}." if self.query else empty, width - 4, "dim")
        framed = box(
            rows,
            width,
            height - 1,
            [(title, "text bold")],
            corner=self.filter_note(),
            footer=footer,
            footer_corner=self.place(),
        )
        return [self.run_header(width), *framed]


class _Jumping(_RunList):
    """Its rows have a step and a place in the log. The newest is at the top."""

    key_groups = ("Events and checkpoints", "Lists")

    def target(self) -> tuple[float | None, Place | None]:
        raise NotImplementedError

    def do_chart(self) -> None:
        step, place = self.target()
        if step is not None:
            self.desk.cursor = Cursor(self.desk.run.key, step)
            self.host.open_view("run")
        elif place:
            self.do_log()

    def do_log(self) -> None:
        if place := self.target()[1]:
            self.desk.log_target = place
            self.host.open_view("log")
        else:
            self.host.tell("No line of the log tells of this.")


def _heading(*titles: str) -> list[Row]:
    return [[(title, "dim")] for title in titles]


class Events(_Jumping):
    def _events(self) -> list[Event]:
        events = self.desk.run.events(self.desk.now)[::-1]
        return [event for event in events if not self.query or self.matches(event.kind, event.text)]

    def target(self) -> tuple[float | None, Place | None]:
        events = self._events()[self.index :]
        return (events[0].step, events[0].place) if events else (None, None)

    def draw(self, width: int, height: int) -> Block:
        run = self.desk.run
        table = [_heading("", run.record.axis, "event", "")]
        table += map(event_cells, self.window(self._events(), height - 4))
        share = run.productive_share
        footer = [] if share is None else [(f"{share:.0%} of the time went into progress", "dim")]
        return self.page(
            "events", columns(table, right=(1,)), "Nothing has happened yet.", width, height, footer
        )

    def do_copy(self) -> bool:
        for event in self._events()[self.index :][:1]:
            self.host.copy(event.text)
        return True


class Checkpoints(_Jumping):
    def _checkpoints(self) -> list[Checkpoint]:
        # A file that each save writes over would otherwise fill the list with its past lives.
        run = self.desk.run
        lasting = {c.step for c in run.checkpoints if c.presence != "overwritten" and c.numbered}
        return [
            c
            for c in reversed(run.checkpoints)
            if (c.step not in lasting or c.numbered or c.presence == "saved")
            and self.matches(c.path, _PRESENCE[c.presence][0])
        ]

    def target(self) -> tuple[float | None, Place | None]:
        checkpoints = self._checkpoints()[self.index :]
        return (checkpoints[0].step, checkpoints[0].place) if checkpoints else (None, None)

    def draw(self, width: int, height: int) -> Block:
        run = self.desk.run
        shown = self.window(self._checkpoints(), height - 4)
        roles = self.desk.cache(_roles, run)
        metric = shorten(run.scores.name, 16) if run.scores else ""
        table = [_heading(run.record.axis, metric, "size", "state", "")]
        table += [self._cells(run, checkpoint, roles.get(checkpoint, [])) for checkpoint in shown]
        room = width - 6 - width_of(columns(table)[0])
        paths = [[("path", "dim")], *([(short_path(c.path, room), "text")] for c in shown)]
        rows = columns(
            [[*row, path] for row, path in zip(table, paths, strict=True)], right=(0, 1, 2)
        )
        hint: Row = [("c", "accent"), (" copies the path", "dim")]
        ranks: Row = [("m", "accent"), (" changes the metric", "dim")] if run.scores else []
        empty = "The log names no checkpoint, and none lies beside it."
        return self.page("checkpoints", rows, empty, width, height, joined((hint, ranks)))

    def _cells(self, run: Snapshot, checkpoint: Checkpoint, role: Row) -> list[Row]:
        scored = score(checkpoint, run.scores if checkpoint.presence != "abandoned" else None)
        value = (
            ""
            if scored.score is None
            else ("" if scored.exact else "≈") + wording.number(scored.score)
        )
        size = "" if checkpoint.size is None else wording.memory(checkpoint.size)
        step = wording.step(checkpoint.step)
        return [
            [(step, "text")],
            [(value, "text")],
            [(size, "dim")],
            [_PRESENCE[checkpoint.presence]],
            role,
        ]

    def do_copy(self) -> bool:
        for checkpoint in self._checkpoints()[self.index :][:1]:
            self.host.copy(checkpoint.path)
        return True


def _roles(run: Snapshot) -> dict[Checkpoint | None, Row]:
    return {
        latest(run.checkpoints): [("latest", "accent")],
        last_before_divergence(run): [("last sound", "warn")],
        advise(run).checkpoint if run.best else None: [("★ best", "good bold")],
    }


class Settings(_RunList):
    key_groups = ("Lists",)

    def _settings(self) -> list[tuple[str, str]]:
        """With a baseline, the settings that differ from it come first."""
        settings = [pair for pair in self.desk.run.record.settings.items() if self.matches(*pair)]
        differing = self._differing()
        return sorted(settings, key=lambda pair: pair[0] not in differing)

    def _differing(self) -> dict[str, list[str | None]]:
        baseline = self.desk.find(self.desk.baseline_key)
        return self.desk.cache(differing_settings, (baseline, self.desk.run)) if baseline else {}

    def draw(self, width: int, height: int) -> Block:
        differing, settings = self._differing(), self._settings()
        widest = min(width // 2, max((len(name) for name, _ in settings), default=0))
        table = [_heading("setting".ljust(widest), "value")]
        for name, value in self.window(settings, height - 4):
            other: Row = [(f"  baseline: {differing[name][0]}", "dim")] if name in differing else []
            table.append(
                [[(shorten(name, widest), "dim")], [(value, "warn" if other else "text"), *other]]
            )
        return self.page("settings", columns(table), "This log states no settings.", width, height)

    def do_copy(self) -> bool:
        for _, value in self._settings()[self.index :][:1]:
            self.host.copy(value)
        return True
