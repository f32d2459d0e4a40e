import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.tui.app import MonitorApp
from trainwatch.tui.drawing.rows import plain_text


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        canvas = self.app.canvas
        return "\n".join(canvas.render_line(y).text.rstrip() for y in range(canvas.size.height))

    @property
    def highlighted(self):
        rows = self.app.canvas.rows[1:]
        return plain_text([row for row in rows if any("selected" in ink for _, ink in row)])

    async def press(self, *keys):
        await self.pilot.press(*keys)
        assert "failed on this run" not in self.screen
        assert "That failed" not in self.screen

    async def sees(self, *wanted):
        """Each wish is text, or a function that becomes true."""
        deadline = time.monotonic() + 15
        while not all(wish() if callable(wish) else wish in self.screen for wish in wanted):
            assert time.monotonic() < deadline, f"never saw {wanted}:\n{self.screen}"
            await asyncio.sleep(0.02)


@pytest.fixture
def watch():
    @asynccontextmanager
    async def open_monitor(*sources, size=(80, 24), **options):
        with Monitor(Watchlist([str(source) for source in sources]), ReadOptions()) as monitor:
            app = MonitorApp(monitor, **options)
            async with app.run_test(size=size, notifications=True) as pilot:
                user = User(pilot)
                await user.sees(lambda: app.desk.caught_up)
                yield user

    return open_monitor
