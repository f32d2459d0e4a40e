"""Runs the screen without a terminal, and acts on it as a user would.

Nothing here waits for a fixed time. `User.press` waits until the keys have been handled, and
`User.sees` until the screen shows something. Textual's `Pilot.press` and `Pilot.pause` are avoided,
because they wait for the process to fall idle.
"""

import asyncio
import gc
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from textual import events
from textual.binding import Binding

from support.logs import eventually
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.tui.app import MonitorApp
from trainwatch.tui.drawing.picture import screen_lines
from trainwatch.tui.drawing.rows import plain_text
from trainwatch.tui.widgets.base import RowsWidget

#: Only a test that is about to fail waits this long.
TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.03
FAULTS = ("failed on this run", "That failed")


def key_event(key):
    name = "comma" if key == "," else key.strip() or "space"
    (binding,) = Binding.make_bindings([Binding(name, "")])
    return events.Key(binding.key, key if len(key) == 1 else " " if key == "space" else None)


class User:
    """Presses keys and reads the screen. A fault that the screen reports fails the test."""

    expects_faults = False

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self._screen = None
        self.app.post_display_hook = self._forget_screen

    def _forget_screen(self):
        self._screen = None

    @property
    def screen(self):
        """The screen's text. Reading it is slow, so it is read again only after a paint or key."""
        if self._screen is None:
            self._screen = "\n".join(line.text.rstrip() for line in screen_lines(self.app))
        return self._screen

    @property
    def highlighted(self):
        rows = [row for row in self._rows() if any("selected" in style for _, style in row)]
        return plain_text(rows)

    @property
    def toasts(self):
        return [str(toast.render()) for toast in self.app.screen.query("Toast")]

    def action_of(self, key):
        bound = self.app.screen.active_bindings.get(key_event(key).key)
        return bound and bound.binding.action

    async def press(self, *keys):
        """The keys arrive together, as they do over a slow link."""
        for key in keys:
            self.app.post_message(key_event(key))
        handled = asyncio.Event()
        self.app.call_later(handled.set)
        await asyncio.wait_for(handled.wait(), TIMEOUT_SECONDS)
        self._forget_screen()
        self._assert_no_fault_in(plain_text(self._rows()))

    async def sees(self, *wanted):
        """Waits until each text is on the screen, and each function returns something true."""
        has_seen = await self.waits_for(
            lambda: all(one() if callable(one) else one in self.screen for one in wanted)
        )
        assert has_seen, f"never saw {wanted}:\n{self.screen}"

    async def waits_for(self, condition):
        """Returns False if the condition never becomes true."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (holds := condition()) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
        self._assert_no_fault_in(self.screen)
        return bool(holds)

    def resize(self, width, height):
        return self.pilot.resize_terminal(width, height)

    def pretend(self, **facts):
        """Gives every run facts that a test cannot bring about, such as a GPU."""
        real = self.app.monitor.snapshots
        self.app.monitor.snapshots = lambda: [replace(run, **facts) for run in real()]
        self.app.request_update()

    def _rows(self):
        widgets = self.app.view.query(RowsWidget)
        return [row for widget in widgets for row in getattr(widget, "rows", ())]

    def _assert_no_fault_in(self, text):
        shown = self.app.state.status_message + text
        assert self.expects_faults or not any(fault in shown for fault in FAULTS), shown


@contextmanager
def one_garbage_collection():
    """Collects only at the end, and only what was made within.

    An app makes so many objects that the usual collections take a fifth of a test's time.
    """
    gc.freeze()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        gc.enable()
        gc.unfreeze()


@asynccontextmanager
async def watch(*sources, size=(80, 24), now=None, **options):
    """Opens the screen on these sources, and yields a `User`.

    The screen's clock stands still at `now`, or at the start, so that no run stalls in a slow test.
    """
    now = time.time() if now is None else now
    watchlist = Watchlist([str(source) for source in sources])
    with one_garbage_collection(), Monitor(watchlist, ReadOptions()) as monitor:
        eventually(lambda: monitor.caught_up)
        app = MonitorApp(monitor, clock=lambda: now, **options)
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.sees(lambda: app.state.can_plot, "quit")
            yield user
