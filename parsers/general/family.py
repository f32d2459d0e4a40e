"""The kinds of record that the general reader makes, and their columns that are not series."""

from __future__ import annotations

from dataclasses import dataclass

from trainwatch.parsers.batch import Kind
from trainwatch.parsers.general.vocabulary import CounterKind

#: The line's counter and its epoch. In `Epoch 2/9 step 10/50`, these are 10, 50, 2 and 9.
COUNT, COUNT_TOTAL, EPOCH, EPOCH_TOTAL = "count", "count total", "epoch", "epoch total"
#: A second counter on the line, such as the batch within the epoch beside the global step.
INNER_COUNT, INNER_TOTAL = "inner count", "inner total"
#: The latest total of steps that the log has given, in words or as a setting.
STATED_TOTAL = "stated total"
#: The latest number of steps per epoch that the log has given.
STATED_LENGTH = "stated length"
#: The prefix of the column for the running average beside a value, as in `loss 0.5 (0.7)`.
AVERAGE = "average of "
HELD_OUT = ("val", "test")


@dataclass(frozen=True)
class Family(Kind):
    """Lines that report the same thing, though they may differ in some fields.

    Its `name` is made of the label of the line's loss, or else of its first value, and the kinds of
    counter before the values. So `step 1 loss 0.5` and `step 2 loss 0.4 lr 0.1` are one family.
    """

    counter: CounterKind = CounterKind.NONE
    has_epoch: bool = False
    #: The split of its values, or "" if the line names none.
    split: str = ""
    #: True if only the kind of score suggests the split. See `implied_splits.py`.
    split_is_guessed: bool = False
    #: True if the user's pattern read it, or a dialect with `tokens_are_sure`.
    is_trusted: bool = False
    #: True if the epoch stands after the counter, as in `step 10/900 epoch 0`. The counter's total
    #: is then probably the whole run's.
    epoch_trails: bool = False

    @property
    def has_counter(self) -> bool:
        return bool(self.counter or self.has_epoch)

    @property
    def counts_steps(self) -> bool:
        """True if the counter is a step or an iteration, and not a batch or a bar's position."""
        return self.counter > CounterKind.BATCH

    @property
    def is_held_out(self) -> bool:
        return self.split in HELD_OUT


@dataclass(frozen=True)
class Heading(Kind):
    """A line such as `Validation results:`, which says what the next lines are."""

    split: str = ""


#: A heading may have one of these in place of a split. `RESTATED` says that the next line repeats
#: earlier values, and `CLOSING` that the training is over.
RESTATED, CLOSING = "restated", "closing"
#: Lines with fractions that have no label. They are only counted, so that a doubt can name them.
UNLABELLED = Kind("unlabelled numbers")
