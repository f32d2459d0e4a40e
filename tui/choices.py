"""The series and the x axis that the user has chosen, on the screen or in `trainwatch.toml`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from trainwatch.core.analysis.comparison import AXES, STEP_AXIS
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.config.options import ReadOptions

#: The settings of `trainwatch.toml` whose value is a list of series.
ListSetting = Literal["chart", "pinned", "compare"]


class Choices:
    """A choice made on the screen overrides the file, for every run that has the series."""

    def __init__(self, options_of: Callable[[str], ReadOptions]) -> None:
        #: The choices made on the screen, by the names of their settings.
        self.lists: dict[ListSetting, tuple[str, ...]] = {}
        self.x: str | None = None
        self._options_of = options_of

    def series(self, setting: ListSetting, run: Snapshot) -> tuple[str, ...]:
        """Returns those of the chosen series that the run has."""
        if setting in self.lists:
            return tuple(name for name in self.lists[setting] if name in run.series)
        return _series_names(run, getattr(self._options_of(run.key), setting))

    def main_chart(self, run: Snapshot) -> tuple[str, ...]:
        """Returns the series of the run's main chart. It is empty only if the run has none."""
        if chosen := self.series("chart", run):
            return chosen
        headline = run.series.headline()
        return (headline.name,) if headline else ()

    def axis(self, run: Snapshot) -> str:
        if self.x:
            return self.x
        saved = self._options_of(run.key).x or STEP_AXIS
        return saved if saved in AXES else next(iter(_series_names(run, [saved])), STEP_AXIS)


def _series_names(run: Snapshot, labels: Iterable[str]) -> tuple[str, ...]:
    """Turns labels into series names. A settings file may use the log's own labels."""
    found = (find_metric(run.series, label) for label in labels)
    return tuple(dict.fromkeys(series.name for series in found if series))
