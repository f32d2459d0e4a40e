"""Gives the log view a page of lines around one line, and can hide redraws and metric lines."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from trainwatch.core.ingest.log_text import LogLine, LogText

#: The search for the next line to show gives up after this many bytes, and shows `HIDDEN`.
_MAX_HIDDEN_BYTES = 2 << 20
#: Lines that differ only in their digits have the same shape, and are classified together.
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_MAX_SHAPES = 5000
_SAMPLED_LINES = 300
#: A shape is routine if it occurs in at least 5 of the gaps between metric lines, and in at least
#: one gap in 8.
_MIN_ROUTINE_GAPS, _ROUTINE_ONE_GAP_IN = 5, 8
#: A line with such a word is never routine, however often it comes.
_ALARMING = re.compile(r"warn|error|fail|overflow|\bnan\b", re.IGNORECASE)
HIDDEN = "… many hidden lines …"


@dataclass(frozen=True)
class LineFilter:
    collapse_redraws: bool = True
    hide_metrics: bool = False


class Page(NamedTuple):
    lines: list[LogLine]
    #: The index of the selected line.
    focus: int


class Pager:
    def __init__(self) -> None:
        self._is_metric: dict[tuple[str, str], bool] = {}
        self._routine: set[str] = set()

    def page(
        self, text: LogText, position: int | None, move: int, reach: int, wanted: LineFilter
    ) -> Page:
        """Returns the page around the line that is `move` lines away from `position`.

        The page has about `reach` lines on each side of it. A position of None means the log's end.
        The line at the position itself is shown whatever the filter says.
        """
        start = text.end if position is None else min(position, text.end)
        if wanted.hide_metrics:
            self._learn_routine(text, start)
        forwards = text.lines_from(start)
        own = list(islice(forwards, 1))
        after = list(
            islice(
                self._filter_lines(text, forwards, wanted, backwards=False), reach + max(0, move)
            )
        )
        backwards = self._filter_lines(text, text.lines_before(start), wanted, backwards=True)
        before = list(islice(backwards, reach + 1 + max(0, -move)))[::-1]
        lines = before + own + after
        return Page(lines, max(0, min(len(before) - (not own) + move, len(lines) - 1)))

    def _filter_lines(
        self, text: LogText, lines: Iterator[LogLine], wanted: LineFilter, *, backwards: bool
    ) -> Iterator[LogLine]:
        """Yields the lines that pass the filter. Of consecutive redraws, only the last passes."""
        hidden = 0
        held: LogLine | None = None
        in_redraws = False
        for line in lines:
            collapses = wanted.collapse_redraws and (line.redrawn or (in_redraws and not line.text))
            shown = not (wanted.hide_metrics and self._is_metric_or_routine(text, line))
            if collapses:
                if shown and line.text and not backwards:
                    held = line
                shown = shown and bool(line.text) and backwards and not in_redraws
                in_redraws = in_redraws or bool(line.text)
            else:
                yield from [held] if held else []
                held, in_redraws = None, False
            hidden = 0 if shown else hidden + line.end - line.position
            if shown:
                yield line
            elif hidden > _MAX_HIDDEN_BYTES:
                yield line._replace(text=HIDDEN)
                return
        yield from [held] if held else []

    def _learn_routine(self, text: LogText, position: int) -> None:
        """Finds the lines that keep recurring between metric lines, such as timers.

        They are hidden together with the metric lines.
        """
        before = list(islice(text.lines_before(position), _SAMPLED_LINES))[::-1]
        gaps: dict[str, set[int]] = defaultdict(set)
        gap = 0
        for line in (*before, *islice(text.lines_from(position), _SAMPLED_LINES)):
            if self._holds_metrics(text, line):
                gap += 1
            elif not _ALARMING.search(line.text):
                gaps[line.text.translate(_DIGITS_TO_ZERO)].add(gap)
        if len(self._routine) < _MAX_SHAPES:
            often = max(_MIN_ROUTINE_GAPS, gap // _ROUTINE_ONE_GAP_IN)
            self._routine |= {shape for shape, seen in gaps.items() if len(seen) >= often}

    def _is_metric_or_routine(self, text: LogText, line: LogLine) -> bool:
        routine = line.text.translate(_DIGITS_TO_ZERO) in self._routine
        return routine or not line.text or self._holds_metrics(text, line)

    def _holds_metrics(self, text: LogText, line: LogLine) -> bool:
        key = (text.format.name, line.text.translate(_DIGITS_TO_ZERO))
        if key not in self._is_metric:
            if len(self._is_metric) >= _MAX_SHAPES:
                self._is_metric.clear()
            self._is_metric[key] = text.is_metric_line(line._replace(redrawn=False))
        return line.redrawn or self._is_metric[key]
