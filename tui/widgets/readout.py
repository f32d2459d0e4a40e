"""Shows the exact value of every series at the cursor."""

from __future__ import annotations

import math

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.labels import label
from trainwatch.tui.drawing.rows import Block, hint, name_value_row
from trainwatch.tui.widgets.panel import Captions, Panel

_SAME_STEP = 1e-9


class Readout(Panel):
    #: The series on the chart, which come first.
    metrics: tuple[str, ...] = ()

    def draw(self, width: int, height: int) -> Block:
        run = self.state.run
        step = self.state.cursor_step(run)
        if step is None:
            return []
        rows = _values(run, step, self.metrics, width)
        self.captions = Captions(
            [(f"{run.record.axis} ", "dim"), (wording.step(step), "accent bold")],
            bottom_left=hint("esc", "closes"),
            bottom_right=[(f"{len(rows) - height} more", "dim")] if len(rows) > height else [],
        )
        return rows


def _values(run: Snapshot, step: float, first: tuple[str, ...], width: int) -> Block:
    """Returns a row for each series. One without a point at the step shows its last,
    as `2.5 @900`.
    """
    exact, earlier = [], []
    for series in filter(None, map(run.series.get, dict.fromkeys((*first, *run.series.to_show())))):
        index = int(series.steps.searchsorted(step + _SAME_STEP, side="right")) - 1
        if index < 0:
            continue
        name, value = series.name, float(series.values[index])
        in_bytes = name.endswith("_bytes") and math.isfinite(value)
        text = wording.memory(value) if in_bytes else wording.exact(value)
        style = "accent" if name in first else "dim"
        if abs(series.steps[index] - step) < _SAME_STEP:
            exact.append(name_value_row(label(name), text, width, (style, "text bold")))
        else:
            text += f" @{wording.step(series.steps[index])}"
            earlier.append(name_value_row(label(name), text, width, (style, "dim")))
    return exact + earlier
