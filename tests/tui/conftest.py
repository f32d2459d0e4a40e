import asyncio
import os
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from textual import events
from textual.binding import Binding

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.tui.app import MonitorApp
from trainwatch.tui.drawing.picture import screen_lines
from trainwatch.tui.drawing.rows import plain_text
from trainwatch.tui.widgets.base import RowsWidget

SNAPSHOTS = Path(__file__).with_name("snapshots")


def key_event(key):
    (binding,) = Binding.make_bindings(
        [Binding("comma" if key == "," else key.strip() or "space", "")]
    )
    return events.Key(binding.key, key if len(key) == 1 else " " if key == "space" else None)


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(line.text.rstrip() for line in screen_lines(self.app))

    @property
    def highlighted(self):
        drawn = (
            row for widget in self.app.view.query(RowsWidget) for row in getattr(widget, "rows", ())
        )
        return plain_text([row for row in drawn if any("selected" in style for _, style in row)])

    @property
    def toasts(self):
        return [str(toast.render()) for toast in self.app.screen.query("Toast")]

    def action_of(self, key):
        bound = self.app.screen.active_bindings.get(key_event(key).key)
        return bound and bound.binding.action

    async def press(self, *keys):
        """They arrive together, as they do over a slow link."""
        for key in keys:
            self.app.post_message(key_event(key))
        handled = asyncio.Event()
        self.app.call_later(handled.set)
        await asyncio.wait_for(handled.wait(), 30)
        self.assert_nothing_failed()

    async def sees(self, *wanted):
        """Each wish is text, or a function that becomes true."""
        deadline = time.monotonic() + 15
        while True:
            screen = self.screen
            if all(wish() if callable(wish) else wish in screen for wish in wanted):
                return self.assert_nothing_failed()
            assert time.monotonic() < deadline, f"never saw {wanted}:\n{screen}"
            await asyncio.sleep(0.03)

    async def sees_snapshot(self, name):
        """The whole screen as text. `UPDATE_SNAPSHOTS=1` writes the file instead."""
        path = SNAPSHOTS / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await asyncio.sleep(1.5)  # until it has settled
            path.write_text(self.screen + "\n", encoding="utf-8")
        wanted, deadline = path.read_text(encoding="utf-8"), time.monotonic() + 15
        while self.screen + "\n" != wanted and time.monotonic() < deadline:
            await asyncio.sleep(0.03)
        assert self.screen + "\n" == wanted, f"{name}: if that is meant, set UPDATE_SNAPSHOTS=1"
        self.assert_nothing_failed()

    def pretend(self, **facts):
        """Gives every run facts that a test cannot bring about, such as a GPU."""
        real = self.app.monitor.snapshots
        self.app.monitor.snapshots = lambda: [replace(run, **facts) for run in real()]
        self.app.request_update()

    async def click_on(self, text, times=1):
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.screen.splitlines()) if text in row)
        await self.pilot.click(offset=(row.index(text), y), times=times)

    def assert_nothing_failed(self):
        shown = self.app.state.status_message + self.screen
        assert self.expects_faults or (
            "failed on this run" not in shown and "That failed" not in shown
        ), shown

    expects_faults = False


@pytest.fixture
def watch():
    @asynccontextmanager
    async def open_monitor(*sources, size=(80, 24), **options):
        with Monitor(Watchlist([str(source) for source in sources]), ReadOptions()) as monitor:
            while not monitor.caught_up:
                await asyncio.sleep(0.01)
            app = MonitorApp(monitor, **options)
            async with app.run_test(size=size, notifications=True) as pilot:
                user = User(pilot)
                await user.sees("quit", lambda: app.state.can_plot)
                yield user

    return open_monitor
