"""Shows what happened to a run that has died or hangs, in the same words as reports and alerts."""

from __future__ import annotations

import re

from trainwatch.core.analysis.incident_text import IncidentText, describe_incident
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.times import format_log_time
from trainwatch.tui.drawing.labels import STATES, cause_words
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    hint,
    join_rows,
    short_path,
    text_width,
    wrap,
    wrap_at_most,
)
from trainwatch.tui.widgets.panel import Captions, Panel

#: The cause, the advice and the checkpoint to resume from each get at most this many rows.
_MAX_ROWS_OF_A_PART = 5
_WIDEST_FILE_NAME = 18
#: The `^^^^` line under code in a traceback. It is useless once the code's line has been cut.
_CARET_LINE = re.compile(r"(?:^|\s)[~^]{3,}\s*$")
#: A logger's header, such as `2026-03-01 12:00:00,123`. A line that is too long drops it.
_HEADER = re.compile(
    r"^( *\S+: +)?"  # the rank's label stays
    r"(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\]|\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*\]?) "
)
#: All but the last two parts of a long path. A line that is still too long drops this too.
_START_OF_A_PATH = re.compile(r"(?<![\w/.])(?:/[\w.@+-]+){2,}(?=/[\w.@+-]+/[\w.@+-]+)")
_MAX_ROWS_OF_THE_CAUSE = 2


class IncidentPanel(Panel):
    #: The rows that it may take. Only the log's last lines are cut to fit, never the explanation.
    room = 8

    def draw(self, width: int, height: int) -> Block:
        run, now = self.state.run, self.state.now
        incident, description = run.incident(now), describe_incident(run, now)
        if incident is None or description is None:
            return []
        style = STATES[run.status(now).state][1]
        keys = [hint("enter", "show in the log")]
        keys += [hint("c", "copy the path")] if run.verdict.resume else []
        keys += [hint("R", "ranks")] if self.state.ranks() else []
        self.captions = Captions(
            [("what happened", f"{style} bold")],
            [(cause_words(incident), style)],
            join_rows(keys, "   "),
            _file_and_line(incident),
        )
        rows = _dim_the_time(
            _description_rows(description, width), format_log_time(incident.time, now)
        )
        return rows + _last_lines(incident, self.room - len(rows), width)


def _description_rows(description: IncidentText, width: int) -> Block:
    parts = (
        (description.what, "text bold"),
        (description.advice, "text"),
        (description.resume, "accent"),
    )
    return [
        row
        for text, style in parts
        for row in wrap_at_most(text, width, style, _MAX_ROWS_OF_A_PART)
    ]


def _file_and_line(incident: Incident) -> Row:
    place = incident.place
    if place is None or not place.line:
        return []
    return [(f"{short_path(place.file, _WIDEST_FILE_NAME)}:{place.line}", "dim")]


def _dim_the_time(rows: Block, time: str) -> Block:
    """Dims the time at the start, as `11:32 2 ranks failed` is hard to read in one style."""
    if not (time and rows and rows[0][0][0].startswith(time)):
        return rows
    (text, style), *rest = rows[0]
    return [[(time, "dim"), (text.removeprefix(time), style), *rest], *rows[1:]]


def _last_lines(incident: Incident, count: int, width: int) -> Block:
    """Quotes the log's last lines. The line of the cause is always kept, and only it is wrapped."""
    rows: Block = []
    start = None
    for quote in incident.last_lines:
        text = _shorten_line(quote.text.rstrip(), width - 2)
        if incident.place and quote.place[:2] == incident.place[:2]:
            start, is_long = len(rows), text_width(text) > width - 2
            wrapped = wrap_at_most(text, width - 2, "bad", _MAX_ROWS_OF_THE_CAUSE)
            rows += wrapped if is_long else [[(text, "bad")]]
        elif not _CARET_LINE.search(text):
            rows.append([(text, "dim")])
    first = max(0, min(len(rows) if start is None else start, len(rows) - count))
    return [[("│ ", "frame"), *row] for row in rows[first : first + max(0, count)]]


def _shorten_line(text: str, width: int) -> str:
    for needless, replacement in ((_HEADER, r"\1"), (_START_OF_A_PATH, "…")):
        if text_width(text) > width:
            text = needless.sub(replacement, text, count=1)
    return text


def incident_in_brief(run: Snapshot, now: float, width: int, count: int) -> Block:
    """Says what happened and, if there is room, where to resume, for views of several runs."""
    description = describe_incident(run, now)
    if description is None:
        return []
    rows = wrap_at_most(description.what, width, STATES[run.status(now).state][1], count)
    resume = wrap(description.resume, width, "accent") if description.resume else []
    return rows + resume if len(rows) + len(resume) <= count else rows
