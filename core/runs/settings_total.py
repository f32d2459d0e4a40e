"""Takes the total number of steps from settings outside the log, such as `config.yaml`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from trainwatch.core.runs.record import Record
from trainwatch.parsers import names
from trainwatch.parsers.batch import LARGEST_STEP

#: The sections of settings that are about the training. `env.max_steps`, for example, is not.
_SECTION = r"(?i)(?:(?:train(?:er|ing)?|train_cfg|args|solver|run|experiment)\.)?"
_STEPS = re.compile(
    _SECTION + r"(?:max_(?:train_)?(?:steps|iters?|iterations|updates?)|train_iters"
    r"|(?:num_)?train(?:ing)?_steps|(?:total|n)_timesteps|total_steps)"
)
_EPOCHS = re.compile(_SECTION + r"(?:(?:num|n|max|total|num_train)_)?epochs|(?:num|max)_epoch")
#: The steps are really epochs if this many of the last ones equal their epoch.
_EQUAL_REPORTS = 3


def with_total_from(record: Record, settings: Sequence[Mapping[str, str]]) -> Record:
    """Returns the record with the total that the settings give, if they give exactly one.

    The total must be in the unit of the record's steps, and the run must not have gone past it.
    """
    step = record.step
    if step is None or not any(settings):
        return record
    epochs = record.stored.get(names.EPOCH)
    counts_epochs = record.axis == "epoch" or bool(
        epochs
        and len(epochs) >= _EQUAL_REPORTS
        and (epochs.steps[-_EQUAL_REPORTS:] == epochs.values[-_EQUAL_REPORTS:]).all()
    )
    if not counts_epochs and record.axis != "step":
        return record
    pattern = _EPOCHS if counts_epochs else _STEPS
    stated = (value for own in settings for name, value in own.items() if pattern.fullmatch(name))
    totals = set(filter(None, map(_count, stated)))
    # A loop that takes many steps at once stops at the first report past its total.
    if len(totals) != 1 or step >= min(totals) + max(1, record.stride):
        return record
    from_zero = counts_epochs and record.first is not None and record.first.step == 0
    uncounted = max(record.step_offset, int(from_zero))
    return replace(record, total=totals.pop(), total_is_sure=True, step_offset=uncounted)


def _count(text: str) -> int | None:
    try:
        number = float(text.replace(",", ""))
    except ValueError:
        return None
    return int(number) if 0 < number < LARGEST_STEP and not number % 1 else None
