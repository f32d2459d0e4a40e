"""Shows each rank's memory as the log reports it, and the live use of the process and its GPUs."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.machines.gpu_history import GpuSample
from trainwatch.core.machines.gpus import Gpu
from trainwatch.core.runs.memory import RankMemory
from trainwatch.tui.charts.sparkline import gauge_line
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    fit,
    join_rows,
    left_and_right,
    split_evenly,
    width_of,
)
from trainwatch.tui.widgets.panel import Captions, Panel, title

#: A GPU's row has a sparkline for memory too if both get more than this many cells.
_SHORT_SPARKLINE = 7
_COLUMNS = ("alloc", "peak", "reserved")
#: The width of the column of ranks, and the largest width of any other.
_RANK_WIDTH, _WIDEST_COLUMN = 6, 10
#: In a panel narrower than this, a table with all three columns makes each one cell narrower.
_WIDTH_FOR_ALL_COLUMNS = 33
_GIB = 2**30
#: The number of rows does not depend on the width, so they can be counted at any.
_ANY_WIDTH = 40


class MemoryTable(Panel):
    def draw(self, width: int, height: int) -> Block:
        run = self.state.run
        self.captions = Captions(title("memory"), [(_unit(run)[1], "dim")] if run.memory else [])
        live = _live_rows(run, width)[: max(1, height - 2 * bool(run.memory))]
        return (_rank_rows(run, width, height - len(live)) if run.memory else []) + live


def _unit(run: Snapshot) -> tuple[float, str]:
    return wording.memory_unit(
        max((max(r.fullness, r.reserved or 0) for r in run.memory), default=_GIB)
    )


def memory_height(run: Snapshot) -> int:
    """Returns the number of rows that it would take to show everything."""
    return (len(run.memory) + 1 if run.memory else 0) + len(_live_rows(run, _ANY_WIDTH))


def _rank_rows(run: Snapshot, width: int, height: int) -> Block:
    """Returns the table of ranks. If not all fit, those that use the most memory are kept."""
    ranks, scale = run.memory, _unit(run)[0]
    fullest = max(ranks, key=lambda rank: rank.fullness)
    titles = [c for c in _COLUMNS if any(_sizes(rank)[c] is not None for rank in ranks)]
    column_width = min(_WIDEST_COLUMN, (width - _RANK_WIDTH) // max(1, len(titles)))
    if len(titles) == len(_COLUMNS) and width < _WIDTH_FOR_ALL_COLUMNS:
        column_width -= 1
    widths = [max(column_width, len(column) + 1) for column in titles]

    def row(name: str, texts: list[str], style: str) -> Row:
        text = "".join(text.rjust(room) for text, room in zip(texts, widths, strict=True))
        return left_and_right([(name, style if "bold" in style else "dim")], [(text, style)], width)

    shown = ranks
    if len(ranks) > height - 1:
        kept = sorted(ranks, key=lambda rank: -rank.fullness)[: max(1, height - 2)]
        shown = sorted(kept, key=lambda rank: rank.rank)
    rows = [row("rank", titles, "dim")]
    for rank in shown:
        sizes = (_sizes(rank)[column] for column in titles)
        texts = ["-" if size is None else f"{size / scale:.1f}" for size in sizes]
        if rank is fullest and len(ranks) > 1:
            rows.append(row(f"{rank.rank} ▲", texts, "warn bold"))
        else:
            rows.append(row(str(rank.rank), texts, "text"))
    if len(shown) < len(ranks):
        rows.append(fit([(f"and {len(ranks) - len(shown)} more, none fuller", "dim")], width))
    return rows


def _sizes(rank: RankMemory) -> dict[str, float | None]:
    return dict(zip(_COLUMNS, (rank.allocated, rank.peak, rank.reserved), strict=True))


def _live_rows(run: Snapshot, width: int) -> Block:
    writer = run.writer
    if writer is None or writer.gone_at is not None:
        return []
    rows = [
        left_and_right([("process", "dim")], [(wording.memory(writer.resident), "text")], width)
    ]
    digits = max((len(str(gpu.number)) for gpu in writer.gpus), default=1)
    for gpu in writer.gpus:
        name = (f"gpu {gpu.number:<{digits}} ", "dim")
        samples = writer.gpu_history.get(gpu.number, ())
        rows.append([name, *_gpu_readings(gpu, samples, width - width_of([name]))])
    return rows


def _gpu_readings(gpu: Gpu, samples: Sequence[GpuSample], width: int) -> Row:
    """Shows a GPU's utilisation and memory, each after a sparkline if there is room for one."""
    readings: list[tuple[str, list[float]]] = []
    if gpu.utilisation is not None:
        busy = [one.utilisation / 100 for one in samples if one.utilisation is not None]
        readings.append((f"{gpu.utilisation:3d}%", busy))
    if gpu.total:
        total = f"{gpu.total / _GIB:.0f}"
        used = f"{gpu.used / _GIB:.0f}".rjust(len(total))
        readings.append((f"{used}/{total} GiB", [one.used / gpu.total for one in samples]))
    elif gpu.used:
        readings.append((wording.memory(gpu.used), []))
    room = width - sum(len(text) + 1 for text, _ in readings)
    has_both = room > 2 * _SHORT_SPARKLINE and [bool(past) for _, past in readings] == [True, True]
    rooms = split_evenly(room - 1, 2) if has_both else [room, 0]
    parts = (
        [*gauge_line(history, own, "accent"), (f" {text}", "text")]
        for (text, history), own in zip(readings, rooms, strict=False)
    )
    return fit(join_rows(parts, " " * has_both), width, right=True)
