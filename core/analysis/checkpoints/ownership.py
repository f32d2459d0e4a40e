"""Tells whether a Hugging Face checkpoint belongs to this run, by the history that it carries.

Trainings that reuse an output folder leave their checkpoints mixed in it.
"""

from __future__ import annotations

import posixpath
import re
from contextlib import closing

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.discovery.walking import TRAINER_STATE
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.runs.agreement import equal_as_printed
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names

#: Only the start of the history is read, so it is searched with a pattern instead of being parsed.
_HEAD_BYTES = 1 << 14
_LOGGED_LOSS = re.compile(rb'"loss": (\d+(?:\.\d+)?(?:e-?\d+)?),[^{}]*?"step": (\d+)')
#: A step that was taken from a progress bar may be this many reports off.
_REPORTS_OFF = 2


def belongs_to_run(run: Record, checkpoint: Checkpoint, job_folders: JobFolders) -> bool | None:
    """Whether most losses in its `trainer_state.json` are the run's. None if it cannot tell."""
    losses = run.series.get(names.LOSS)
    if not (
        losses and checkpoint.is_folder and TRAINER_STATE in job_folders.listing(checkpoint.path)
    ):
        return None
    try:
        with closing(
            job_folders.files.open(posixpath.join(checkpoint.path, TRAINER_STATE))
        ) as state:
            history = _LOGGED_LOSS.findall(state.read(0, _HEAD_BYTES))
    except DisconnectedError:
        raise
    except TrainwatchError:
        return None
    matches = []
    for loss, step in history:
        if (index := losses.index_at(int(step))) is not None:
            near = losses.values[max(0, index - _REPORTS_OFF) : index + _REPORTS_OFF + 1]
            matches.append(any(equal_as_printed(value, float(loss)) for value in near.tolist()))
    return 2 * sum(matches) > len(matches) if matches else None
