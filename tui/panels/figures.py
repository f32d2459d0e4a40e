"""Current values: the row of sparklines, the readout at the cursor, and facts about the run."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import tokens_trained
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.parsers import names
from trainwatch.parsers.structured.timelog import FIRST_TOKEN
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.drawing.rows import Block, Row, fit, gap, shares, shorten, spread, width_of
from trainwatch.tui.panels.charts import current_value, label

_NARROWEST_TILE = 25
_STACKED_WORDS = 15


def vital_signs(run: Snapshot) -> list[Series]:
    """Loss or reward, speed and rate first; then whatever else is most worth a look."""
    series = run.series
    first = (
        series.headline(),
        *(series.get(name) for name in (series.rewards.beside if series.rewards else ())),
        series.first_of(*SPEEDS),
        series.get(names.LR),
        series.get(names.GRAD_NORM),
    )
    rest = (series[name] for name in series.to_show()[:12] if name not in (*SPEEDS, FIRST_TOKEN))
    return list(dict.fromkeys(filter(None, (*first, *rest))))


def tiles_in(width: int) -> int:
    return max(1, min(5, (width + 2) // _NARROWEST_TILE))


def sparkline_row(run: Snapshot, ink: str, width: int, start: int = 0) -> Row:
    signs = vital_signs(run)[start:][: tiles_in(width)]
    words = [
        [
            (shorten(label(one.name), 16) + " ", "dim"),
            *current_value(run.now_showing.series.get(one.name) or one),
            gap(1),
        ]
        for one in signs
    ]
    if tiles_in(width) == 1:  # such rows are stacked, so their sparklines start together
        words = [fit(text, max(_STACKED_WORDS, width_of(text))) for text in words]
    spare = width - sum(map(width_of, words)) - 3 * (len(signs) - 1)
    row: Row = []
    for series, text, room in zip(
        signs, words, shares(max(0, spare), len(signs) or 1), strict=False
    ):
        row += [*text, *sparkline(series, min(room, 40), ink), gap(3)]
    return fit(row[:-1], width)


def readout(run: Snapshot, step: float, first: str, width: int) -> Block:
    """Every series at a step. One that has no point there shows its latest before, marked."""
    exact, earlier = [], []
    for name in dict.fromkeys((first, *run.series.to_show())):
        if series := run.series.get(name):
            index = int(series.steps.searchsorted(step + 1e-9, side="right")) - 1
            if index < 0:
                continue
            value = float(series.values[index])
            text = (
                wording.memory(value)
                if name.endswith("_bytes") and value == value
                else wording.exact(value)
            )
            ink = "accent" if name == first else "dim"
            if abs(series.steps[index] - step) < 1e-9:
                exact.append(_pair(label(name), text, width, ink, "text bold"))
            else:
                earlier.append(
                    _pair(
                        label(name),
                        f"{text} @{wording.step(series.steps[index])}",
                        width,
                        ink,
                        "dim",
                    )
                )
    return exact + earlier


def _pair(name: str, value: str, width: int, name_ink: str = "dim", value_ink: str = "text") -> Row:
    return spread(
        [(shorten(name, width - len(value) - 1), name_ink)], [(f" {value}", value_ink)], width
    )


def facts(run: Snapshot, width: int) -> Block:
    tokens, epochs, timeline = tokens_trained(run), run.series.get(names.EPOCH), run.timeline
    whole = run.reading.loaded is None
    pace, share = timeline.seconds_per_step, run.productive_share if whole else None
    elapsed = timeline.elapsed if whole else None
    pairs = {
        "format": run.reading.format.name,
        "tokens": tokens and wording.compact(tokens),
        "epoch": epochs and f"{epochs.last:.4g}",
        "pace": pace and f"{wording.number(pace)} s/{run.record.axis}",
        "active time": elapsed and wording.duration(elapsed.active),
        "launches": run.record.launches > 1 and str(run.record.launches),
        "productive": share is not None and f"{share:.0%} of the time",
        "global batch": (size := run.size("global_batch_size")) and f"{size:,}",
        "sequence length": (size := run.size("seq_length")) and f"{size:,}",
        "devices": (size := run.size("world_size")) and f"{size:,}",
    }
    for name in run.series:
        if name.startswith("valid-avg/"):
            pairs[name] = wording.number(run.series[name].last)
    return [_pair(name, value, width) for name, value in pairs.items() if isinstance(value, str)]
