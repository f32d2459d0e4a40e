"""A launch is one start of a trainer. This module follows how far it got and how it ended.

An ending is provisional. If more steps follow an error, the launch survived it, and the ending is
cancelled.
"""

from __future__ import annotations

import copy
import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from trainwatch.core.runs.evidence import Evidence, EvidenceLine
from trainwatch.core.runs.place import Place
from trainwatch.parsers.failures.sign import Mark, Role, Sign, kind_of_cause
from trainwatch.parsers.notes import Ending, EndState

#: A job that is told to stop may go on for some steps while it saves and shuts down.
_STEPS_AFTER_A_STOP = 10
#: The size of Python's output buffer. It is flushed at exit, so up to this much output from before
#: a crash can appear after the traceback.
_PYTHON_BUFFER_BYTES = 8192
#: Lines such as `Done!` are remembered up to this number, each by this many of its letters.
_MAX_LAST_WORDS, _LAST_WORDS_LETTERS = 100, 60
#: The newline of a log's last line, and any blank lines after it, take at most this many bytes.
_LINE_END_BYTES = 4


class End(NamedTuple):
    """How a launch ended, and where the log says so."""

    ending: Ending
    place: Place
    step: float | None
    #: The file's modification time when this was read. The line was written no later than that.
    written: float | None = None
    #: Every line that bears on the ending. `ending` itself comes from only one of them.
    evidence: tuple[EvidenceLine, ...] = ()
    #: The launch went on after it.
    was_survived: bool = False


class FirstStep(NamedTuple):
    """How a launch began to train."""

    step: float
    place: Place
    #: Its timestamp, or NaN.
    stamp: float
    #: The step that the log says it continues after.
    resumed_from: float | None


class Restart(NamedTuple):
    place: Place
    #: The highest step before the restart. `first_step` is the first step after it.
    reached: float
    first_step: float
    #: The last step whose work was not lost.
    kept: float
    #: Seconds spent on the abandoned steps and on waiting, where the log tells.
    seconds_lost: float | None
    #: How the launch before ended, if that is known.
    after: EndState | None = None
    #: The log showed a start-up or settings before it. Otherwise, the step only went back.
    is_announced: bool = True
    #: In a log with timestamps: when the lost time ends, and the seconds that all restarts up to
    #: this one have lost. With these, a later restart does not count the same time again.
    lost_until: float = -math.inf
    lost_in_all: float = 0

    @property
    def is_new_training(self) -> bool:
        """Whether it starts from the beginning after a finished training, so nothing was lost."""
        return not self.kept and self.after == "finished"


class Launch(NamedTuple):
    """The latest launch of a run."""

    #: Its first step, and in `step` its highest. Both are None until it has made a step.
    first_step: float | None = None
    step: float | None = None
    end: End | None = None
    #: A failure that was followed by steps, but by no more output than Python's buffer holds. Those
    #: steps may have been flushed at exit, so the failure may be real.
    possible_end: End | None = None
    #: The time at which its last step was written, if that is known.
    progressed_at: float | None = None
    #: More text than Python's buffer holds follows the last line about an ending.
    goes_on_after_end: bool = False
    #: A line such as `Done!` after its last step. A line that also came earlier does not count.
    last_words: str | None = None
    #: The warnings since its last step, which could explain a failure.
    warnings: tuple[EvidenceLine, ...] = ()


