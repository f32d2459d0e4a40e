"""Notes are what a log says in words, such as launches, settings, saves and endings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Note:
    """The base of everything that a line of text can state. A format may add private subclasses."""


class LocatedNote(NamedTuple):
    """A note and the place in the log that states it."""

    offset: int
    line: int
    note: Note
    #: The run that the note is about, in a file that holds several.
    run: str = ""


@dataclass(frozen=True)
class Launch(Note):
    """The trainer is starting up.

    A line is `vague` if a script may also print it in mid-run, as it may `Start training`. Such a
    line counts only after an ending.
    """

    vague: bool = False


@dataclass(frozen=True)
class Resume(Note):
    """The launch continues after this step. The step is 0 if its numbering starts again."""

    step: int


@dataclass(frozen=True)
class Total(Note):
    """The number of steps that the run will take.

    If it comes from a setting such as `max_steps`, `setting` has that name. It is then trusted
    less, because the trainer may ignore the setting.
    """

    steps: int
    setting: str = ""
    is_estimate: bool = False


AxisName = Literal["step", "epoch", "record", "token", "document"]


@dataclass(frozen=True)
class Axis(Note):
    """What the run's steps really count, for a log that prints no step."""

    name: AxisName


@dataclass(frozen=True)
class Setting(Note):
    name: str
    value: str


@dataclass(frozen=True)
class RunName(Note):
    """The name that a tracker gives the run."""

    name: str


@dataclass(frozen=True)
class Tag(Note):
    """A TensorBoard tag as it was written, and the series that it became."""

    tag: str
    series: str


@dataclass(frozen=True)
class Load(Note):
    """The launch starts from this checkpoint."""

    path: str


@dataclass(frozen=True)
class TrackerId(Note):
    """The id of a tracker's run, as the tracker's own file states it or a log mentions it."""

    id: str


@dataclass(frozen=True)
class BestSoFar(Note):
    """A value that the log calls the best so far. `label` has the words that name the metric."""

    label: str
    value: float


SizeName = Literal["global_batch_size", "seq_length", "world_size"]


@dataclass(frozen=True)
class Size(Note):
    """A size of the job, such as its number of ranks. A `guess` never replaces a stated value."""

    name: SizeName
    value: int
    guess: bool = False


@dataclass(frozen=True)
class Save(Note):
    """A checkpoint was written.

    Without a `step`, it holds the weights of the latest training step. With `best_of`, it holds the
    weights that the next point of that series scores. `complete` is false if the line announces
    only the start of the save.
    """

    path: str | None
    step: int | None = None
    best_of: str | None = None
    complete: bool = True
    #: True if the log says "saving" and not "saved". Many scripts never say more than that.
    is_beginning: bool = False
    #: The label of the metric by which the trainer keeps its best checkpoints.
    ranked_by: str | None = None
    #: True if the trainer names it as its best, in a file that does not list the other saves.
    is_the_best: bool = False


@dataclass(frozen=True)
class SaveComplete(Note):
    """The saves announced so far have been written."""


@dataclass(frozen=True)
class Skipped(Note):
    """Something was left out because it exceeded a limit."""

    what: str
    count: int = 1


@dataclass(frozen=True)
class PossibleFinish(Note):
    """A line such as `Done!`, which may or may not mean that the job has finished.

    It counts as a finish only if it is new in mid-run, and the log then falls silent.
    """

    text: str


EndState = Literal["finished", "stopped", "failed"]


@dataclass(frozen=True)
class Ending(Note):
    """The launch is over, unless more progress follows.

    A `vague` ending, such as a launcher's exit code, is replaced by a precise one. A line about a
    failure does not give an `Ending` directly. It gives a `Sign`, from which one is made later.
    """

    state: EndState
    cause: str | None = None
    text: str = ""
    vague: bool = False
    #: True if the user's script says so in its own words, which may be about only one stage of the
    #: job.
    printed_by_script: bool = False
    #: True if only the training loop is over, so that the job can still fail.
    ends_only_the_loop: bool = False
