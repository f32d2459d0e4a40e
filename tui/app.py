"""The Textual application: it takes snapshots from the monitor, and switches between screens."""

from __future__ import annotations

import asyncio
import inspect
import os
import signal
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from textual import events
from textual.actions import SkipAction
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.markup import escape
from textual.notifications import SeverityLevel
from textual.screen import Screen

from trainwatch.core.alerts.alerter import Alerter
from trainwatch.core.analysis.trouble import in_trouble
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.live.monitor import Monitor
from trainwatch.parsers.lines.text import printable
from trainwatch.tui import screens
from trainwatch.tui.alerts import AlertThread, NewAlerts
from trainwatch.tui.charts.raster import import_plotext
from trainwatch.tui.choices import Choices
from trainwatch.tui.drawing.ascii import AsciiFilter
from trainwatch.tui.drawing.palette import DARK, PALETTES, TERMINAL, Palette
from trainwatch.tui.key_priority import KeyPriority
from trainwatch.tui.keys import TABS, key_label, keys_in
from trainwatch.tui.navigation import ViewHistory, available_tabs
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.screens.notice import is_too_small
from trainwatch.tui.state import Action, ViewState

#: New data is drawn at most this often. Keys are always answered at once.
_SHORTEST_FRAME_SECONDS = 0.03
#: Each run adds this much to the time between frames, up to the limit. With many runs some log
#: is always growing, and nobody reads them all line by line.
_FRAME_SECONDS_PER_RUN, _LONGEST_FRAME_SECONDS = 0.01, 2.0
#: After a frame, the app pauses so that drawing takes at most this share of one core. The pause
#: has a limit.
_DRAWING_CPU_SHARE, _LONGEST_PAUSE_SECONDS = 0.08, 0.5
_MAX_TOASTS_AT_ONCE = 3
_TOAST_SECONDS = 12
#: The clocks on the screen advance once a second. When every log has been silent for
#: `_QUIET_SECONDS`, they advance only that often.
_TICK_SECONDS, _QUIET_SECONDS = 1, 5
#: A tick also counts if it comes this much before a redraw is due.
_TICK_TOLERANCE_SECONDS = 0.1


