"""What a log format consists of."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from trainwatch.parsers.batch import Batch, Rows
from trainwatch.parsers.columns import Floats, Ints
from trainwatch.parsers.notes import Note
from trainwatch.parsers.record import Record

#: Steps, and a value for each.
Points = tuple[Floats, Floats]
NoteMaker = Callable[[re.Match[str]], "Note | Iterable[Note] | None"]


class Rule:
    """Turns matching text into notes.

    The pattern is first tried on the line's shape, so it may hold no digit but `\\d`. A `cue`
    is text that every match has, or several of which it has one, in lower case; it spares most
    lines a pattern that is slow to search.
    """

    def __init__(
        self, pattern: str, make: Note | NoteMaker, *, cue: str | tuple[str, ...] = ""
    ) -> None:
        self._pattern = re.compile(pattern, re.ASCII)
        self._make = make
        self._cue = cue

    def applies(self, text: str) -> bool:
        cue = self._cue
        cued = cue in text if isinstance(cue, str) else any(map(text.lower().__contains__, cue))
        return cued and self._pattern.search(text) is not None

    def notes(self, text: str) -> list[Note]:
        found: list[Note] = []
        for match in self._pattern.finditer(text):
            made = self._make if isinstance(self._make, Note) else self._make(match)
            if made is not None:
                found += [made] if isinstance(made, Note) else made
        return found


class Assembler:
    """The second stage, where context lives: it completes rows from what came before.

    The result must not depend on where batches begin and end. Rows that a later line may change
    are held back, and released no later than the next launch.
    """

    def assemble(self, batch: Batch) -> Batch:
        return batch

    def release(self) -> Batch:
        """The best reading of whatever is held back, as if the log ended here."""
        return Batch()

    def copy(self) -> Assembler:
        return copy.deepcopy(self)


class Reader(Protocol):
    """Any split of the same bytes into chunks gives the same observations.

    Each method may raise `Reread`.
    """

    @property
    def skipped(self) -> Mapping[str, int]:
        """What was left out for passing a limit, and how often."""

    def feed(self, data: bytes) -> Batch:
        """The observations that these bytes settle."""

    def preview(self) -> Batch:
        """What is not settled yet, as it looks now. Changes nothing."""

    def finish(self) -> Batch:
        """What is not settled yet, given that no more bytes will come."""


@dataclass(frozen=True)
class Hints:
    """The user's corrections to what the general reader would guess."""

    patterns: tuple[re.Pattern[str], ...] = ()
    step: str | None = None
    loss: str | None = None

    def __bool__(self) -> bool:
        return bool(self.patterns or self.step or self.loss)

    @property
    def need_digits(self) -> bool:
        """A pattern that holds a digit of its own cannot be tried on shapes."""
        bare = (re.sub(r"0-9|\{[\d,]*\}|\(\?P<\w+>", "", p.pattern) for p in self.patterns)
        return any(re.search(r"[0-9]", pattern) for pattern in bare)


class FormatError(Exception):
    """The file is of a known format, but cannot be read for the reason given."""


class SideScores(NamedTuple):
    names: re.Pattern[str]
    #: Reads one, given its name and content.
    read: Callable[[str, bytes], Rows | None]


@dataclass(frozen=True)
class Format:
    name: str
    #: Found only in this format's logs. Like `records`, it sees shapes: every digit may be 0.
    signature: re.Pattern[str] | None = None
    records: Callable[[str], Iterable[Record]] = lambda text: ()
    rules: Sequence[Rule] = ()
    assembler: Callable[[], Assembler] = Assembler
    #: For a file that is not made of lines: tells it by its first bytes, and reads it.
    opens: Callable[[bytes], bool] | None = None
    reader: Callable[[], Reader] | None = None
    #: It holds no text to show.
    binary: bool = False
    #: An experiment tracker's record. Its rows have true times, and the file also changes for
    #: other reasons than this run's progress.
    tracker: bool = False
    #: Its trainer rewrites the whole file, so a replacement is no new launch.
    rewritten: bool = False
    #: A run that ends well says so, or states its total.
    announces_finish: bool = False
    #: The trainer does not flush its output, so a redirected log can lag far behind.
    may_buffer: bool = False
    #: A step's validation is of the weights from before that step's update.
    validates_before_update: bool = False
    #: It picks its best checkpoint, and stops early, by the first of its validation metrics.
    ranks_by_first_score: bool = False
    #: The file that it writes last into a checkpoint's folder.
    completion_marker: str | None = None
    #: It is no training, but a job that counts a data set's tokens.
    counts_tokens: bool = False
    #: Which of its two layouts ModelLink's test pipeline expects for this trainer.
    modellink: Literal["megatron", "deepspeed"] | None = None
    #: Files beside the log that hold more scores.
    side_scores: SideScores | None = None
    #: The tags that its users' TensorBoard dashboards have, given the series' steps and values and
    #: the timestamp of each step, if there are some.
    dashboard_tags: Callable[[Mapping[str, Points], Points | None], dict[str, Points]] | None = None
    #: Lines that the signature finds, and that no other format may claim.
    samples: Sequence[str] = ()
    hints: Hints = Hints()
    tailor: Callable[[Hints], Format] | None = None

    @property
    def is_text_log(self) -> bool:
        """It is what a job printed, as opposed to a table, a document or a binary record."""
        return self.opens is None

    def with_hints(self, hints: Hints) -> Format:
        return self.tailor(hints) if hints and self.tailor else self

    def claims(self, text: str) -> bool:
        return self.signature is not None and self.signature.search(text) is not None


class Reread(Exception):  # noqa: N818 - a request, not a fault
    """What was read so far is void: feed the log again from its start, to be read as `format`."""

    def __init__(self, format: Format) -> None:
        super().__init__(format.name)
        self.format = format


class Carried:
    """A value that one line states and later lines rely on, such as the sequence length."""

    def __init__(self, value: float = np.nan) -> None:
        self.value = value

    def through(
        self, changed_at: Sequence[int] | Ints, changed_to: Sequence[float] | Floats
    ) -> Callable[[Ints], Floats]:
        """Take in one batch's changes, and give a lookup of the value just before any offset."""
        values = np.concatenate(([self.value], changed_to))
        self.value = float(values[-1])
        return lambda offsets: values[np.searchsorted(changed_at, offsets)]

    def through_rows(self, changes: Sequence[tuple[Ints, Floats]]) -> Callable[[Ints], Floats]:
        """Like `through`, for changes from several kinds of line."""
        if len(changes) < 2:
            return self.through(*changes[0]) if changes else self.through([], [])
        offsets, values = map(np.concatenate, zip(*changes, strict=True))
        order = np.argsort(offsets, kind="stable")
        return self.through(offsets[order], values[order])

    def through_pairs(self, changes: Iterable[tuple[int, float]]) -> Callable[[Ints], Floats]:
        pairs = sorted(changes, key=lambda pair: pair[0])
        return self.through([offset for offset, _ in pairs], [value for _, value in pairs])
