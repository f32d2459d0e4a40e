"""Converts the steps of one record to those of another, such as epochs to steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from trainwatch.core.runs.launch import End
from trainwatch.core.runs.record import Record, SaveRecord
from trainwatch.core.runs.series import Series, last_of_each_step
from trainwatch.parsers.columns import Floats
from trainwatch.parsers.notes import AxisName


@dataclass(frozen=True)
class StepMap:
    """A piecewise linear map from `sources` to `targets`, which continues past both ends."""

    sources: tuple[float, ...]
    targets: tuple[float, ...]

    @classmethod
    def shifted(cls, shift: float) -> StepMap:
        return cls((0, 1), (shift, shift + 1))

    @classmethod
    def through(cls, sources: Floats, targets: Floats) -> StepMap:
        """Takes two rising arrays. A pair on the line between its neighbours is dropped."""
        slopes = np.diff(targets) / np.diff(sources)
        bends = np.concatenate(([True], ~np.isclose(slopes[1:], slopes[:-1]), [True]))
        # One straight line is given by its first two pairs, so the map stays equal as a run grows.
        if bends.sum() == 2:
            bends = np.arange(len(sources)) < 2
        return cls(tuple(sources[bends].tolist()), tuple(targets[bends].tolist()))

    @property
    def scale(self) -> float:
        return (self.targets[-1] - self.targets[0]) / (self.sources[-1] - self.sources[0])

    def steps(self, steps: Floats) -> Floats:
        inside = steps.clip(self.sources[0], self.sources[-1])
        mapped = np.interp(inside, self.sources, self.targets) + (steps - inside) * self.scale
        whole = not any(target % 1 for target in self.targets) and self.scale >= 1
        return np.asarray(np.round(mapped, 0 if whole else 6))

    def step(self, step: float) -> float:
        return float(self.steps(np.array([step]))[0])

    def record(self, record: Record, axis: AxisName) -> Record:
        """Returns the record with all of its steps converted."""
        if self == SAME_STEPS:
            return record if record.axis == axis else replace(record, axis=axis)
        launch, first = record.launch, record.first
        same_unit = self.scale == 1
        return replace(
            record,
            stored=record.stored.map(self._series),
            clock=record.clock and self._series(record.clock),
            step=self._optional(record.step),
            total=record.total if same_unit else self._total(record),
            step_offset=record.step_offset if same_unit and self.step(0) <= 0 else 0,
            axis=axis,
            first=first and first._replace(step=self.step(first.step)),
            launch=launch._replace(
                first_step=self._optional(launch.first_step),
                step=self._optional(launch.step),
                end=launch.end and self._end(launch.end),
                possible_end=launch.possible_end and self._end(launch.possible_end),
            ),
            past_ends=tuple(map(self._end, record.past_ends)),
            saves=tuple(self._save_step(save) for save in record.saves),
            by_rank=lambda: {r: s.map(self._series) for r, s in record.by_rank().items()},
        )

    def _total(self, record: Record) -> int | None:
        """The total lies beyond the known pairs, so only one straight line can convert it."""
        if record.total is None or len(self.sources) > 2:
            return None
        return round(self.step(record.total - record.step_offset))

    def _optional(self, step: float | None) -> float | None:
        return None if step is None else self.step(step)

    def _end(self, end: End) -> End:
        return end._replace(step=self._optional(end.step))

    def _save_step(self, save: SaveRecord) -> SaveRecord:
        """A step that the save itself states is the trainer's true step, so it is not converted."""
        return save if save.save.step is not None else save._replace(step=self._optional(save.step))

    def _series(self, series: Series) -> Series:
        history = series.history.derived((series.name, "mapped"), self)
        mapped = replace(series, steps=self.steps(series.steps), history=history)
        if (np.diff(mapped.steps) > 0).all():
            return mapped
        return mapped.take(last_of_each_step(mapped.steps, np.arange(len(mapped))))


SAME_STEPS = StepMap.shifted(0)
