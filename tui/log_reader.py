"""Reads the page of a log that the user wants, on a thread of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.log_pages import LineFilter, Page, Pager
from trainwatch.core.ingest.log_text import LogLine, LogText
from trainwatch.core.live.workers import WorkerPool


class Search(NamedTuple):
    text: str
    backwards: bool


class PageRequest(NamedTuple):
    run_key: str
    #: The address of one of the run's files.
    file: str = ""
    #: The position of the selected line in the file. None follows the end of the log.
    position: int | None = None
    #: How many lines to move from there. A negative number moves up.
    move: int = 0
    filter: LineFilter = LineFilter()
    #: If it is set, the page is that of the next match.
    search: Search | None = None


class _Answer(NamedTuple):
    request: PageRequest
    page: Page
    problem: str = ""
    found: bool = True


class _Read(NamedTuple):
    request: PageRequest
    text: LogText
    height: int


class LogPageLoader:
    """Holds the wanted page as a request, and the last page that was read.

    Its methods only change the request. `update` starts the read, and `on_page` is called from the
    reading thread when that is done.
    """

    def __init__(self, on_page: Callable[[], None], show_status: Callable[[str], None]) -> None:
        self.request = PageRequest("")
        #: The text that was last searched for.
        self.search_text = ""
        self._on_page = on_page
        self._show_status = show_status
        self._pool = WorkerPool("log view")
        self._pager = Pager()
        #: The read that was last handed to the thread.
        self._submitted: _Read | None = None
        self._latest = self._answer = _Answer(self.request, Page([], 0))

    @property
    def page(self) -> Page:
        return self._answer.page

    @property
    def line(self) -> LogLine | None:
        """The selected line, or None until a page of the wanted file has been read."""
        page = self._answer.page
        return page.lines[page.focus] if page.lines and self._is_of_this_file else None

    @property
    def problem(self) -> str:
        return self._answer.problem if self._is_of_this_file else ""

    @property
    def is_settled(self) -> bool:
        """Whether the page that has been read is the one that is wanted."""
        request = self.request
        is_there = request.position is None or self._answer.request.position == request.position
        return is_there and not (request.move or request.search)

    def close(self) -> None:
        self._pool.stop()

    def open(self, run_key: str, file: str, position: int | None = None) -> None:
        self.request = PageRequest(run_key, file, position, filter=self.request.filter)

    def go_to(self, position: int | None) -> None:
        self.request = self.request._replace(position=position, move=0, search=None)

    def move(self, distance: int) -> bool:
        """Moves the selection. Returns False for a move down while it follows the end."""
        self._take_answer()
        request = self.request
        if request.position is None and distance > 0 and not request.move:
            return False
        self.request = request._replace(move=request.move + distance, search=None)
        return True

    def filter_by(self, wanted: LineFilter) -> None:
        self.request = self.request._replace(filter=wanted)

    def search(self, *, backwards: bool) -> None:
        """Asks for the next match of `search_text`. If that is empty, it cancels the search."""
        self._take_answer()
        search = Search(self.search_text, backwards) if self.search_text else None
        self.request = self.request._replace(move=0, search=search)

    def update(self, text: LogText | None, height: int) -> None:
        """Takes the latest page, and starts a read if the request or the log has changed."""
        self._take_answer()
        if text is None:
            return
        page, last, request = self._answer.page, self._submitted, self.request
        if last and last.request is request and last.height == height:
            at_the_end = request.position is None or len(page.lines) - page.focus <= height
            has_grown = last.text.end != text.end and at_the_end and not request.search
            if not has_grown and last.text.generations == text.generations:
                return
        self._submitted = _Read(request, text, height)
        self._pool.submit(self._read)

    @property
    def _is_of_this_file(self) -> bool:
        return self._answer.request[:2] == self.request[:2]

    def _take_answer(self) -> None:
        """Takes the latest page. A finished move or search becomes a request for its position."""
        self._answer = answer = self._latest
        request = self.request
        if answer.request is request and (request.move or request.search):
            self.go_to(self.line.position if self.line and answer.found else request.position)
            if request.search and not answer.found:
                direction = "earlier" if request.search.backwards else "later"
                self._show_status(f"No {direction} line has {self.search_text}.")

    def _read(self) -> bool:
        assert self._submitted
        request, text, height = self._submitted
        try:
            hit = self._find(request, text)
            position = hit.position if hit else request.position
            page = self._pager.page(text, position, request.move, height, request.filter)
            self._latest = _Answer(request, page, found=hit is not None or not request.search)
        except (TrainwatchError, ValueError) as error:
            self._latest = _Answer(request, Page([], 0), str(error))
        self._on_page()
        return False

    def _find(self, request: PageRequest, text: LogText) -> LogLine | None:
        if request.search is None:
            return None
        wanted, backwards = request.search
        selected = (
            None if request.position is None else next(text.lines_from(request.position), None)
        )
        start = text.end if selected is None else selected.position if backwards else selected.end
        return text.search(
            wanted, start, backwards=backwards, cancelled=lambda: self.request is not request
        )
