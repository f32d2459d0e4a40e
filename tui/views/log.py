"""The log itself, read on a thread of its own a page at a time."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

from trainwatch.core.analysis.snapshot import RunFile, Snapshot
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.log_pages import HIDDEN, LineFilter, Page, Pager
from trainwatch.core.ingest.log_text import GONE, LogLine, LogText
from trainwatch.core.ingest.reading import Reading
from trainwatch.core.live.workers import WorkerPool
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.tui.desk import Cursor, Desk, Host
from trainwatch.tui.drawing.rows import Block, Row, box, fit, highlighted, joined, tail, wrap
from trainwatch.tui.views.base import View

_MAX_WRAPPED_ROWS = 6
_SIDEWAYS = 30
_ALARMING = re.compile(r"Traceback|Error\b|\bERROR\b|\bKilled\b|CANCELLED|\bnan\b(?! iterations)")
_WARNING = re.compile(r"\bWARN|Warning\b|OVERFLOW")


class _Request(NamedTuple):
    """Which page the user wants."""

    run_key: str
    #: The address of one of the run's files.
    file: str = ""
    #: None follows the end.
    position: int | None = None
    move: int = 0
    filter: LineFilter = LineFilter()
    #: Words to find first, and whether to look backwards.
    search: tuple[str, bool] | None = None


class _Answer(NamedTuple):
    request: _Request
    page: Page
    problem: str = ""
    found: bool = True


def _readable(run: Snapshot) -> list[RunFile]:
    """Settings have their own view, and a binary file no text. One that is alone says so."""
    files = [file for file in run.files if file.role != "settings"]
    return [file for file in files if not file.reading.format.binary] or files[:1]


def _first_to_show(run: Snapshot, files: list[RunFile], now: float) -> str:
    """The file that tells why the run has died, else its main log."""
    status, addresses = run.status(now), [file.address for file in files]
    ending = status.end.place.file if status.end and status.state != "finished" else None
    wanted = (ending, run.reading.address, *addresses)
    return next((address for address in wanted if address and address in addresses), "")


def _step_at(record: Record, scores: Series | None, line: LogLine) -> float | None:
    """That of the point which the line made, or else of the last one before it."""
    step = None
    for series in filter(None, (scores, record.series.headline())):

        def position(index: int, series: Series = series) -> int:
            place = series.place(index)
            return place.position if place else 0

        index = max(0, bisect_left(range(len(series)), line.end, key=position) - 1)
        step = float(series.steps[index])
        if line.position <= position(index) < line.end:
            break
    return step


class Log(View):
    key_groups = ("Log", "Lists")

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._pool = WorkerPool("log view")
        self._pager = Pager()
        self._request = _Request("")
        self._asked: tuple[_Request, LogText, int] | None = None
        self._answer = _Answer(self._request, Page([], 0))
        self._words = ""
        self._height = 1
        self._column = 0
        #: The screen row of the line in hand, and the known number of one line.
        self._row = 0
        self._numbered: Place | None = None

    def opened(self) -> None:
        if self.desk.log_target and self.desk.runs:
            self._numbered, self.desk.log_target = self.desk.log_target, None
            file, position, *_ = self._numbered
            self._request = _Request(self.desk.run.key, file, position, filter=self._request.filter)
            self._row = -1

    def draw(self, width: int, height: int) -> Block:
        run, self._height = self.desk.run, height - 3
        files = _readable(run)
        addresses = [file.address for file in files]
        if self._request.run_key != run.key or (files and self._request.file not in addresses):
            self._show(_first_to_show(run, files, self.desk.now))
        self._take_answer()
        reading, answer = self._reading(), self._answer
        self._ask(reading.text)
        if self._line() is None or reading.text is None:
            is_answered = answer.request[:2] == self._request[:2]
            problem = answer.problem * is_answered or str(reading.problem or "")
            rows = wrap(
                problem or ("Reading…" if reading.end else "The log is empty."),
                width - 4,
                "dim",
            )
        else:
            rows = self._rows(answer.page, width - 4)
        title = [(tail(reading.address, width // 2), "text bold")]
        if len(files) > 1:
            title.append((f"  {addresses.index(reading.address) + 1} of {len(files)}", "dim"))
        return [
            self.run_header(width),
            *box(rows, width, height - 1, title, corner=self._modes(), footer_corner=self._place()),
        ]

    def clear(self) -> bool:
        had_words, self._words = bool(self._words), ""
        self._request = self._request._replace(search=None)
        return had_words

    def scroll(self, distance: int) -> None:
        self._move(3 * distance)

    def do_down(self) -> None:
        self._move(1)

    def do_up(self) -> None:
        self._move(-1)

    def do_left(self) -> None:
        self._column = max(0, self._column - _SIDEWAYS)

    def do_right(self) -> None:
        longest = max((len(line.text) for line in self._answer.page.lines), default=0)
        self._column += _SIDEWAYS if self._column + 2 * _SIDEWAYS < longest else 0

    def do_page_down(self) -> None:
        self._move(self._height - 1)

    def do_page_up(self) -> None:
        self._move(1 - self._height)

    def do_top(self) -> None:
        self._request = self._request._replace(position=0, move=0, search=None)

    def do_bottom(self) -> None:
        self._request = self._request._replace(position=None, move=0, search=None)

    def do_next_file(self) -> None:
        self._turn_file(1)

    def do_previous_file(self) -> None:
        self._turn_file(-1)

    def do_unusual(self) -> None:
        wanted = self._request.filter
        self._request = self._request._replace(
            filter=replace(wanted, hide_metrics=not wanted.hide_metrics)
        )

    def do_redraws(self) -> None:
        wanted = self._request.filter
        self._request = self._request._replace(
            filter=replace(wanted, collapse_redraws=not wanted.collapse_redraws)
        )

    def do_filter(self) -> None:
        def search(text: str) -> None:
            self._words = text
            self._search(backwards=self._request.position is None)

        self.host.ask("search", "", search)

    def do_next_match(self) -> None:
        self._search(backwards=False)

    def do_previous_match(self) -> None:
        self._search(backwards=True)

    def do_chart(self) -> None:
        run, file, line = self.desk.run, self._file(), self._line()
        if file and line:
            # A log that counts epochs may have been put on another file's steps.
            record = file.record if file.record.axis == run.record.axis else run.record
            step = _step_at(
                record, record.series.get(run.scores.name) if run.scores else None, line
            )
            self.desk.cursor = self.desk.cursor if step is None else Cursor(run.key, step)
        self.host.open_view("run")

    def do_copy(self) -> bool:
        if line := self._line():
            self.host.copy(line.text)
        return True

    def _line(self) -> LogLine | None:
        page = self._answer.page
        return (
            page.lines[page.focus]
            if page.lines and self._answer.request[:2] == (self.desk.run.key, self._request.file)
            else None
        )

    def _file(self) -> RunFile | None:
        return next((f for f in self.desk.run.files if f.address == self._request.file), None)

    def _reading(self) -> Reading:
        file = self._file()
        return file.reading if file else self.desk.run.reading

    def _show(self, file: str) -> None:
        self._request = _Request(self.desk.run.key, file, filter=self._request.filter)
        self._numbered = None

    def _turn_file(self, distance: int) -> None:
        addresses = [file.address for file in _readable(self.desk.run)]
        if len(addresses) < 2 or self._request.file not in addresses:
            self.host.tell("This run has no other file of text.")
            return
        self._show(addresses[(addresses.index(self._request.file) + distance) % len(addresses)])

    def _move(self, distance: int) -> None:
        self._take_answer()
        if self._request.position is not None or distance < 0 or self._request.move:
            self._request = self._request._replace(move=self._request.move + distance, search=None)
            self._row = max(0, min(self._row + distance, self._height - 1))

    def _search(self, *, backwards: bool) -> None:
        if self._words:
            self._request = self._request._replace(move=0, search=(self._words, backwards))

    def _take_answer(self) -> None:
        """Once a move or search is done, the request becomes the place where it ended."""
        answer, request = self._answer, self._request
        if answer.request is request and (request.move or request.search):
            line = self._line()
            position = line.position if line and answer.found else request.position
            self._request = request._replace(position=position, move=0, search=None)
            self._row = -1 if request.search else self._row
            if not answer.found:
                self.host.tell(
                    f"No {'earlier' if request.search and request.search[1] else 'later'} line has "
                    f"{self._words}."
                )

    def _ask(self, text: LogText | None) -> None:
        if text is None:
            return
        page, asked = self._answer.page, self._asked
        if asked and asked[0] is self._request and asked[2] == self._height:
            at_the_end = (
                self._request.position is None or len(page.lines) - page.focus <= self._height
            )
            grown = asked[1].end != text.end and at_the_end and not self._request.search
            if not grown and asked[1].pieces == text.pieces:
                return
        self._asked = (self._request, text, self._height)
        self._pool.submit(self._read)

    def _read(self) -> bool:
        assert self._asked
        request, text, height = self._asked
        try:
            position, found = request.position, True
            if request.search:
                words, backwards = request.search
                own = next(text.lines_from(position), None) if position is not None else None
                start = text.end if own is None else own.position if backwards else own.end
                hit = text.search(
                    words,
                    start,
                    backwards=backwards,
                    cancelled=lambda: self._request is not request,
                )
                position, found = hit.position if hit else position, hit is not None
            page = self._pager.page(text, position, request.move, height, request.filter)
            self._answer = _Answer(request, page, found=found)
        except (TrainwatchError, ValueError) as error:
            self._answer = _Answer(request, Page([], 0), str(error))
        self.host.request_draw()
        return False

    def _rows(self, page: Page, width: int) -> Block:
        """The line in hand is wrapped, so that all of it can be read."""
        line = page.lines[page.focus]
        own = (
            wrap(" ".join(line.text.split()), width, "text")
            if len(line.text) > width
            else [[(line.text, "text")]]
        )
        own = [
            highlighted(self._inked(row[0][0], line), width)
            for row in own[: min(_MAX_WRAPPED_ROWS, self._height)]
        ]
        room = self._height - len(own)
        row = room // 2 if self._row < 0 else self._row
        row = min(max(row, room - (len(page.lines) - 1 - page.focus)), room, page.focus)
        if (
            self._answer.request.position == self._request.position
            or self._request.position is None
        ):
            self._row = row if not self._request.move else self._row
        others = (
            page.lines[page.focus - row : page.focus],
            page.lines[page.focus + 1 :][: room - row],
        )
        before, after = (
            [fit(self._inked(self._in_view(one.text, width), one), width) for one in part]
            for part in others
        )
        return before + own + after

    def _in_view(self, text: str, width: int) -> str:
        """A line that does not fit gives up its padding first."""
        text = " ".join(text.split()) if len(text) > width else text
        return text[self._column :][: 2 * width]

    def _inked(self, text: str, line: LogLine) -> Row:
        ink = (
            "bad"
            if _ALARMING.search(line.text)
            else "warn"
            if _WARNING.search(line.text)
            else "text"
        )
        ink = "dim" if line.text in (GONE, HIDDEN) or (line.redrawn and ink == "text") else ink
        if not self._words:
            return [(text, ink)]
        parts = re.split(f"({re.escape(self._words)})", text, flags=re.IGNORECASE)
        return [(part, "score bold" if index % 2 else ink) for index, part in enumerate(parts)]

    def _modes(self) -> Row:
        request = self._request
        modes = (
            "searching…" * bool(request.search) or (self._words and f"/{self._words}"),
            "only the unusual" * request.filter.hide_metrics,
            "all redraws" * (not request.filter.collapse_redraws),
        )
        return joined(([(mode, "warn")] if mode else [] for mode in modes), " · ")

    def _place(self) -> Row:
        line = self._line()
        if self._request.position is None or line is None:
            return [("following", "good")]
        if self._numbered and self._numbered.position == line.position:
            return [(f"line {self._numbered.line:,}", "dim")]
        return [(f"{line.end / max(1, self._reading().end):.0%}", "dim")]