class MonitorApp(App[None], inherit_bindings=False):
    """Owns the shared state and the screens, and implements `Host` for them."""

    CSS_PATH = "styles.tcss"
    # All other keys are bound by the screens, so that an open prompt receives them as text.
    BINDINGS = [  # noqa: RUF012 - Textual's own declaration says that it is a class variable
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
    ]

    def __init__(
        self,
        monitor: Monitor,
        *,
        palette: Palette = DARK,
        ascii_only: bool = False,
        alerter: Alerter | None = None,
        notice: str = "",
        clock: Callable[[], float] = time.time,
        set_window_title: Callable[[str], None] = lambda title: None,
    ) -> None:
        # Textual decides how to honour NO_COLOR when the app is created.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.monitor = monitor
        self.notice = notice
        self.state = ViewState(Choices(monitor.choices.options_of), palette)
        self.view: ViewScreen | None = None
        self._view_history = ViewHistory(self.state)
        self._key_priority = KeyPriority(monitor)
        self._clock = clock
        self._ascii_filters = [AsciiFilter()] if ascii_only else []
        self._alert_thread = AlertThread(monitor, alerter or Alerter(), clock, self.post_message)
        self._alerted: set[str] = set()
        self._reported_gaps: set[str] = set()
        self._window_title, self._set_window_title = "", set_window_title
        self._update_requested = self._redraw_requested = False
        self._next_frame_at = self._drawn_at = 0.0
        self._event_loop: asyncio.AbstractEventLoop | None = None
        self.animation_level = "none"
        for known in PALETTES:
            self.register_theme(known.theme)
        self.theme = palette.theme.name

    async def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        self.monitor.on_change = self.request_update
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        # The first check records the problems that the runs already have. Only later ones alert.
        self._alert_thread.check()
        self._alert_thread.start()
        await self._take_snapshots()
        self.set_interval(_TICK_SECONDS, self._tick)
        self.call_after_refresh(self._start_plotting)

    def on_unmount(self) -> None:
        self._alert_thread.stop()
        self._key_priority.release()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            self._key_priority.note_key()
            self._view_history.fix_home()
            if self.state.status_message:
                self.show_status("")
        await super().on_event(event)

    def on_resize(self) -> None:
        self.request_update()

    async def run_action(
        self,
        action: Any,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Runs the action of a key through `run_guarded`, which catches errors and redraws."""
        handled = True

        async def run() -> None:
            nonlocal handled
            handled = await App.run_action(self, action, default_namespace, namespaces)

        await self.run_guarded(run)
        return handled

    @contextmanager
    def batch_update(self) -> Generator[None, None, None]:
        """Makes the current screen paint what has changed during the batch.

        Textual leaves that to the screen's next message. If the batch was for another screen,
        such as one that was opened and left by keys that came together, none may follow.
        """
        with super().batch_update():
            yield
        for screen in self.screen_stack:
            screen.check_idle()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii_filters]

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """Fills the command palette with the views, and the keys of the current one."""

        def command(title: str, keys: Iterable[str], key: str) -> SystemCommand:
            labels = escape(" ".join(map(key_label, keys)))
            return SystemCommand(title, f"Key: {labels}", partial(self.simulate_key, key))

        for name in available_tabs(self.state):
            yield command(f"View: {name}", TABS[name], TABS[name])
        bound = {entry.binding.tooltip: key for key, entry in screen.active_bindings.items()}
        for key in keys_in(*self.view.KEY_GROUPS if self.view else (), "Everywhere"):
            if key.help in bound and key.action != "app.command_palette":
                yield command(key.help, key.keys, bound[key.help])

    def stop_soon(self, status: int) -> None:
        """Makes the app exit with this status. It is safe to call from a signal handler."""
        if self._event_loop:
            self._event_loop.call_soon_threadsafe(partial(self.exit, return_code=status))

    # The `Host` protocol, which screens and widgets call

    async def open_view(self, name: str) -> None:
        self._view_history.open(name)
        await self._show_current_view()

    async def go_back(self) -> None:
        self._view_history.back()
        await self._show_current_view()

    async def ask(
        self,
        label: str,
        on_text: Callable[[str], None],
        *,
        initial: str = "",
        placeholder: str = "",
        live: bool = False,
    ) -> None:
        from trainwatch.tui.screens.prompts import Prompt

        prompt = Prompt(label, on_text, initial, live=live)
        prompt.input.placeholder = placeholder
        await self.push_screen(prompt)

    async def run_guarded(self, action: Action) -> None:
        try:
            if inspect.isawaitable(result := action()):
                await result
        except SkipAction:
            raise
        except TrainwatchError as error:
            self.show_status(str(error))
        except Exception as error:  # noqa: BLE001 - a fault in one key must not end the monitor
            self.show_status(f"That failed: {error!r}")
        self.update_view()

    def update_view(self) -> None:
        self.state.now, self._drawn_at = self._clock(), time.monotonic()
        self._redraw_requested = False
        self.state.cache.next_frame()
        if self.view:
            with self._key_priority.loading_paused():
                self.view.update_view()

    def request_update(self) -> None:
        # Requests are merged, so that none pile up while the terminal is not reading its output.
        if (loop := self._event_loop) and not self._update_requested:
            self._update_requested = True
            with suppress(RuntimeError):  # the loop has just closed
                wait = max(0, self._next_frame_at - time.monotonic())
                loop.call_soon_threadsafe(
                    loop.call_later, wait, self.call_next, self._take_snapshots
                )

    def request_redraw(self) -> None:
        if (loop := self._event_loop) and not self._redraw_requested:
            self._redraw_requested = True
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(self.call_next, self.update_view)

    def show_status(self, message: str) -> None:
        self.state.status_message = message
        if self.view:
            self.view.update_status()

    def copy(self, text: str) -> None:
        """Copies text with OSC 52, and also shows it, because many terminals ignore OSC 52."""
        self.copy_to_clipboard("\n".join(map(printable, text.split("\n"))))
        self.show_status(f"copied: {' '.join(text.splitlines())}")

    # Keys that mean the same in every view

    async def action_open_view(self, name: str) -> None:
        if name in available_tabs(self.state):
            await self.open_view(name)
        elif name == "ranks":
            self.show_status("This run's files do not tell of several ranks.")

    async def action_turn_view(self, distance: int) -> None:
        self._view_history.switch_tab(self.view.TAB if self.view else None, distance)
        await self._show_current_view()

    async def action_help(self) -> None:
        if self._view_history.current == "help":
            await self.go_back()
        else:
            self.state.help_first = self.view.KEY_GROUPS if self.view else ()
            await self.open_view("help")

    def action_next_theme(self) -> None:
        palette = PALETTES[(PALETTES.index(self.state.palette) + 1) % len(PALETTES)]
        self.state.palette = TERMINAL if self.no_color else palette
        self.theme = self.state.palette.theme.name
        self.show_status(f"theme: {self.state.palette.name}")

    def action_suspend_process(self) -> None:
        """Stops the whole process group, as Ctrl+Z does in a terminal's usual mode.

        A shell takes over only when every process of the pipeline has stopped.
        """
        if self.is_headless or os.getpgrp() == os.getsid(0):
            self.show_status("No shell is there to go to. Press q to quit.")
        else:
            os.killpg(os.getpgrp(), signal.SIGTSTP)

    async def action_picture(self) -> None:
        from trainwatch.tui.drawing.picture import screen_lines, to_svg

        picture = to_svg(screen_lines(self), self.state.palette)
        path = Path(time.strftime("trainwatch-%Y%m%d-%H%M%S.svg"))

        async def save() -> None:
            try:
                await asyncio.to_thread(path.write_text, picture, encoding="utf-8")
                self.show_status(f"saved {path}")
            except OSError as error:
                self.show_status(f"Cannot save {path} in the current folder: {error.strerror}.")

        self.run_worker(save())

    # Updates from the monitor and the alert thread

    def on_new_alerts(self, new: NewAlerts) -> None:
        for alert in new.alerts[:_MAX_TOASTS_AT_ONCE]:
            text = f"{printable(alert.run.name)}: {alert.kind}\n{printable(alert.text)}"
            self._toast(text, "error" if alert.is_trouble else "information")
        for problem in new.problems[:_MAX_TOASTS_AT_ONCE]:
            self._toast(printable(problem), "warning")
        if more := sum(len(items[_MAX_TOASTS_AT_ONCE:]) for items in (new.alerts, new.problems)):
            self._toast(f"And {more:,} more such messages.", "warning")
        if troubled := {alert.run.key for alert in new.alerts if alert.is_trouble}:
            self._alerted |= troubled
            self.bell()
        self.request_update()

    def _start_plotting(self) -> None:
        import_plotext()
        self.state.can_plot = True
        self.update_view()

    def _tick(self) -> None:
        quiet = all((run.silence(self.state.now) or 0) > _QUIET_SECONDS for run in self.state.runs)
        interval = _QUIET_SECONDS if quiet else _TICK_SECONDS
        if time.monotonic() - self._drawn_at > interval - _TICK_TOLERANCE_SECONDS:
            self.request_update()

    async def _take_snapshots(self) -> None:
        """Draws the monitor's latest snapshots, and decides when the next frame may be drawn."""
        started, self._update_requested = time.thread_time(), False
        state = self.state
        if not state.caught_up and (wait := self._key_priority.seconds_until_next_update()):
            self._next_frame_at = time.monotonic() + wait
            self.request_update()
            return
        state.caught_up, state.now = self.monitor.caught_up, self._clock()
        state.set_runs(self.monitor.snapshots())
        await self._show_current_view()
        self.update_view()
        self._report_new_gaps()
        self._update_window_title()
        pause = min(_LONGEST_PAUSE_SECONDS, (time.thread_time() - started) / _DRAWING_CPU_SHARE)
        least = _SHORTEST_FRAME_SECONDS + _FRAME_SECONDS_PER_RUN * len(state.runs)
        # Frames come more often during the first read, because the user is waiting for the runs.
        longest = _LONGEST_FRAME_SECONDS if state.caught_up else _LONGEST_PAUSE_SECONDS
        self._next_frame_at = time.monotonic() + min(max(least, pause), longest)

    async def _show_current_view(self) -> None:
        name = self._view_history.current
        if is_too_small(self.size) or not (self.state.runs or name == "help"):
            name = "notice"
        if self.view and (self.view.name == name or self.screen is not self.view):
            return  # the view is already shown, or a prompt or the command palette covers it
        if not self.is_screen_installed(name):
            self.install_screen(screens.make_screen(name), name)
        earlier, self.view = self.view, self.get_screen(name, ViewScreen)
        if earlier:
            earlier.leave_view()
        await (self.switch_screen(name) if earlier else self.push_screen(name))
        self.view.enter_view()

    def _toast(self, text: str, severity: SeverityLevel) -> None:
        self.notify(text, severity=severity, timeout=_TOAST_SECONDS, markup=False)

    def _report_new_gaps(self) -> None:
        new = [gap.message for gap in self.monitor.gaps if gap.message not in self._reported_gaps]
        self._reported_gaps.update(new)
        if new:
            more = f" And {len(new) - 1:,} more such places." if len(new) > 1 else ""
            self._toast(printable(new[0]) + more, "warning")

    def _update_window_title(self) -> None:
        """Puts `(!)` and a run's name in the title while an alerted run is still in trouble."""
        alerted = (run for run in self.state.runs if run.key in self._alerted)
        troubled = next((run for run in alerted if in_trouble(run, self.state.now)), None)
        title = f"(!) {printable(troubled.name)} - trainwatch" if troubled else "trainwatch"
        if title != self._window_title:
            self._window_title = title
            self._set_window_title(title)
