"""Shows facts about a run that are not series, such as its pace, batch size and active time."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import tokens_trained
from trainwatch.parsers import names
from trainwatch.tui.drawing.rows import Block, name_value_row
from trainwatch.tui.widgets.panel import Captions, Panel, title


class Facts(Panel):
    def draw(self, width: int, height: int) -> Block:
        self.captions = Captions(title("run"))
        known = self.state.cache(facts, self.state.run)
        return [name_value_row(name, value, width) for name, value in known.items()]


def facts(run: Snapshot) -> dict[str, str]:
    """Returns the known facts, the most important first, because the last may be cut off."""
    tokens, timeline, whole = tokens_trained(run), run.timeline, run.reading.loaded_share is None
    epochs = run.series.get(names.EPOCH) if run.record.axis != "epoch" else None
    pace, share = timeline.seconds_per_step, run.productive_share if whole else None
    elapsed = timeline.elapsed if whole else None
    pairs = {
        "pace": pace and f"{wording.number(pace)} s/{run.record.axis}",
        "active time": elapsed and wording.duration(elapsed.active),
        "tokens": tokens and wording.compact(tokens),
        "epoch": epochs and f"{epochs.last:.4g}",
        "nodes": (run.job and run.job.nodes) or None,
        "launches": run.record.launches > 1 and str(run.record.launches),
        "productive": share is not None and f"{share:.0%} of the time",
        "global batch": (size := run.size("global_batch_size")) and f"{size:,}",
        "sequence length": (size := run.size("seq_length")) and f"{size:,}",
        "devices": (size := run.size("world_size")) and f"{size:,}",
        "format": run.reading.format.name,
        "files": len(run.files) > 1 and str(len(run.files)),
    }
    for name in run.series.starting_with(("valid-avg/",)):
        pairs[name] = wording.number(run.series[name].last)
    return {name: value for name, value in pairs.items() if isinstance(value, str)}
