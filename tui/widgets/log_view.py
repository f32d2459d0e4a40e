"""A run's log files as text, with one line selected."""

from __future__ import annotations

import re

from textual import events

from trainwatch.core.analysis.snapshot import RunFile, Snapshot
from trainwatch.core.ingest.log_pages import HIDDEN, Page
from trainwatch.core.ingest.log_text import GONE, LogLine
from trainwatch.core.runs.place import Place
from trainwatch.tui.drawing.rows import Block, Row, highlight, join_rows, keep_end, wrap
from trainwatch.tui.keys import bindings
from trainwatch.tui.log_reader import LogPageLoader
from trainwatch.tui.widgets.panel import Captions, Panel, title

_MAX_WRAPPED_ROWS = 6
_SIDEWAYS_CELLS = 30
_LINES_PER_WHEEL_STEP = 3
_ALARMING = re.compile(r"Traceback|Error\b|\bERROR\b|\bKilled\b|CANCELLED|\bnan\b(?! iterations)")
_WARNING = re.compile(r"\bWARN|Warning\b|OVERFLOW")


def readable_files(run: Snapshot) -> list[RunFile]:
    """Returns the files that the log view offers, without settings files and binary files.

    If all are binary, the first is returned, so that the view can say why it shows no text.
    """
    files = [file for file in run.files if file.role != "settings"]
    return [file for file in files if not file.reading.format.binary] or files[:1]


def has_text(run: Snapshot) -> bool:
    return any(file.reading.end and not file.reading.format.binary for file in readable_files(run))


def _first_to_show(run: Snapshot, addresses: list[str], now: float) -> str:
    """Returns the file that tells why the run died, or else its main log."""
    incident = run.incident(now)
    wanted = (incident and incident.place and incident.place.file, run.reading.address, *addresses)
    return next((address for address in wanted if address and address in addresses), "")


