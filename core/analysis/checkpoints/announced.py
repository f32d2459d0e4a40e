"""The checkpoints that the log announces, with lines such as `Saved model to out/step_500.pt`."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint, Presence
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.analysis.objective.choice import score_names
from trainwatch.core.discovery.checkpoint_names import CheckpointName, is_training_state, parse_name
from trainwatch.core.runs.record import Record, SaveRecord
from trainwatch.core.runs.series import Series
from trainwatch.core.sources.files import Entry

#: The score that caused a save is looked for in this many validations, from the save's step on.
_POINTS_AHEAD = 3
_OTHER_RUN_CAVEAT = "it lies in the folder of another log, whose run may have overwritten it"


class _Save(NamedTuple):
    record: SaveRecord
    step: float
    #: The folder and the name, as the log has them.
    logged_folder: str
    name: str


def announced_checkpoints(
    run: Record, job_folders: JobFolders
) -> tuple[list[Checkpoint], set[str]]:
    """Returns the announced checkpoints, and the folders in which any of them were found."""
    saves = _saves_with_steps(run)
    names_in: dict[str, set[str]] = defaultdict(set)
    for save in saves:
        names_in[save.logged_folder].update(_names_on_disk(save.name))
    folders = {
        logged: job_folders.folder_for(logged, wanted) for logged, wanted in names_in.items()
    }
    doubtful = {
        folder
        for folder in folders.values()
        if folder is not None and job_folders.lies_in_a_namesakes_folder(folder)
    }
    last_write = {(save.logged_folder, save.name): save for save in saves}
    checkpoints = []
    for save in saves:
        folder = folders[save.logged_folder]
        listing = {} if folder is None else job_folders.listing(folder)
        entry = next(filter(None, map(listing.get, _names_on_disk(save.name))), None)
        presence = _presence(save, entry, last_write[save.logged_folder, save.name])
        # A save that a restart has superseded is listed only while its file is still there.
        if presence == "abandoned" or not save.record.superseded:
            checkpoint = _checkpoint(run, save, presence, folder, entry)
            caveat = _OTHER_RUN_CAVEAT if folder in doubtful and presence == "saved" else None
            checkpoints.append(replace(checkpoint, caveat=caveat) if caveat else checkpoint)
    return checkpoints, {folder for folder in folders.values() if folder is not None}


def _saves_with_steps(run: Record) -> list[_Save]:
    scores = run.series.first_of(*score_names(run.series)) if run.saves else None
    saves = []
    for record in run.saves:
        folder, name = posixpath.split((record.save.path or "").replace("\\", "/").rstrip("/"))
        if not name or is_training_state(name):
            continue
        if (step := _step_of(record, name, run, scores)) is not None:
            saves.append(_Save(record, step, folder, name))
    return saves


def _names_on_disk(logged_name: str) -> tuple[str, str]:
    """NeMo logs `X.ckpt`, but writes a folder called `X`."""
    return logged_name, logged_name.removesuffix(".ckpt")


def _presence(save: _Save, entry: Entry | None, last_write: _Save) -> Presence:
    if entry is None:
        return "deleted"
    if save is not last_write:
        return "overwritten"
    return "abandoned" if save.record.superseded else "saved"


def _checkpoint(
    run: Record, save: _Save, presence: Presence, folder: str | None, entry: Entry | None
) -> Checkpoint:
    name, is_folder = (entry.name, entry.is_folder) if entry else (save.name, False)
    parsed = parse_name(name, is_folder=is_folder) or CheckpointName()
    return Checkpoint(
        save.step,
        posixpath.join(folder if entry and folder is not None else save.logged_folder, name),
        presence,
        size=entry.size if entry and not is_folder and presence != "overwritten" else None,
        place=save.record.place,
        best_of=save.record.save.best_of,
        numbered=parsed.is_numbered,
        is_folder=is_folder,
        unconfirmed=not save.record.confirmed and run.outcome != "finished",
        scores=parsed.scores,
    )


def _step_of(record: SaveRecord, name: str, run: Record, scores: Series | None) -> float | None:
    """Returns the step that a save holds. `scores` is the run's main held-out series.

    Unless the line states it, `record.step` is only the last training step printed before the line.
    The validations around the line, or the number in the file's name, may show a later one.
    """
    if record.save.step is not None or record.superseded:
        return record.step
    parsed = parse_name(name) or CheckpointName()
    candidates = (
        _step_of_next_score(record, run),
        _step_of_validation_above(record, run, scores),
        _step_in_name(record, parsed, run),
        _epoch_in_name(record, parsed, run),
    )
    return next((step for step in candidates if step is not None), record.step)


def _step_of_next_score(record: SaveRecord, run: Record) -> float | None:
    """Keras prints `val_loss improved ..., saving model` before the line that has the score."""
    if record.save.best_of is None or not (scores := run.series.get(record.save.best_of)):
        return None
    start = int(scores.steps.searchsorted(record.step or 0))
    for index in range(start, min(start + _POINTS_AHEAD, len(scores))):
        place = scores.place(index)
        if place is None or place.file != record.place.file or place > record.place:
            return float(scores.steps[index])
    return None


def _step_of_validation_above(
    record: SaveRecord, run: Record, scores: Series | None
) -> float | None:
    """A script may validate and save at step 200 before it prints that step's training line."""
    if run.axis != "step" or scores is None:
        return None
    index = int(scores.steps.searchsorted(record.step or 0, "right"))
    place = scores.place(index) if index < len(scores) else None
    is_above = place and place.file == record.place.file and place < record.place
    return float(scores.steps[index]) if is_above else None


def _step_in_name(record: SaveRecord, name: CheckpointName, run: Record) -> float | None:
    """A script that reports every 10 steps may save `step_25.pt` after its line for step 20."""
    step = name.number if name.step is None else name.step
    if step is None or record.step is None or run.axis != "step":
        return None
    return step if 0 <= step - record.step <= run.stride else None


def _epoch_in_name(record: SaveRecord, name: CheckpointName, run: Record) -> float | None:
    """A script may announce `epoch_3.pth` before it prints the line of epoch 3.

    In a log that counts from 0, the same name could be epoch 2 counted from 1. There it is
    taken for epoch 3 only if the first save comes before the first epoch's line.
    """
    if run.axis != "epoch" or run.first is None:
        return None
    may_save_first = run.first.step == 1 or run.saves[0].step is None
    next_epoch = run.first.step if record.step is None else record.step + 1
    return name.as_epoch if may_save_first and name.as_epoch == next_epoch else None
