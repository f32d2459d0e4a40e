"""A screenful of a log around one line, without redraws or metric lines if so wished."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from trainwatch.core.ingest.log_text import LogLine, LogText

#: Looking for the next line to show stops after this much, and says how much it has hidden.
_MAX_HIDDEN_BYTES = 2 << 20
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_MAX_SHAPES = 5000
_SAMPLED_LINES = 300
_LEAST_RETURNS = 5
_ALARMING = re.compile(r"warn|error|fail|overflow|\bnan\b", re.IGNORECASE)
HIDDEN = "… many hidden lines …"


@dataclass(frozen=True)
class LineFilter:
    collapse_redraws: bool = True
    hide_metrics: bool = False


class Page(NamedTuple):
    lines: list[LogLine]
    #: The index of the line in hand.
    focus: int


class Pager:
    def __init__(self) -> None:
        self._is_metric: dict[tuple[str, str], bool] = {}
        self._routine: set[str] = set()

    def page(
        self, text: LogText, position: int | None, move: int, reach: int, wanted: LineFilter
    ) -> Page:
        """Lines within `reach` of the one that is `move` lines from a position, or from the end.

        The line at the position itself is shown whatever the filter says.
        """
        start = text.end if position is None else min(position, text.end)
        if wanted.hide_metrics:
            self._learn_routine(text, start)
        forwards = text.lines_from(start)
        own = list(islice(forwards, 1))
        after = list(
            islice(self._shown(text, forwards, wanted, backwards=False), reach + max(0, move))
        )
        backwards = self._shown(text, text.lines_before(start), wanted, backwards=True)
        before = list(islice(backwards, reach + 1 + max(0, -move)))[::-1]
        lines = before + own + after
        return Page(lines, max(0, min(len(before) - (not own) + move, len(lines) - 1)))

    def _shown(
        self, text: LogText, lines: Iterator[LogLine], wanted: LineFilter, *, backwards: bool
    ) -> Iterator[LogLine]:
        """Of a string of redraws, only the last in the file is shown."""
        hidden = 0
        held: LogLine | None = None
        in_redraws = False
        for line in lines:
            collapses = wanted.collapse_redraws and (line.redrawn or (in_redraws and not line.text))
            shown = not (wanted.hide_metrics and self._is_usual(text, line))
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
        """Timers and the like come back between the metric lines, again and again."""
        before = list(islice(text.lines_before(position), _SAMPLED_LINES))[::-1]
        gaps: dict[str, set[int]] = defaultdict(set)
        gap = 0
        for line in (*before, *islice(text.lines_from(position), _SAMPLED_LINES)):
            if self._holds_metrics(text, line):
                gap += 1
            elif not _ALARMING.search(line.text):
                gaps[line.text.translate(_DIGITS_TO_ZERO)].add(gap)
        if len(self._routine) < _MAX_SHAPES:
            often = max(_LEAST_RETURNS, gap // 8)
            self._routine |= {shape for shape, seen in gaps.items() if len(seen) >= often}

    def _is_usual(self, text: LogText, line: LogLine) -> bool:
        routine = line.text.translate(_DIGITS_TO_ZERO) in self._routine
        return routine or not line.text or self._holds_metrics(text, line)

    def _holds_metrics(self, text: LogText, line: LogLine) -> bool:
        key = (text.format.name, line.text.translate(_DIGITS_TO_ZERO))
        if key not in self._is_metric:
            if len(self._is_metric) >= _MAX_SHAPES:
                self._is_metric.clear()
            self._is_metric[key] = text.is_metric_line(line._replace(redrawn=False))
        return line.redrawn or self._is_metric[key]
