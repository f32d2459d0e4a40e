"""The view of a run's checkpoints, the newest first, and of whether each is on disk."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.analysis.advice import advise, last_before_divergence
from trainwatch.core.analysis.checkpoints.best import latest_checkpoint, score_checkpoint
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    columns,
    heading,
    hint,
    join_rows,
    short_path,
    shorten,
    width_of,
)
from trainwatch.tui.keys import bindings
from trainwatch.tui.matching import has_words
from trainwatch.tui.screens.listing import TableScreen
from trainwatch.tui.widgets.table import Table

_LONGEST_METRIC_NAME, _MIN_PATH_WIDTH = 16, 4
#: The word and the style for each value of `Checkpoint.presence`.
_PRESENCE = {
    "saved": ("on disk", "good"),
    "incomplete": ("incomplete", "warn"),
    "deleted": ("deleted", "dim"),
    "overwritten": ("overwritten", "dim"),
    "abandoned": ("superseded", "warn"),
    "unknown": ("not found", "dim"),
}


class CheckpointTable(Table[Checkpoint]):
    TITLE = "checkpoints"
    EMPTY = "The log names no checkpoint, and none lies beside it."

    def items(self) -> list[Checkpoint]:
        # A file that every save overwrites, such as `last.pt`, is not listed again at each step
        # that also has a numbered checkpoint.
        checkpoints = self.state.run.checkpoints
        lasting = {c.step for c in checkpoints if c.presence != "overwritten" and c.numbered}
        return [
            c
            for c in reversed(checkpoints)
            if (c.step not in lasting or c.numbered or c.presence == "saved")
            and has_words(self.filter_text, c.path, _PRESENCE[c.presence][0])
        ]

    def format(self, shown: Sequence[Checkpoint], width: int) -> Block:
        run = self.state.run
        roles = self.state.cache(_roles, run)
        metric = shorten(run.scores.name, _LONGEST_METRIC_NAME) if run.scores else ""
        table = [heading(run.record.axis, metric, "size", "state", "")]
        table += [[*_cells(run, checkpoint), roles.get(checkpoint, [])] for checkpoint in shown]
        room = max(_MIN_PATH_WIDTH, width - 2 - width_of(columns(table)[0]))
        paths = [*heading("path"), *([(short_path(c.path, room), "text")] for c in shown)]
        rows = [[*row, path] for row, path in zip(table, paths, strict=True)]
        return columns(rows, right=(0, 1, 2))

    def footnote(self) -> Row:
        ranks = hint("m", "changes the metric") if self.state.run.scores else []
        return join_rows((hint("c", "copies the path"), ranks))


class CheckpointsScreen(TableScreen[Checkpoint]):
    TAB = "checkpoints"
    KEY_GROUPS = ("Events and checkpoints", "Lists")
    BINDINGS = bindings("Events and checkpoints")

    def make_table(self) -> CheckpointTable:
        return CheckpointTable()

    def text_to_copy(self) -> str | None:
        return self.table.current.path if self.table.current else None

    async def action_chart(self) -> None:
        if self.table.current:
            await self.show_on_chart(self.table.current.step)

    async def action_log(self) -> None:
        await self.show_in_log(self.table.current.place if self.table.current else None)


def _cells(run: Snapshot, checkpoint: Checkpoint) -> list[Row]:
    scored = score_checkpoint(
        checkpoint, run.scores if checkpoint.presence != "abandoned" else None
    )
    about = "" if scored.exact else "≈"
    value = "" if scored.score is None else about + wording.number(scored.score)
    size = "" if checkpoint.size is None else wording.memory(checkpoint.size)
    step = wording.step(checkpoint.step)
    return [[(step, "text")], [(value, "text")], [(size, "dim")], [_PRESENCE[checkpoint.presence]]]


def _roles(run: Snapshot) -> dict[Checkpoint | None, Row]:
    """Labels the special checkpoints. If one has several roles, the last of these wins."""
    return {
        latest_checkpoint(run.checkpoints): [("latest", "accent")],
        last_before_divergence(run): [("last sound", "warn")],
        advise(run).checkpoint if run.best else None: [("★ best", "good bold")],
    }
