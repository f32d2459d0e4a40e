"""Shows a run's best score, and which checkpoint to use."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.advice import STATUS_WORDS, last_before_divergence
from trainwatch.core.analysis.checkpoints.best import Best, latest_checkpoint
from trainwatch.core.analysis.objective.choice import second_opinion
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers import names
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    left_and_right,
    name_value_row,
    short_path,
    width_of,
    wrap_at_most,
)
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.panel import Captions, Panel, title

#: The most rows for a warning about the objective, for the reason for it, and for a caveat.
_MAX_OPINION_ROWS, _MAX_REASON_ROWS, _MAX_CAVEAT_ROWS = 4, 2, 3


class BestCheckpoint(Panel):
    def draw(self, width: int, height: int) -> Block:
        run = self.state.run
        heading = "checkpoint" if not run.best else "best checkpoint" if run.checkpoints else "best"
        self.captions = Captions(title(heading))
        return self.state.cache(best_rows, run, width)


class BestLine(RowsWidget):
    """The best score in one line, for a screen that is too narrow for the panel."""

    def draw(self, width: int, height: int) -> Block:
        return [best_line(self.state.run)] if self.state.run.best else []


def best_line(run: Snapshot) -> Row:
    best = run.best
    if best is None:
        return []
    return [
        ("★ ", "good"),
        (f"{best.metric} ", "dim"),
        (wording.number(best.value), "text bold"),
        (f" at {run.record.axis} {wording.step(best.step)}", "dim"),
    ]


def best_rows(run: Snapshot, width: int) -> Block:
    """Returns the panel's rows, the most important first, because the last may be cut off."""
    best, axis = run.best, run.record.axis
    rows = _best_score_rows(run, best, width) if best else []
    steps = [best.available.checkpoint.step] if best and best.available else []
    others = (
        ("last sound", last_before_divergence(run)),
        ("latest", latest_checkpoint(run.checkpoints)),
    )
    for role, checkpoint in others:
        if checkpoint and checkpoint.step not in steps:
            rows.append(name_value_row(role, f"{axis} {wording.step(checkpoint.step)}", width))
            if not steps or role == "last sound":
                rows.append([(short_path(checkpoint.path, width), "accent")])
            steps.append(checkpoint.step)
    if best and run.objective:
        opinion = second_opinion(run.record, run.objective) or ""
        rows += wrap_at_most(opinion, width, "warn", _MAX_OPINION_ROWS)
        # The validation loss and a reward are the expected objectives, and need no explanation.
        if best.metric != names.VAL_LOSS and not run.series.rewards:
            rows += wrap_at_most(f"why: {run.objective.why}", width, "dim", _MAX_REASON_ROWS)
    return rows


def _best_score_rows(run: Snapshot, best: Best, width: int) -> Block:
    axis = run.record.axis
    where = [("★ ", "good"), (f"{axis} ", "dim"), (wording.step(best.step), "text bold")]
    value = name_value_row(best.metric, wording.number(best.value), width, ("dim", "text bold"))
    style = {"saved": "good", "unknown": "dim"}.get(best.status, "warn")
    status = [(STATUS_WORDS[best.status], style)]
    fits = width_of(where + status) < width
    rows = [left_and_right(where, status, width), value] if fits else [where, value, status]
    if best.available:
        checkpoint = best.available.checkpoint
        if best.checkpoint is None:
            about = "" if best.available.exact else "≈"
            score = about + wording.number(best.available.score or 0)
            instead = f"instead use {axis} {wording.step(checkpoint.step)}"
            rows.append(name_value_row(instead, score, width, ("text", "text")))
        rows.append([(short_path(checkpoint.path, width), "accent")])
        rows += wrap_at_most(
            checkpoint.guessed or checkpoint.caveat or "", width, "warn", _MAX_CAVEAT_ROWS
        )
    since = wording.counted(best.validations_since, "validation")
    age = f"no better in {since}" if best.validations_since else "the newest is the best"
    return [*rows, [(age, "dim")]]
