"""What all screens and widgets share: the runs, the current one, and how charts are viewed."""

from __future__ import annotations

import string
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, cast
from weakref import WeakKeyDictionary

from textual.dom import DOMNode

from trainwatch.core.analysis.comparison import STEP_AXIS, AxisMap
from trainwatch.core.analysis.ranks import RankRow, rank_rows
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.chart import Chart
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.runs.place import Place
from trainwatch.tui.charts.throttle import RedrawThrottle
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.choices import Choices
from trainwatch.tui.drawing.frame_cache import FrameCache
from trainwatch.tui.drawing.labels import state_word
from trainwatch.tui.drawing.palette import DARK, Palette, run_style

#: More curves than this cannot be told apart.
MAX_COMPARED = 12
#: How long `state_word_of` reuses the state of a run whose snapshot has not changed.
_STATE_WORD_SECONDS = 5
_SWEEP_SAMPLE_SIZE = 32

#: What a key, a menu entry or the answer to a prompt does.
Action = Callable[[], Awaitable[None] | None]
#: Returns the panels of a figure. It is called outside the event loop.
FigureMaker = Callable[[], Sequence[Chart]]


class Cursor(NamedTuple):
    """A step of one run. On the other runs, the cursor is at the same position on the x axis."""

    run_key: str
    step: float


class SweepQuery(NamedTuple):
    """How the user wants runs to be ranked."""

    #: The metric to rank by. None uses the runs' own objective.
    metric: str | None = None
    #: The settings to group by. If empty, runs that differ only in their seed are a group.
    group_by: tuple[str, ...] = ()
    #: The conditions of the filter, as the user typed them.
    where: str = ""
    sort: str = "rank"
    is_reversed: bool = False

    def has_same_choices(self, other: SweepQuery) -> bool:
        """Compares all but the metric, which `Ranker` fills in from the monitor's objective."""
        return self._replace(metric=other.metric) == other


