"""Charts in their frames, with a title, current values and the state of the lens."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import STEP_AXIS
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.chart import Drawn
from trainwatch.tui.charts.lens import Lens
from trainwatch.tui.charts.plots import companion, run_chart
from trainwatch.tui.desk import Desk
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    box,
    centred,
    joined,
    shorten,
    width_of,
    wrap,
)


def label(name: str) -> str:
    """A series' name, as short as it can be and still be clear."""
    if name.startswith("speed/") and "_per_" in name:
        return wording.unit_of(name)
    short = {"speed/step_time_s": "step time"}.get(name, name.removeprefix("train/"))
    return short.removesuffix("_bytes")


def current_value(series: Series, ink: str = "text bold") -> Row:
    value = float(series.honest_values[-1])
    text = wording.value_of(series.name, value) + ("s" if series.name.endswith("_time_s") else "")
    return [(text, ink if abs(value) < float("inf") else "bad bold")]


def axis_name(run: Snapshot, lens: Lens) -> str:
    return run.record.axis if lens.axis == STEP_AXIS else lens.axis


def lens_notes(lens: Lens, drawn: Drawn | None, width: int) -> Row:
    notes = [
        "log y" * lens.log_y,
        "log x" * lens.log_x,
        "" if lens.window is None else "following" if lens.following else "zoomed",
        f"smooth {drawn.weight:g}" if drawn and drawn.weight else "",
    ]
    return as_many_as_fit(([(note, "dim")] if note else [] for note in notes), width, " · ")


def chart_inside(
    desk: Desk, run: Snapshot, name: str, width: int, height: int
) -> tuple[Block, Drawn | None]:
    drawn = desk.cache(run_chart, desk.charted(run), name, desk.lens, desk.ink(run), width, height)
    if drawn is None:
        lacks = f"{desk.lens.axis} axis. Press x for another" if name in run.series else label(name)
        return centred(wrap(f"This log has no {lacks}.", width, "dim"), width, height), None
    step, series = desk.cursor_step(run), run.series[name]
    value = None if step is None else float(series.honest_values[series.nearest(step)])
    return drawn.with_cursor(desk.cursor_position(), value), drawn


def chart_panel(
    desk: Desk, run: Snapshot, name: str, width: int, height: int, *, named: bool = False
) -> tuple[Block, Drawn | None]:
    inside, drawn = chart_inside(desk, run, name, width - 4, height - 2)
    legend: list[Row] = []
    if series := run.now_showing.series.get(name):
        scores = companion(run.now_showing, series)
        legend.append(
            [
                ("━ ", desk.ink(run)),
                ("train " if scores else "latest ", "dim"),
                *current_value(series),
            ]
        )
        if scores:
            legend.append([("• ", "score"), ("val ", "dim"), *current_value(scores)])
    title: Row = [
        (label(name), "text bold"),
        *([(" derived", "dim")] if series and series.derived else []),
    ]
    framed = box(
        inside,
        width,
        height,
        [(f"{run.name}  ", f"{desk.ink(run)} bold"), *title] if named else title,
        corner=lens_notes(desk.lens, drawn, width - 8 - width_of(title)),
        footer=joined(legend),
        footer_corner=[(axis_name(run, desk.lens), "dim")],
    )
    return framed, drawn


def small_chart(
    desk: Desk, run: Snapshot, name: str, width: int, height: int, *, chosen: bool = False
) -> Block:
    inside, _ = chart_inside(desk, run, name, width - 4, height - 2)
    value = current_value(run.now_showing.series.get(name) or run.series[name])
    text = shorten(label(name), width - 8 - 2 * chosen - len(value[0][0]))
    title = [("▸ " * chosen + text, "accent bold" if chosen else "text")]
    return box(inside, width, height, title, corner=value, ink="accent" if chosen else "frame")