@dataclass
class LaunchState:
    """The changing state of the latest launch while its log is read. `frozen` gives a `Launch`."""

    #: The position in the log at which the launch begins.
    start: int
    first_step: float | None = None
    step: float | None = None
    resumed_from: float | None = None
    end: End | None = None
    #: The last failure that steps have cancelled, if those steps may be only flushed output.
    possible_end: End | None = None
    #: The position of the last step, and the file's modification time when that was read.
    progress: tuple[int, float | None] = (0, None)
    _last_words: str | None = None
    #: The letters of each line that has looked like last words.
    _seen_last_words: frozenset[str] = frozenset()
    _last_ending_at: int = 0
    _steps_since_end: int = 0
    _evidence: Evidence = field(default_factory=Evidence)

    def copy(self) -> LaunchState:
        copied = copy.copy(self)
        copied._evidence = self._evidence.copy()
        return copied

    def frozen(self, log_end: int) -> Launch:
        def is_near_the_end(position: int) -> bool:
            return log_end - position <= _PYTHON_BUFFER_BYTES

        possible_end, (position, written) = self.possible_end, self.progress
        end = self.end_by(log_end)
        return Launch(
            self.first_step,
            self.step,
            end,
            possible_end if possible_end and is_near_the_end(possible_end.place.position) else None,
            written if is_near_the_end(position) else None,
            end is not None and not is_near_the_end(self._last_ending_at),
            self._last_words,
            () if end else tuple(self._evidence.lines),
        )

    def end_by(self, log_end: int) -> End | None:
        """Returns the ending with its evidence, given that the launch's text stops at `log_end`."""
        if self.end is None:
            return None
        lines = self._evidence.lines
        if self.end.ending.state == "finished":
            later = (line for line in lines if line.place.position > self.end.place.position)
            return self.end._replace(evidence=tuple(later))
        kept = tuple(line for line in lines if not _was_followed_by_more(line, log_end))
        if lines and not any(line.sign.role < Role.WARNING for line in kept):
            return None
        return self.end._replace(evidence=kept)

    def note_sign(
        self, note: Sign | Mark, place: Place, step: float | None, written: float | None
    ) -> None:
        if sign := self._evidence.add(note, place, is_stepless=self.step is None):
            self._consider_ending(End(sign.ending, place, step, written))

    def note_end(self, end: End) -> None:
        """Takes an ending that a format or a tracker states directly, and not through a `Sign`."""
        ending = end.ending
        if ending.state != "finished":
            role = Role.EXIT if ending.vague else Role.CAUSE
            sign = Sign(role, kind_of_cause(ending.cause), ending.text)
            self._evidence.add(sign, end.place, is_stepless=self.step is None)
        self._consider_ending(end)

    def _consider_ending(self, end: End) -> None:
        self._last_ending_at = end.place.position
        if end.ending.state == "finished" and end.ending.vague and self._has_died():
            return  # A job script prints "done" even after its program has died.
        if _replaces(end.ending, self.end.ending if self.end else None):
            self.end, self._steps_since_end = end, 0

    def _has_died(self) -> bool:
        return self.end is not None and any(
            line.sign.process_has_died for line in self._evidence.lines
        )

    def note_last_words(self, text: str) -> None:
        letters = re.sub(r"\S*\d\S*|\W", "", text)[:_LAST_WORDS_LETTERS]
        if letters not in self._seen_last_words and len(self._seen_last_words) < _MAX_LAST_WORDS:
            self._seen_last_words |= {letters}
            self._last_words = text if self.step is not None else None

    def note_progress(self, advances: int, *, redrawn: bool, may_be_flush: bool) -> End | None:
        """Takes a number of new steps, and returns the ending that they have cancelled, if any.

        `redrawn` says that they come from a progress bar, which may be drawn once more after a
        crash. `may_be_flush` says that nothing shows when they were made.
        """
        self._last_words = None
        if not may_be_flush and advances:
            self.possible_end = None
        if self.end is None:
            self._evidence = Evidence() if self._evidence.lines else self._evidence
            return None
        self._steps_since_end += advances
        needed = _STEPS_AFTER_A_STOP if self.end.ending.state == "stopped" else 1 + redrawn
        if self._steps_since_end < needed:
            return None
        cancelled = self.end_by(self.progress[0])
        self.end, self._evidence = None, Evidence()
        if cancelled is None:
            return None
        self.possible_end = (
            cancelled if may_be_flush and cancelled.ending.state != "finished" else None
        )
        return cancelled._replace(was_survived=True)


def _was_followed_by_more(line: EvidenceLine, log_end: int) -> bool:
    """Whether the line is a sign of failure only as the last line of a log, and is not the last."""
    after = log_end - line.place.position - len(line.sign.text.encode())
    return line.sign.only_if_last and after > _LINE_END_BYTES


def _replaces(new: Ending, known: Ending | None) -> bool:
    """Whether a new ending replaces the known one.

    The first precise ending stays. A finish stays whatever follows it, unless it was only the
    finish of the training loop.
    """
    if known is None:
        return True
    if known.state == "finished":
        return known.ends_only_the_loop and not new.ends_only_the_loop
    if new.state == "finished":
        # A job that was told to stop also exits cleanly.
        return not new.vague or known.state == "failed"
    return known.vague and not new.vague
