"""Which checkpoint to use."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.advice import STATUS_WORDS, last_before_divergence
from trainwatch.core.analysis.checkpoints.best import latest
from trainwatch.core.analysis.objective.choice import second_opinion
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.rows import Block, Row, shorten, spread, tail, wrap


def short_path(path: str, width: int) -> str:
    """As many whole parts from the end as fit."""
    while len(path) > width and "/" in path.removeprefix("…/"):
        path = "…/" + path.removeprefix("…/").partition("/")[2]
    return path if len(path) <= width else tail(path.removeprefix("…/"), width)


def best_line(run: Snapshot) -> Row:
    best = run.best
    if best is None:
        return []
    at = f" at {wording.step(best.step)}"
    return [
        ("★ ", "good"),
        (f"{best.metric} ", "dim"),
        (wording.number(best.value), "text bold"),
        (at, "dim"),
    ]


def best_checkpoint(run: Snapshot, width: int) -> Block:
    """The most needed rows first, as the last may be cut off."""
    best, rows = run.best, []
    shown = None
    if best:
        ink = "good" if best.status == "saved" else "dim" if best.status == "unknown" else "warn"
        value = wording.number(best.value)
        rows += [
            [
                ("★ ", "good"),
                (f"{run.record.axis} ", "dim"),
                (wording.step(best.step), "text bold"),
            ],
            spread(
                [(shorten(best.metric, width - len(value) - 1), "dim")],
                [(value, "text bold")],
                width,
            ),
        ]
        words = STATUS_WORDS[best.status]
        if len(words) + len(wording.step(best.step)) + 9 <= width:
            rows[0] = spread(rows[0], [(words, ink)], width)
        else:
            rows.append([(words, ink)])
        if best.available:
            shown = best.available.checkpoint
            if best.checkpoint is None:
                score = ("" if best.available.exact else "≈") + wording.number(
                    best.available.score or 0
                )
                rows.append(
                    spread(
                        [(f"instead use {wording.step(shown.step)}", "text")],
                        [(score, "text")],
                        width,
                    )
                )
            rows.append([(short_path(shown.path, width), "accent")])
            if shown.guessed or shown.caveat:
                rows += wrap(shown.guessed or shown.caveat or "", width, "warn")[:3]
        since = wording.counted(best.validations_since, "validation")
        rows.append(
            [
                (
                    f"no better in {since}" if best.validations_since else "the latest validation",
                    "dim",
                )
            ]
        )
    others = (
        ("last sound", last_before_divergence(run)),
        ("latest", latest(run.checkpoints)),
    )
    for title, checkpoint in others:
        if checkpoint and (shown is None or checkpoint.step != shown.step):
            rows.append(spread([(title, "dim")], [(wording.step(checkpoint.step), "text")], width))
            if shown is None:
                shown = checkpoint
                rows.append([(short_path(checkpoint.path, width), "accent")])
    if best and run.objective:
        rows += wrap(f"chosen: {run.objective.why}", width, "dim")[:2]
        rows += wrap(second_opinion(run.record, run.objective) or "", width, "warn")[:4]
    return rows
