"""Whether a checkpoint is this run's, where it carries its own history."""

from __future__ import annotations

import posixpath
import re
from contextlib import closing

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.locating import Surroundings
from trainwatch.core.discovery.walking import TRAINER_STATE
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.runs.agreement import equal_as_printed
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names

_HEAD_BYTES = 1 << 14
_LOGGED_LOSS = re.compile(rb'"loss": ([\d.]+(?:e-?\d+)?),[^{}]*?"step": (\d+)')
#: A step that was taken from a progress bar may be this many reports off.
_REPORTS_OFF = 2


def is_its_own(run: Record, checkpoint: Checkpoint, around: Surroundings) -> bool | None:
    """Trainings that reuse a folder leave their checkpoints mixed. None if nothing tells."""
    losses = run.series.get(names.LOSS)
    if not (losses and checkpoint.is_folder and TRAINER_STATE in around.listing(checkpoint.path)):
        return None
    try:
        with closing(around.files.open(posixpath.join(checkpoint.path, TRAINER_STATE))) as state:
            logged = _LOGGED_LOSS.findall(state.read(0, _HEAD_BYTES))
    except DisconnectedError:
        raise
    except TrainwatchError:
        return None
    verdicts = []
    for loss, step in logged:
        if (index := losses.index_at(int(step))) is not None and loss.count(b".") < 2:
            near = losses.values[max(0, index - _REPORTS_OFF) : index + _REPORTS_OFF + 1]
            verdicts.append(any(equal_as_printed(value, float(loss)) for value in near.tolist()))
    return 2 * sum(verdicts) > len(verdicts) if verdicts else None
