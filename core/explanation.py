"""Sets what was read from a log beside its lines, kind by kind."""

from __future__ import annotations

import re
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from trainwatch.core.following.log_text import LogLine
from trainwatch.core.following.options import ReadOptions
from trainwatch.core.following.tracker import Tracker
from trainwatch.core.runs.snapshot import Snapshot
from trainwatch.core.sources.targets import Target
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.notes import Ending, Launch, Note, Resume, Save, Setting, Total

MAX_LINES = 300_000
_MAX_KINDS = 20_000
_VARIABLE = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?|\bnan\b|\binf\b")
_PADDING = re.compile(r"[\s█▏▎▍▌▋▊▉━─╸░#=>.]+")
_NOTE_WORDS: dict[type[Note], str] = {
    Launch: "a launch",
    Resume: "a resume",
    Save: "a save",
    Setting: "settings",
    Total: "the total",
    Ending: "an ending",
}


@dataclass
class LineKind:
    example: str
    count: int = 0
    has_numbers: bool = False
    series: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)


@dataclass
class Explanation:
    run: Snapshot
    why: str
    kinds: list[LineKind]
    lines_seen: int


def explain_target(target: Target, options: ReadOptions) -> Explanation:
    with closing(Tracker(target, options, live=False, keep_batches=True)) as tracker:
        tracker.read_all()
        if tracker.problem:
            raise tracker.problem
        run = tracker.snapshots()[0]
        format, text = run.reading.format, run.reading.text
        lines = list(islice(text.lines_from(0), MAX_LINES)) if text and not format.reader else []
        notes = [noted for batch in tracker.ingest.batches for noted in batch.notes]
    kinds: dict[str, LineKind] = {}
    owners = [_count(line, kinds) for line in lines]
    starts = np.array([line.position for line in lines] + [lines[-1].end if lines else 0])

    def kinds_at(positions: list[int] | np.ndarray) -> list[LineKind]:
        indices = np.unique(starts.searchsorted(positions, side="right")) - 1
        return [owners[index] for index in indices.tolist() if 0 <= index < len(owners)]

    for name in run.series.by_importance():
        for part in (run.series[name], *run.series.superseded(name)):
            for kind in kinds_at(part.positions):
                kind.series[name] = None
    for sort, words in _NOTE_WORDS.items():
        for kind in kinds_at([noted.offset for noted in notes if isinstance(noted.note, sort)]):
            kind.notes[words] = None
    why = "you chose it" if tracker.options.format else _why(run, lines)
    return Explanation(run, why, list(kinds.values()), len(lines))


def _count(line: LogLine, kinds: dict[str, LineKind]) -> LineKind:
    skeleton, numbers = _VARIABLE.subn("0", line.text[:600])
    key = _PADDING.sub("", skeleton)[:200]
    kind = kinds.get(key) or LineKind(line.text.strip(), has_numbers=numbers > 0)
    if len(kinds) < _MAX_KINDS:
        kinds[key] = kind
    kind.count += 1
    return kind


def _why(run: Snapshot, lines: list[LogLine]) -> str:
    format = run.reading.format
    if format.name == GENERIC.name:
        return "no known trainer's line is in it"
    if format.opens:
        return "of how the file begins"
    claimed = next((line.text.strip() for line in lines if format.claims(line.text)), "")
    return f"of this line: {claimed}" if claimed else "of a line that only this trainer prints"
