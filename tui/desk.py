"""Everything that views share: the runs, which one is in hand, and how charts are looked at."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from trainwatch.core.analysis.comparison import STEP_AXIS
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.place import Place
from trainwatch.tui.charts.lens import Lens
from trainwatch.tui.charts.throttle import RedrawThrottle
from trainwatch.tui.drawing.frame_cache import FrameCache
from trainwatch.tui.drawing.palette import run_ink

#: More curves than this cannot be told apart.
MAX_COMPARED = 12


class Host(Protocol):
    """What a view may ask of the application."""

    def open_view(self, name: str) -> None: ...

    def ask(
        self, prompt: str, initial: str, on_text: Callable[[str], None], *, live: bool = False
    ) -> None:
        """With `live`, `on_text` follows every key, and gets "" if the prompt is cancelled."""

    def tell(self, message: str) -> None:
        """Show a remark until the next key."""

    def copy(self, text: str) -> None: ...

    def request_draw(self) -> None:
        """Safe from any thread."""


class Cursor(NamedTuple):
    """A step of one run. On other runs it stands at the same place on the x axis."""

    run_key: str
    step: float


@dataclass
class Desk:
    runs: Sequence[Snapshot] = ()
    now: float = 0
    #: Everything that was there at the start has been read.
    caught_up: bool = False
    current_key: str | None = None
    selected: set[str] = field(default_factory=set)
    baseline_key: str | None = None
    lens: Lens = field(default_factory=Lens)
    #: The series on the full-screen and overlaid charts; None for the loss.
    metric: str | None = None
    cursor: Cursor | None = None
    #: Where the log view is to open next; None to leave it where it is.
    log_target: Place | None = None
    cache: FrameCache = field(default_factory=FrameCache)
    _throttle: RedrawThrottle = field(default_factory=RedrawThrottle)
    _numbers: dict[str, int] = field(default_factory=dict)

    def take(self, runs: Sequence[Snapshot]) -> None:
        self.runs = runs
        for run in runs:
            self._numbers.setdefault(run.key, len(self._numbers))

    def find(self, key: str | None) -> Snapshot | None:
        return next((run for run in self.runs if run.key == key), None)

    @property
    def run(self) -> Snapshot:
        """The run in hand. There is one whenever a view is drawn."""
        return self.find(self.current_key) or self.runs[0]

    @property
    def chosen(self) -> list[Snapshot]:
        """The selected runs, or all of them if none is."""
        return [run for run in self.runs if run.key in self.selected] or list(self.runs)

    def page_of_chosen(self, size: int) -> list[Snapshot]:
        """As many chosen runs as there is room for, the one in hand among them."""
        chosen = self.chosen
        index = next((i for i, run in enumerate(chosen) if run.key == self.run.key), 0)
        return chosen[index // size * size :][:size]

    def fit_axis_to_run(self) -> None:
        """An axis that was chosen for other runs must not leave this one without charts."""
        if self.run.series and self.cache(self.lens.axis_of, self.run) is None:
            self.lens = replace(self.lens, axis=STEP_AXIS, window=None)

    def charted(self, run: Snapshot) -> Snapshot:
        """The snapshot to draw a run's charts from."""
        closely = self.lens.window is not None or self.cursor is not None
        return run if closely or run is not self.run else self._throttle.of(run, self.now)

    def ink(self, run: Snapshot) -> str:
        """A run keeps its colour and letter for as long as the monitor is open."""
        return run_ink(self._numbers.get(run.key, 0))

    def letter(self, run: Snapshot) -> str:
        return string.ascii_uppercase[self._numbers.get(run.key, 0) % 26]

    def turn_to(self, among: Sequence[Snapshot], distance: int) -> None:
        index = next((i for i, run in enumerate(among) if run.key == self.run.key), None)
        self.current_key = among[0 if index is None else (index + distance) % len(among)].key

    def pin(self) -> None:
        """Make the run in hand the baseline, or no longer."""
        self.baseline_key = None if self.baseline_key == self.run.key else self.run.key

    def cursor_position(self) -> float | None:
        """The cursor's place on the x axis."""
        owner = self.find(self.cursor.run_key) if self.cursor else None
        axis = self.cache(self.lens.axis_of, owner) if owner else None
        return axis.position_of(self.cursor.step) if self.cursor and axis is not None else None

    def cursor_step(self, run: Snapshot) -> float | None:
        if self.cursor and self.cursor.run_key == run.key:
            return self.cursor.step
        position, axis = self.cursor_position(), self.cache(self.lens.axis_of, run)
        return None if position is None or axis is None else axis.step_at(position)
