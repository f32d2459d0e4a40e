"""The log itself, read on a thread of its own a page at a time."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.following.lanes import Lane
from trainwatch.core.following.log_pages import HIDDEN, LineFilter, Page, Pager
from trainwatch.core.following.log_text import GONE, LogLine, LogText
from trainwatch.tui.desk import Cursor, Desk, Host
from trainwatch.tui.drawing.rows import Block, Row, box, fit, highlighted, joined, tail, wrap
from trainwatch.tui.views.base import View

_MAX_WRAPPED_ROWS = 6
_SIDEWAYS = 30
_ALARMING = re.compile(r"Traceback|Error\b|\bERROR\b|\bKilled\b|CANCELLED|\bnan\b(?! iterations)")
_WARNING = re.compile(r"\bWARN|Warning\b|OVERFLOW")


class _Wish(NamedTuple):
    """Which page the user wants."""

    run_key: str
    #: None follows the end.
    position: int | None = None
    move: int = 0
    filter: LineFilter = LineFilter()
    #: Words to find first, and whether to look backwards.
    search: tuple[str, bool] | None = None


class _Answer(NamedTuple):
    wish: _Wish
    page: Page
    problem: str = ""
    found: bool = True


class Log(View):
    key_groups = ("Log", "Lists")

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._lane = Lane("log view")
        self._pager = Pager()
        self._wish = _Wish("")
        self._asked: tuple[_Wish, LogText, int] | None = None
        self._answer = _Answer(self._wish, Page([], 0))
        self._words = ""
        self._height = 1
        self._column = 0
        #: The screen row of the line in hand, and the known number of one line.
        self._row = 0
        self._numbered: tuple[int, int] | None = None

    def opened(self) -> None:
        if self.desk.log_target and self.desk.runs:
            self._numbered, self.desk.log_target = self.desk.log_target, None
            self._wish = _Wish(self.desk.run.key, self._numbered[0], filter=self._wish.filter)
            self._row = -1

    def draw(self, width: int, height: int) -> Block:
        run, self._height = self.desk.run, height - 3
        if self._wish.run_key != run.key:
            self._wish, self._numbered = _Wish(run.key, filter=self._wish.filter), None
        self._take_answer()
        self._ask(run.reading.text)
        answer = self._answer
        if answer.wish.run_key != run.key or not answer.page.lines or run.reading.text is None:
            problem = answer.problem or str(run.reading.problem or "")
            rows = wrap(
                problem or ("Reading…" if run.reading.end else "The log is empty."),
                width - 4,
                "dim",
            )
        else:
            rows = self._rows(answer.page, width - 4)
        title = [(tail(run.reading.address, width // 2), "text bold")]
        return [
            self.run_header(width),
            *box(rows, width, height - 1, title, corner=self._modes(), footer_corner=self._place()),
        ]

    def clear(self) -> bool:
        had_words, self._words = bool(self._words), ""
        self._wish = self._wish._replace(search=None)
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
        self._wish = self._wish._replace(position=0, move=0, search=None)

    def do_bottom(self) -> None:
        self._wish = self._wish._replace(position=None, move=0, search=None)

    def do_unusual(self) -> None:
        wanted = self._wish.filter
        self._wish = self._wish._replace(
            filter=replace(wanted, hide_metrics=not wanted.hide_metrics)
        )

    def do_redraws(self) -> None:
        wanted = self._wish.filter
        self._wish = self._wish._replace(
            filter=replace(wanted, collapse_redraws=not wanted.collapse_redraws)
        )

    def do_filter(self) -> None:
        def search(text: str) -> None:
            self._words = text
            self._search(backwards=self._wish.position is None)

        self.host.ask("search", "", search)

    def do_next_match(self) -> None:
        self._search(backwards=False)

    def do_previous_match(self) -> None:
        self._search(backwards=True)

    def do_chart(self) -> None:
        run, line = self.desk.run, self._line()
        if line and (series := run.series.headline()):
            # The point that this line made, or else the last one before it.
            for one in filter(None, (run.scores, series)):
                index = int(np.argmax(np.where(one.positions < line.end, one.positions, -1)))
                if one.positions[index] >= line.position:
                    break
            self.desk.cursor = Cursor(run.key, float(one.steps[index]))
        self.host.open_view("run")

    def do_copy(self) -> bool:
        if line := self._line():
            self.host.copy(line.text)
        return True

    def _line(self) -> LogLine | None:
        page = self._answer.page
        return (
            page.lines[page.focus]
            if page.lines and self._answer.wish.run_key == self.desk.run.key
            else None
        )

    def _move(self, distance: int) -> None:
        self._take_answer()
        if self._wish.position is not None or distance < 0 or self._wish.move:
            self._wish = self._wish._replace(move=self._wish.move + distance, search=None)
            self._row = max(0, min(self._row + distance, self._height - 1))

    def _search(self, *, backwards: bool) -> None:
        if self._words:
            self._wish = self._wish._replace(move=0, search=(self._words, backwards))

    def _take_answer(self) -> None:
        """Once a move or search is done, the wish becomes the place where it ended."""
        answer, wish = self._answer, self._wish
        if answer.wish is wish and (wish.move or wish.search):
            line = self._line()
            position = line.position if line and answer.found else wish.position
            self._wish = wish._replace(position=position, move=0, search=None)
            self._row = -1 if wish.search else self._row
            if not answer.found:
                self.host.tell(
                    f"No {'earlier' if wish.search and wish.search[1] else 'later'} line has "
                    f"{self._words}."
                )

    def _ask(self, text: LogText | None) -> None:
        if text is None:
            return
        page, asked = self._answer.page, self._asked
        if asked and asked[0] is self._wish and asked[2] == self._height:
            at_the_end = self._wish.position is None or len(page.lines) - page.focus <= self._height
            grown = asked[1].end != text.end and at_the_end and not self._wish.search
            if not grown and asked[1].pieces == text.pieces:
                return
        self._asked = (self._wish, text, self._height)
        self._lane.submit(self._read)

    def _read(self) -> bool:
        assert self._asked
        wish, text, height = self._asked
        try:
            position, found = wish.position, True
            if wish.search:
                words, backwards = wish.search
                own = next(text.lines_from(position), None) if position is not None else None
                start = text.end if own is None else own.position if backwards else own.end
                hit = text.search(
                    words, start, backwards=backwards, cancelled=lambda: self._wish is not wish
                )
                position, found = hit.position if hit else position, hit is not None
            page = self._pager.page(text, position, wish.move, height, wish.filter)
            self._answer = _Answer(wish, page, found=found)
        except (TrainwatchError, ValueError) as error:
            self._answer = _Answer(wish, Page([], 0), str(error))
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
        if self._answer.wish.position == self._wish.position or self._wish.position is None:
            self._row = row if not self._wish.move else self._row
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
        wish = self._wish
        modes = (
            "searching…" * bool(wish.search) or (self._words and f"/{self._words}"),
            "only the unusual" * wish.filter.hide_metrics,
            "all redraws" * (not wish.filter.collapse_redraws),
        )
        return joined(([(mode, "warn")] if mode else [] for mode in modes), " · ")

    def _place(self) -> Row:
        line = self._line()
        if self._wish.position is None or line is None:
            return [("following", "good")]
        if self._numbered and self._numbered[0] == line.position:
            return [(f"line {self._numbered[1]:,}", "dim")]
        return [(f"{line.end / max(1, self.desk.run.reading.end):.0%}", "dim")]
