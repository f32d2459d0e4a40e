"""What a file states about its run, apart from its progress: settings, sizes and names."""

from __future__ import annotations

import copy
import unicodedata
from dataclasses import replace

from trainwatch.core.runs.record import Clues
from trainwatch.core.runs.stated_totals import StatedTotals
from trainwatch.parsers import notes
from trainwatch.parsers.batch import MAX_SERIES, TOO_MANY_SERIES
from trainwatch.parsers.lines.text import shortened
from trainwatch.parsers.structured.credentials import is_credential
from trainwatch.parsers.structured.documents import LONGEST_VALUE

_MAX_SETTINGS = 10_000


class Statements:
    """Collects what a file states. A later statement of the same thing replaces the earlier one."""

    def __init__(self) -> None:
        self.totals = StatedTotals()
        self.axis: notes.AxisName = "step"
        self.settings: dict[str, str] = {}
        self.sizes: dict[notes.SizeName, notes.Size] = {}
        self.skipped: dict[str, int] = {}
        self.clues = Clues()
        #: A checkpoint was loaded since the last step.
        self.has_loaded = False

    def copy(self) -> Statements:
        copied = copy.copy(self)
        copied.settings, copied.sizes = dict(self.settings), dict(self.sizes)
        copied.skipped = dict(self.skipped)
        return copied

    def take(
        self,
        note: notes.Note,
        position: int,
        *,
        run_has_steps: bool,
        launch_has_steps: bool = False,
    ) -> None:
        match note:
            case notes.Setting(name, value):
                self._take_setting(name, value)
            case notes.Size():
                self._take_size(note)
            case notes.Total():
                self._take_total(note, position, in_mid_launch=launch_has_steps)
            case notes.Axis(axis):
                self.axis = axis
            case notes.Skipped(what, count):
                self.skip(what, count)
            case notes.BestSoFar(label, value):
                self._take_best_value(label, value)
            case _:
                self._take_clue(note, run_has_steps=run_has_steps)

    def skip(self, what: str, count: int) -> None:
        self.skipped[what] = self.skipped.get(what, 0) + count

    def _take_setting(self, name: str, value: str) -> None:
        if is_credential(name, value):
            self.settings.pop(name, None)
        elif len(self.settings) < _MAX_SETTINGS or name in self.settings:
            self.settings[name] = shortened(_normalized(value), LONGEST_VALUE)
        else:
            self.skip(f"settings beyond {_MAX_SETTINGS:,}", 1)

    def _take_size(self, size: notes.Size) -> None:
        """A guess never replaces a size that was stated."""
        known = self.sizes.get(size.name)
        if not size.guess or known is None or known.guess:
            self.sizes[size.name] = size

    def _take_total(self, total: notes.Total, position: int, *, in_mid_launch: bool) -> None:
        if total.is_estimate:
            self.totals = self.totals.with_estimate(total.steps, position)
        elif total.setting:
            self.totals = self.totals.with_setting(
                total.setting, total.steps, in_mid_launch=in_mid_launch
            )
        else:
            self.totals = self.totals.with_stated(total.steps, position)

    def _take_best_value(self, label: str, value: float) -> None:
        known = self.clues.best_values
        if label not in known and len(known) >= MAX_SERIES:
            self.skip(TOO_MANY_SERIES, 1)
        elif known.get(label) != value:
            self.clues = replace(self.clues, best_values={**known, label: value})

    def _take_clue(self, note: notes.Note, *, run_has_steps: bool) -> None:
        clues = self.clues
        match note:
            case notes.RunName(name):
                self.clues = replace(clues, name=name)
            case notes.TrackerId(id):
                self.clues = replace(clues, tracker_ids=clues.tracker_ids | {id})
            case notes.Tag(tag, series):
                self.clues = replace(clues, tags={**clues.tags, series: tag})
            case notes.Load(path):
                self.has_loaded = True
                # Only a checkpoint loaded before the first step shows what the file resumes.
                self.clues = clues if run_has_steps else replace(clues, loaded=path)


def _normalized(value: str) -> str:
    """Strips spaces and composes accents, so that a sweep's equal settings compare as equal."""
    return unicodedata.normalize("NFC", value.strip() or value)
