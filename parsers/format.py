"""What a log format consists of, and the interfaces of the two stages that read it."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from trainwatch.parsers.batch import Batch, Rows
from trainwatch.parsers.columns import Floats
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.lines.scanners import Parser, ShapeScanner
from trainwatch.parsers.record import LineRecord
from trainwatch.parsers.rule import Rule, asks_for_digits

#: An array of steps, and an array of the values at those steps.
Points = tuple[Floats, Floats]


class Assembler:
    """The second stage of reading, which completes rows from the lines that came before them.

    This base class changes nothing. A subclass must keep two invariants:

    - The result does not depend on where batches begin and end.
    - Rows that a later line may change are held back, and released no later than the next launch.
    """

    def assemble(self, batch: Batch) -> Batch:
        return batch

    def release(self) -> Batch:
        """Return the best reading of whatever is held back, as if the log ended here."""
        return Batch()

    def diagnostics(self) -> Diagnostics:
        return Diagnostics()

    def copy(self) -> Assembler:
        """Return an independent copy, which a preview may change freely."""
        return copy.deepcopy(self)


class Reader(Protocol):
    """Reads one file from chunks of bytes. Any split of the same bytes gives the same observations.

    `feed` and `finish` may raise `Reread`.
    """

    @property
    def skipped(self) -> Mapping[str, int]:
        """How many things were left out for exceeding a limit, by their description."""

    def feed(self, data: bytes) -> Batch:
        """Take the next bytes, and return the observations that are now settled."""

    def preview(self) -> Batch:
        """Return what is not settled yet, as it looks now, without consuming it."""

    def finish(self) -> Batch:
        """Return what is not settled yet, given that no more bytes will come."""


@dataclass(frozen=True)
class Hints:
    """The user's corrections to the general reader: `--pattern`, `--step` and `--loss`."""

    patterns: tuple[re.Pattern[str], ...] = ()
    step: str | None = None
    loss: str | None = None
    #: The name of a format that matched this log and then proved wrong. The reader sets this, not
    #: the user, so that it does not choose that format again.
    ruled_out: str = ""

    def __bool__(self) -> bool:
        return bool(self.patterns or self.step or self.loss)

    @property
    def need_digits(self) -> bool:
        """True if a pattern holds a literal digit, so that it must be tried on real lines."""
        return any(asks_for_digits(pattern.pattern) for pattern in self.patterns)


class FormatError(Exception):
    """The file is of a known format, but cannot be read for the reason given."""


class SideScores(NamedTuple):
    """Files beside a log that hold more of its scores. `names` matches their file names."""

    names: re.Pattern[str]
    #: Reads one such file, given its name and content.
    read: Callable[[str, bytes], Rows | None]


@dataclass(frozen=True)
class Format:
    """How to recognise and read one trainer's output, and what is special about that trainer.

    Code outside `parsers/` never tests a format's name. It reads the fields below.
    """

    name: str
    #: Matches a line that only this format's logs have. Like `records`, it sees a line's shape (see
    #: `lines/shapes.py`): a fraction may be `0.000`, a whole number `0`, and any other digit 0.
    signature: re.Pattern[str] | None = None
    #: Text that every line with the signature has. It is needed if such a line is mostly words,
    #: because the line would otherwise be skipped as prose.
    cue: str = ""
    #: Returns true for a line which shows that the log is not of this format after all.
    is_disproved_by: Callable[[str], bool] = lambda text: False
    #: The first stage: says which spans of a line hold which fields.
    records: Callable[[str], Iterable[LineRecord]] = lambda text: ()
    #: These turn rare lines, such as those that announce a checkpoint, into notes.
    rules: Sequence[Rule] = ()
    #: Makes the second stage.
    assembler: Callable[[], Assembler] = Assembler
    #: Makes the parser that replaces the first stage for CSV or JSON Lines.
    parser: Callable[[ShapeScanner], Parser] | None = None
    #: For `explain`: returns the name of the rule that reads a line, and for each number its label,
    #: what it was taken for and the rule that decided.
    explain_line: Callable[[str], tuple[str, list[tuple[str, str, str]]]] | None = None
    #: Recognises the format by the file's first bytes, for a file that is no console log.
    matches_head: Callable[[bytes], bool] | None = None
    #: Makes the reader for a file that is not made of lines.
    reader: Callable[[], Reader] | None = None
    #: True if the file holds no text to show.
    binary: bool = False
    #: True for an experiment tracker's file. Its rows have true times, and the file may change even
    #: when this run makes no progress.
    tracker: bool = False
    #: True if the trainer rewrites the whole file, so that a replaced file is not a new launch.
    rewritten: bool = False
    #: True if a run that ends well says so, or states its total.
    announces_finish: bool = False
    #: True if the trainer does not flush its output, so that a redirected log can lag far behind.
    may_buffer: bool = False
    #: True if a step's validation scores the weights from before that step's update.
    validates_before_update: bool = False
    #: True if the trainer picks its best checkpoint, and stops early, by its first validation
    #: metric.
    ranks_by_first_score: bool = False
    #: The name of the file that the trainer writes last into a checkpoint's folder.
    completion_marker: str | None = None
    #: True for a job that counts a data set's tokens and does not train.
    counts_tokens: bool = False
    #: Which of its two layouts ModelLink's test pipeline expects for this trainer.
    modellink: Literal["megatron", "deepspeed"] | None = None
    side_scores: SideScores | None = None
    #: Returns the tags that this trainer writes to TensorBoard, for an export that fits existing
    #: dashboards. It is given the series, and the timestamp of each step if the log has them.
    dashboard_tags: Callable[[Mapping[str, Points], Points | None], dict[str, Points]] | None = None
    #: Lines of this format. The tests check that it recognises them, and that no other format does.
    samples: Sequence[str] = ()
    hints: Hints = Hints()
    #: Builds this format again with other hints. It is None if the format takes no hints.
    rebuild: Callable[[Hints], Format] | None = None

    def __post_init__(self) -> None:
        if self.signature and asks_for_digits(self.signature.pattern):
            raise ValueError(f"{self.name}'s signature asks for a digit, which no shape shows")

    @property
    def is_text_log(self) -> bool:
        """True for what a job printed, and false for a table, a document or a binary file."""
        return self.matches_head is None

    def with_hints(self, hints: Hints) -> Format:
        return self.rebuild(hints) if hints != Hints() and self.rebuild else self

    def matches_line(self, text: str) -> bool:
        """Whether a line has this format's signature."""
        return self.cue in text and bool(self.signature and self.signature.search(text))


class Reread(Exception):  # noqa: N818 - a request, not a fault
    """Everything read so far is void. Feed the log again from its start, as `format`."""

    def __init__(self, format: Format) -> None:
        super().__init__(format.name)
        self.format = format