class LogView(Panel, can_focus=True):
    """Only the page in view is ever read, as a log may hold gigabytes. So it has no scroll bar."""

    BINDINGS = bindings("Lists", without="/")

    def __init__(self) -> None:
        super().__init__()
        self.reader = LogPageLoader(self.host.request_redraw, self.host.show_status)
        self._page_height = 1
        self._first_column = 0
        #: The screen row of the selected line. None puts it in the middle.
        self._selected_row: int | None = 0
        #: For each row on screen, how many lines it is from the selected one.
        self._distances: list[int] = []
        #: The line at which the view was opened. It is the only one whose number is known.
        self._numbered: Place | None = None

    def on_unmount(self) -> None:
        self.reader.close()

    @property
    def file(self) -> RunFile | None:
        return next(
            (f for f in self.state.run.files if f.address == self.reader.request.file), None
        )

    def open_at(self, place: Place) -> None:
        self.reader.open(self.state.run.key, place.file, place.position)
        self._numbered, self._selected_row = place, None

    def open_file(self, address: str) -> None:
        self.reader.open(self.state.run.key, address)
        self._numbered = None

    def search(self, *, backwards: bool) -> None:
        self.reader.search(backwards=backwards)
        self._selected_row = None

    def scroll_sideways(self, direction: int) -> None:
        longest = max((len(line.text) for line in self.reader.page.lines), default=0)
        if direction < 0 or self._first_column + 2 * _SIDEWAYS_CELLS < longest:
            self._first_column = max(0, self._first_column + direction * _SIDEWAYS_CELLS)

    def draw(self, width: int, height: int) -> Block:
        run, reader, self._page_height = self.state.run, self.reader, height
        addresses = [file.address for file in readable_files(run)]
        if reader.request.run_key != run.key or (
            addresses and reader.request.file not in addresses
        ):
            self.open_file(_first_to_show(run, addresses, self.state.now))
        reading = self.file.reading if self.file else run.reading
        reader.update(reading.text, height)
        caption = title(keep_end(reading.address, width // 2))
        if len(addresses) > 1:
            caption.append((f"  {addresses.index(reading.address) + 1} of {len(addresses)}", "dim"))
        self.captions = Captions(caption, self._mode_notes(), [], self._position_note(reading.end))
        if reader.line is None or reading.text is None:
            problem = reader.problem or str(reading.problem or "")
            return wrap(
                problem or ("Reading…" if reading.end else "The log is empty."), width, "dim"
            )
        return self._page_rows(reader.page, width, height)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self._distances):
            self.action_move(self._distances[offset.y])
            self.host.update_view()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_LINES_PER_WHEEL_STEP)
        self.host.update_view()

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_LINES_PER_WHEEL_STEP)
        self.host.update_view()

    def action_move(self, distance: int) -> None:
        if distance and self.reader.move(distance) and self._selected_row is not None:
            self._selected_row = max(0, min(self._selected_row + distance, self._page_height - 1))

    def action_page(self, direction: int) -> None:
        self.action_move(direction * (self._page_height - 1))

    def action_top(self) -> None:
        self.reader.go_to(0)

    def action_bottom(self) -> None:
        self.reader.go_to(None)

    def _page_rows(self, page: Page, width: int, height: int) -> Block:
        """Returns the rows of a page. The selected line is wrapped, and the others are cut."""
        line = page.lines[page.focus]
        parts = [line.text]
        if len(line.text) > width:
            parts = [row[0][0] for row in wrap(" ".join(line.text.split()), width, "text")]
        parts = parts[: min(_MAX_WRAPPED_ROWS, height)]
        own = [highlight(self._style_line(part, line), width) for part in parts]
        room = height - len(own)
        row = room // 2 if self._selected_row is None else self._selected_row
        row = min(max(row, room - (len(page.lines) - 1 - page.focus)), room, page.focus)
        if self.reader.is_settled:
            self._selected_row = row
        before, after = (
            [self._style_line(self._visible_part(one.text, width), one) for one in part]
            for part in (
                page.lines[page.focus - row : page.focus],
                page.lines[page.focus + 1 :][: room - row],
            )
        )
        self._distances = [*range(-len(before), 0), *[0] * len(own), *range(1, len(after) + 1)]
        return before + own + after

    def _visible_part(self, text: str, width: int) -> str:
        """Cuts a line to what is scrolled into view. One that is too wide loses its
        padding first.
        """
        text = " ".join(text.split()) if len(text) > width else text
        return text[self._first_column :][: 2 * width]

    def _style_line(self, text: str, line: LogLine) -> Row:
        style = "warn" if _WARNING.search(line.text) else "dim" if line.redrawn else "text"
        style = "bad" if _ALARMING.search(line.text) else style
        style = "dim" if line.text in (GONE, HIDDEN) else style
        if not self.reader.search_text:
            return [(text, style)]
        parts = re.split(f"({re.escape(self.reader.search_text)})", text, flags=re.IGNORECASE)
        return [(part, "score bold" if index % 2 else style) for index, part in enumerate(parts)]

    def _mode_notes(self) -> Row:
        request, words = self.reader.request, self.reader.search_text
        modes = (
            "searching…" if request.search else words and f"/{words}",
            "only the unusual" * request.filter.hide_metrics,
            "all redraws" * (not request.filter.collapse_redraws),
        )
        return join_rows(([(mode, "warn")] if mode else [] for mode in modes), " · ")

    def _position_note(self, size: int) -> Row:
        line = self.reader.line
        if self.reader.request.position is None or line is None:
            return [("following", "good")]
        if self._numbered and self._numbered.position == line.position:
            return [(f"line {self._numbered.line:,}", "dim")]
        return [(f"{line.end / max(1, size):.0%}", "dim")]


class LogExcerpt(LogView, can_focus=False):
    """A part of the log inside another view, around the line that this view is about."""

    _shown: tuple[str, Place | None] | None = None

    def show(self, place: Place | None) -> None:
        """Opens the log at this place. Without one, it follows the end of the run's log."""
        run = self.state.run
        if (run.key, place) != self._shown:
            self._shown = (run.key, place)
            self.open_at(place) if place else self.open_file("")