@dataclass
class ViewState:
    """It is read and changed on the event loop, and widgets draw from it."""

    choices: Choices
    palette: Palette = DARK
    runs: Sequence[Snapshot] = ()
    now: float = 0
    #: Whether everything that existed at the start has been read.
    caught_up: bool = False
    #: The run that the user has chosen. Until there is one, the run of `default_key` is used.
    current_key: str | None = None
    default_key: str | None = None
    selected: set[str] = field(default_factory=set)
    baseline_key: str | None = None
    viewport: ChartViewport = field(default_factory=ChartViewport)
    #: The series on the full-screen chart and in the comparison. Empty means the default.
    browsed: tuple[str, ...] = ()
    cursor: Cursor | None = None
    sweep: SweepQuery = field(default_factory=SweepQuery)
    #: The setting that the score is charted against.
    setting: str = ""
    #: The line at which the log view opens next. None leaves that view where it was.
    log_target: Place | None = None
    #: Whether plotext has been imported. The first frame is drawn without waiting for it.
    can_plot: bool = False
    #: The answer to the last key, which is shown over the footer.
    status_message: str = ""
    #: The groups of keys that the help shows first.
    help_first: tuple[str, ...] = ()
    cache: FrameCache = field(default_factory=FrameCache)
    _throttle: RedrawThrottle = field(default_factory=RedrawThrottle)
    #: The order in which the runs were first seen, which decides their colours and letters.
    _run_numbers: dict[str, int] = field(default_factory=dict)
    _by_key: dict[str | None, Snapshot] = field(default_factory=dict)
    _is_sweep_cache: tuple[object, bool] = (None, False)
    _state_words: WeakKeyDictionary[Snapshot, tuple[float, str]] = field(
        default_factory=WeakKeyDictionary
    )

    def set_runs(self, runs: Sequence[Snapshot]) -> None:
        self.runs, self._by_key = runs, {run.key: run for run in runs}
        for run in runs:
            self._run_numbers.setdefault(run.key, len(self._run_numbers))

    def find(self, key: str | None) -> Snapshot | None:
        return self._by_key.get(key)

    @property
    def run(self) -> Snapshot:
        """The current run. There is one whenever a view is drawn."""
        return self.find(self.current_key) or self.find(self.default_key) or self.runs[0]

    @property
    def chosen(self) -> list[Snapshot]:
        """The selected runs, or all of them if none is."""
        return [run for run in self.runs if run.key in self.selected] or list(self.runs)

    @property
    def compared(self) -> list[Snapshot]:
        """The runs in the comparison: a page of the chosen ones, and the baseline."""
        runs, baseline = self.page_of_chosen(MAX_COMPARED), self.find(self.baseline_key)
        return runs if baseline is None or baseline in runs else [baseline, *runs]

    def page_of_chosen(self, size: int) -> list[Snapshot]:
        """Splits the chosen runs into pages of this size, and returns the current run's page."""
        chosen, current = self.chosen, self.run
        index = chosen.index(current) if current in chosen else 0
        return chosen[index // size * size :][:size]

    def is_a_sweep(self, runs: Sequence[Snapshot]) -> bool:
        """Tests the first runs for being a sweep. The test is repeated only if its
        inputs change.
        """
        sample = runs[:_SWEEP_SAMPLE_SIZE]
        evidence = tuple(
            (run.key, run.scores is None, record.has_metrics, record.launches, len(record.settings))
            for run in sample
            for record in [run.record]
        )
        if len(runs) > 1 and evidence != self._is_sweep_cache[0]:
            from trainwatch.core.analysis.sweeps.recognition import is_a_sweep

            self._is_sweep_cache = (evidence, is_a_sweep(sample))
        return len(runs) > 1 and self._is_sweep_cache[1]

    def state_word_of(self, run: Snapshot) -> str:
        """Returns `state_word`, cached for a few seconds, for views that need it of every run."""
        known = self._state_words.get(run)
        if known is None or not 0 <= self.now - known[0] < _STATE_WORD_SECONDS:
            known = self._state_words[run] = (self.now, state_word(run, self.now))
        return known[1]

    def ranks(self) -> list[RankRow]:
        return self.cache(rank_rows, self.run, float(int(self.now)))

    def axis_of(self, run: Snapshot) -> AxisMap | None:
        return self.cache(self.viewport.axis_of, run)

    def fit_axis_to(self, runs: Sequence[Snapshot]) -> None:
        """Sets the x axis to the chosen one if any of these runs has it, and
        otherwise to the step.
        """
        wanted = self.choices.axis(self.run)
        if wanted != STEP_AXIS:
            viewport = replace(self.viewport, axis=wanted)
            if all(self.cache(viewport.axis_of, run) is None for run in runs):
                wanted = STEP_AXIS
        if wanted != self.viewport.axis:
            self.viewport = replace(self.viewport, axis=wanted, window=None)

    def snapshot_to_chart(self, run: Snapshot) -> Snapshot:
        """Returns the snapshot to draw a run's charts from.

        For the current run this may be an older one that looks the same. With a zoom or a cursor,
        single points can be seen, so it is always the newest.
        """
        is_inspecting = self.viewport.window is not None or self.cursor is not None
        return (
            run
            if is_inspecting or run is not self.run
            else self._throttle.snapshot_to_draw(run, self.now)
        )

    def style_of(self, run: Snapshot) -> str:
        """Returns the run's colour, which stays the same for as long as the program runs."""
        return run_style(self._run_numbers.get(run.key, 0))

    def styles_for(self, run: Snapshot, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
        """Pairs each series with a style: the run's colour first, and then the following ones."""
        first = self._run_numbers.get(run.key, 0)
        return tuple((name, run_style(number)) for number, name in enumerate(names, first))

    def letter_of(self, run: Snapshot) -> str:
        return string.ascii_uppercase[
            self._run_numbers.get(run.key, 0) % len(string.ascii_uppercase)
        ]

    def turn_to(self, among: Sequence[Snapshot], distance: int) -> None:
        """Makes the run at this distance in the list the current one, wrapping
        around at the ends.
        """
        index = among.index(self.run) + distance if self.run in among else 0
        self.current_key = among[index % len(among)].key

    def toggle_baseline(self) -> None:
        self.baseline_key = None if self.baseline_key == self.run.key else self.run.key

    def cursor_position(self) -> float | None:
        """Returns the cursor's value on the x axis, such as a number of tokens."""
        owner = self.find(self.cursor.run_key) if self.cursor else None
        axis = self.axis_of(owner) if owner else None
        return axis.position_of(self.cursor.step) if self.cursor and axis is not None else None

    def cursor_step(self, run: Snapshot) -> float | None:
        """Returns the step of this run at which the cursor stands."""
        if self.cursor is None or self.cursor.run_key == run.key:
            return self.cursor.step if self.cursor else None
        position, axis = self.cursor_position(), self.axis_of(run)
        return None if position is None or axis is None else axis.step_at(position)


class Host(Protocol):
    """What screens and widgets may ask of the application."""

    state: ViewState
    monitor: Monitor
    #: The screen of the current view, which a prompt may cover.
    view: Any
    #: A word that the footer always shows, such as `simulated` in the demo.
    notice: str

    async def open_view(self, name: str) -> None: ...

    async def go_back(self) -> None: ...

    async def ask(
        self,
        label: str,
        on_text: Callable[[str], None],
        *,
        initial: str = "",
        placeholder: str = "",
        live: bool = False,
    ) -> None:
        """Opens a prompt, and passes its text to `on_text`.

        With `live`, `on_text` is also called after every key, and with "" if the user cancels.
        """

    async def run_guarded(self, action: Action) -> None:
        """Runs the action, shows an exception as a message, and updates the screen."""

    def update_view(self) -> None: ...

    def request_update(self) -> None:
        """Takes new snapshots when the next frame is due. It is safe from any thread."""

    def request_redraw(self) -> None:
        """Redraws at once, for a result that the user is waiting for. It is safe
        from any thread.
        """

    def show_status(self, message: str) -> None:
        """Shows a message over the footer until the next key."""

    def copy(self, text: str) -> None: ...


def host_of(node: DOMNode) -> Host:
    return cast(Host, node.app)
