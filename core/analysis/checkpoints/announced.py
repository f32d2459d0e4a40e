"""The checkpoints whose saves the log tells of."""

from __future__ import annotations

import posixpath
from collections import defaultdict

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint, Presence
from trainwatch.core.analysis.checkpoints.locating import Surroundings
from trainwatch.core.discovery.checkpoint_names import Name, is_companion, parse_name
from trainwatch.core.runs.record import Record, SaveRecord
from trainwatch.parsers import names


def announced_checkpoints(run: Record, around: Surroundings) -> tuple[list[Checkpoint], set[str]]:
    """They come with the folders in which some were found."""
    names_in: dict[str, set[str]] = defaultdict(set)
    saves = []
    for record in run.saves:
        logged, name = posixpath.split((record.save.path or "").replace("\\", "/").rstrip("/"))
        if name and not is_companion(name) and (step := _step_of(record, name, run)) is not None:
            # NeMo logs `X.ckpt`, and writes the folder `X`.
            names_in[logged] |= {name, name.removesuffix(".ckpt")}
            saves.append((record, step, logged, name))
    folders = {logged: around.folder_for(logged, own) for logged, own in names_in.items()}
    last_write = {(logged, name): record for record, _, logged, name in saves}
    checkpoints = []
    for record, step, logged, name in saves:
        folder = folders[logged]
        listing = {} if folder is None else around.listing(folder)
        entry = listing.get(name) or listing.get(name.removesuffix(".ckpt"))
        presence: Presence = "saved"
        if entry is None:
            presence = "deleted"
        elif last_write[logged, name] is not record:
            presence = "overwritten"
        elif record.superseded:
            presence = "abandoned"
        if record.superseded and presence != "abandoned":
            continue
        is_folder = bool(entry and entry.is_folder)
        parsed = parse_name(entry.name if entry else name, is_folder=is_folder) or Name()
        checkpoints.append(
            Checkpoint(
                step,
                posixpath.join(folder or "", entry.name) if entry else posixpath.join(logged, name),
                presence,
                entry.size if entry and not is_folder and presence != "overwritten" else None,
                record.place,
                record.save.best_of,
                numbered=parsed.is_numbered,
                is_folder=is_folder,
                unconfirmed=not record.confirmed and run.outcome != "finished",
                logged_earlier="step=" in name,
                scores=parsed.scores,
            )
        )
    return checkpoints, {folder for folder in folders.values() if folder is not None}


def _step_of(record: SaveRecord, name: str, run: Record) -> float | None:
    if record.save.step is not None or record.superseded:
        return record.step
    if scores := run.series.get(record.save.best_of or ""):
        # It holds the weights that the next line of that series scores.
        start = int(scores.steps.searchsorted(record.step or 0))
        for index in range(start, min(start + 3, len(scores))):
            place = scores.place(index)
            if place is None or place.file != record.place.file or place > record.place:
                return float(scores.steps[index])
    if (scores := run.series.get(names.VAL_LOSS)) and run.axis == "step":
        # It follows a validation whose step the training lines have not reached yet.
        index = int(scores.steps.searchsorted(record.step or 0, "right"))
        place = scores.place(index) if index < len(scores) else None
        if place and place.file == record.place.file and place < record.place:
            return float(scores.steps[index])
    # The last step that was printed may be some steps before the one that was saved.
    parsed = parse_name(name) or Name()
    named = parsed.number if parsed.step is None else parsed.step
    if named is not None and record.step is not None and run.axis == "step":
        return named if 0 <= named - record.step <= run.stride else record.step
    epoch = parsed.as_epoch
    if epoch is not None and run.axis == "epoch" and run.first:
        # The save may come before its epoch's line. No name counts from 2, or precedes epoch 0.
        saves_first = run.first.step == 1 or run.saves[0].step is None
        if saves_first and epoch == (run.first.step if record.step is None else record.step + 1):
            return epoch
    return record.step
