"""What all views have in common: tabs, a footer, and the keys that work everywhere."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from trainwatch.core.analysis.advice import advise
from trainwatch.core.analysis.objective.choice import score_names
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.place import Place
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.keys import bindings, tab_bindings
from trainwatch.tui.navigation import available_tabs
from trainwatch.tui.state import Cursor, FigureMaker, Host, ViewState, host_of
from trainwatch.tui.widgets.base import update_views
from trainwatch.tui.widgets.chrome import KeyFooter, StatusMessage, ViewTabs

if TYPE_CHECKING:
    from trainwatch.tui.customising import Customiser

_HEIGHT_FOR_TABS = 20


class ViewScreen(Screen[None], inherit_bindings=False):
    """To add a view, subclass this with a `body`, list it in `_VIEWS`, and add it to
    `keys.TABS`.
    """

    BINDINGS = [*bindings("Everywhere"), *tab_bindings()]  # noqa: RUF012 - as Textual declares it
    BLANK = True
    #: The tab that is active while this screen is shown.
    TAB: ClassVar[str | None] = None
    #: The groups of `keys.GROUPS` that this screen, or its focused widget, binds.
    KEY_GROUPS: ClassVar[tuple[str, ...]] = ()

    _has_widgets = False
    _styled_for = ""

    @property
    def host(self) -> Host:
        return host_of(self)

    @property
    def state(self) -> ViewState:
        return host_of(self).state

    def compose(self) -> ComposeResult:
        self._tab_bar = ViewTabs(self.TAB, available_tabs(self.state), self.app.size.width)
        self._status_message = StatusMessage()
        yield self._tab_bar
        yield from self.body()
        yield KeyFooter(self.KEY_GROUPS)
        yield self._status_message

    def body(self) -> ComposeResult:
        """Yields the widgets between the tabs and the footer."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self._has_widgets, self._styled_for = True, self.app.theme
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._after_layout())
        self.update_view()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Stops Textual from restyling every widget, unless the theme has changed.

        Restyling doubles the CPU time of a switch between two views.
        """
        event.refresh_styles, self._styled_for = self.app.theme != self._styled_for, self.app.theme

    def plan_layout(self) -> None:
        """Decides which widgets are displayed, and what they show. There is at least one run."""

    def enter_view(self) -> None:
        """Is called when this screen has become the current view."""

    def leave_view(self) -> None:
        """Is called when another view takes over. It must drop any snapshots that it holds."""

    def clear(self) -> bool:
        """Removes a cursor or a filter. Returns False if there was none, so that
        escape goes back.
        """
        return False

    def runs(self) -> Sequence[Snapshot]:
        """Returns the runs whose charts this screen shows."""
        return [self.state.run]

    def runs_in_view(self) -> Iterable[Snapshot]:
        """Returns the runs whose live numbers are shown. The monitor may read others less often."""
        return self.runs()

    def chart_metrics(self) -> tuple[str, ...]:
        """Returns the names of the series on the main chart."""
        return self.state.choices.main_chart(self.state.run)

    def set_chart_metrics(self, names: tuple[str, ...]) -> None:
        self.state.choices.lists["chart"] = names

    def figure(self) -> FigureMaker | None:
        """Returns a function that makes this screen's chart as a figure, or None if it has none."""
        return None

    def text_to_copy(self) -> str | None:
        run = self.state.run
        checkpoint = advise(run).checkpoint
        return checkpoint.path if checkpoint else run.reading.address

    def update_view(self) -> None:
        if not self._has_widgets:
            return
        width, height = self.app.size
        self._tab_bar.display = height >= _HEIGHT_FOR_TABS
        try:
            self._tab_bar.set_available(available_tabs(self.state), width)
            if self.state.runs:
                self.state.fit_axis_to(self.runs())
                self.plan_layout()
            if self.state.runs or self.TAB is None:
                update_views(self)
            if self.state.runs:
                self.host.monitor.set_runs_on_screen(run.key for run in self.runs_in_view())
        except Exception as error:  # noqa: BLE001 - a fault in one view must not end the monitor
            self.host.show_status(
                f"This view failed on this run: {error!r}. The others still work."
            )

    def update_status(self) -> None:
        if self._has_widgets:
            self._status_message.update_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Disables the screen's own keys, except for escape, until there is a run."""
        return bool(self.state.runs) or action == "back"

    async def show_in_log(self, place: Place | None) -> None:
        if place is None:
            self.host.show_status("No line of the log tells of this.")
        else:
            self.state.log_target = place
            await self.host.open_view("log")

    async def show_on_chart(self, step: float) -> None:
        self.state.cursor = Cursor(self.state.run.key, step)
        await self.host.open_view("run")

    async def action_back(self) -> None:
        if self.get_selected_text():
            self.clear_selection()
        elif not self.clear():
            await self.host.go_back()

    def action_turn_run(self, distance: int) -> None:
        self.state.turn_to(self.state.runs, distance)

    def action_copy(self) -> None:
        if text := self.get_selected_text() or self.text_to_copy():
            self.host.copy(text)

    def action_rank(self) -> None:
        scores = self.state.run.scores
        names = score_names(self.state.run.series) if scores else []
        if scores is None or not names:
            self.host.show_status("This run has no validation to rank checkpoints by.")
            return
        index = names.index(scores.name) + 1 if scores.name in names else 0
        metric = names[index % len(names)]
        self.host.monitor.choices.rank_by(metric)
        self.host.show_status(f"checkpoints are ranked by {metric}")

    async def action_customise(self) -> None:
        await self.customiser().open_menu()

    async def action_choose_objective(self) -> None:
        await self.customiser().choose_objective()

    def action_save_choices(self) -> None:
        self.customiser().save()

    async def action_figure(self) -> None:
        from trainwatch.tui.figure_saving import ask_and_save

        if figure := self.figure():
            await ask_and_save(self.app, self.host, figure)
        else:
            self.host.show_status(
                "There is no chart here to save. P saves the screen as a picture."
            )

    def figure_of(self, *panels: tuple[Sequence[Snapshot], Sequence[str]]) -> FigureMaker | None:
        """Returns a figure with a panel for each pair of runs and series, with the current zoom."""
        from trainwatch.tui.figure_saving import figure_of_runs

        viewport = self.viewport_in_view()
        panels = tuple(panel for panel in panels if all(panel))
        return (lambda: [figure_of_runs(*panel, viewport) for panel in panels]) if panels else None

    def viewport_in_view(self) -> ChartViewport:
        return self.state.viewport

    def customiser(self) -> Customiser:
        from trainwatch.tui.customising import Customiser

        return Customiser(self)

    def _after_layout(self) -> None:
        """Updates the view again, because `plan_layout` depends on the sizes of the widgets."""
        if self is self.host.view:
            self.update_view()
