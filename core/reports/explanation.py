"""Collects the content of `trainwatch explain`: what was read from each kind of line in a log.

Lines are of one kind if they differ only in their numbers, spacing and progress bars.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from trainwatch.core.ingest.log_text import LogLine
from trainwatch.core.ingest.reading import FileRun
from trainwatch.parsers.batch import Batch
from trainwatch.parsers.diagnostics import Decision
from trainwatch.parsers.failures.sign import Sign
from trainwatch.parsers.format import Format
from trainwatch.parsers.notes import Ending, Launch, Note, Resume, Save, Setting, Total

#: Only this many lines from the start of the log are counted.
MAX_LINES = 300_000
_SAMPLED_POINTS = 2000
_MAX_KINDS = 20_000
#: The general reader is asked about its rule for this many of the most frequent kinds.
_EXPLAINED_KINDS = 200
#: A line's kind is decided by this many characters of the line, and of what is left of them
#: without numbers and padding.
_LINE_PREFIX_LENGTH = 600
_KIND_KEY_LENGTH = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?|\bnan\b|\binf\b")
_PADDING = re.compile(r"[\s█▏▎▍▌▋▊▉━─╸░#=>.]+")
_NOTE_WORDS: dict[type[Note], str] = {
    Launch: "a launch",
    Resume: "a resume",
    Save: "a save",
    Setting: "settings",
    Total: "the total",
    Ending: "an ending",
    Sign: "a failure",
}


@dataclass
class LineKind:
    example: str
    count: int = 0
    has_numbers: bool = False
    #: These dicts are used as ordered sets.
    series: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    #: These are the general reader's rules that say how the line was read, and why it was used or
    #: not.
    rules: dict[str, None] = field(default_factory=dict)


@dataclass
class Explanation:
    file: FileRun
    #: This completes the sentence "The format was chosen because".
    why: str
    kinds: list[LineKind]
    lines_seen: int
    #: This holds each of the general reader's decisions, with the line that it is about.
    decisions: list[tuple[Decision, str]]
    #: For each number on the main line, this holds its label, what it was taken for, and the rule.
    main_line: list[tuple[str, str, str]]


class _LineIndex:
    """Sorts a log's lines into kinds, and finds the line or the kind at a byte offset."""

    def __init__(self, lines: list[LogLine]) -> None:
        self.kinds: dict[str, LineKind] = {}
        self._lines = lines
        self._kind_by_line = [_count_line(line, self.kinds) for line in lines]
        self._starts = np.array([line.position for line in lines] + [lines[-1].end if lines else 0])

    def kinds_at(self, offsets: list[int]) -> list[LineKind]:
        indices = np.unique(self._starts.searchsorted(offsets, side="right")) - 1
        return [self._kind_by_line[i] for i in indices.tolist() if 0 <= i < len(self._lines)]

    def text_at(self, offset: int | None) -> str:
        index = -1 if offset is None else int(self._starts.searchsorted(offset, side="right")) - 1
        return self._lines[index].text if 0 <= index < len(self._lines) else ""


def explain_file(file: FileRun, batches: Sequence[Batch]) -> Explanation:
    format, text = file.format, file.reading.text
    lines = list(islice(text.lines_from(0), MAX_LINES)) if text and not format.reader else []
    index = _LineIndex(lines)
    _add_series(index, file)
    _add_notes(index, batches)
    _add_rules(index, file)
    decisions = [(one, index.text_at(one.offset)) for one in file.reading.diagnostics.decisions]
    main_line = []
    if decisions and format.explain_line and not format.parser:
        main_line = format.explain_line(decisions[0][1])[1]
    why = "you chose it" if file.options.format else _why_this_format(format, lines)
    return Explanation(file, why, list(index.kinds.values()), len(lines), decisions, main_line)


def _add_series(index: _LineIndex, file: FileRun) -> None:
    series = file.record.series
    for name in series.by_importance():
        for part in (series[name], *series.superseded(name)):
            # Each kind of line recurs, so the first points and a sample of the rest find them all.
            sample = range(0, len(part), 1 + len(part) // _SAMPLED_POINTS)
            places = map(part.place, {*range(min(len(part), _SAMPLED_POINTS)), *sample})
            for kind in index.kinds_at([place.position for place in places if place]):
                kind.series[name] = None


def _add_notes(index: _LineIndex, batches: Sequence[Batch]) -> None:
    notes = [noted for batch in batches for noted in batch.notes]
    for note_type, words in _NOTE_WORDS.items():
        offsets = [noted.offset for noted in notes if isinstance(noted.note, note_type)]
        for kind in index.kinds_at(offsets):
            kind.notes[words] = None


def _add_rules(index: _LineIndex, file: FileRun) -> None:
    for offset, ruling in file.reading.diagnostics.rulings.items():
        for kind in index.kinds_at([offset]):
            kind.rules[ruling] = None
    if file.format.explain_line and not file.format.parser:
        for kind in sorted(index.kinds.values(), key=lambda kind: -kind.count)[:_EXPLAINED_KINDS]:
            kind.rules = {file.format.explain_line(kind.example)[0]: None, **kind.rules}


def _count_line(line: LogLine, kinds: dict[str, LineKind]) -> LineKind:
    """Counts the line under its kind, which is added to `kinds` if it is new, and returns that."""
    skeleton, numbers = _NUMBER.subn("0", line.text[:_LINE_PREFIX_LENGTH])
    key = _PADDING.sub("", skeleton)[:_KIND_KEY_LENGTH]
    kind = kinds.get(key) or LineKind(line.text.strip(), has_numbers=numbers > 0)
    if len(kinds) < _MAX_KINDS:
        kinds[key] = kind
    kind.count += 1
    return kind


def _why_this_format(format: Format, lines: list[LogLine]) -> str:
    if not (format.signature or format.matches_head):
        return "no known trainer's line is in it"
    if format.matches_head:
        return "of how the file begins"
    signature_line = next(
        (line.text.strip() for line in lines if format.matches_line(line.text)), ""
    )
    return (
        f"of this line: {signature_line}"
        if signature_line
        else "of a line that only this trainer prints"
    )
