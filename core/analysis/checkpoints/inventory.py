"""Every checkpoint of a run: those that its log announces, and those found on disk beside it."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from trainwatch.core.analysis.checkpoints.locating import Surroundings
from trainwatch.core.discovery.checkpoint_names import step_in
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.record import Record, SaveRecord
from trainwatch.core.runs.series_set import SeriesSet

Presence = Literal["saved", "incomplete", "deleted", "overwritten", "abandoned", "unknown"]

#: Measuring a folder means listing it, so only the latest are measured.
_MEASURED_FOLDERS = 40


@dataclass(frozen=True)
class Checkpoint:
    step: float
    #: Opens from the current folder if it is on disk; otherwise as the log names it.
    path: str
    #: `abandoned` is on disk, but holds a step that a restart has since superseded.
    presence: Presence
    size: int | None = None
    place: Place | None = None
    best_of: str | None = None
    #: Its name is its step's alone, so no later save will write over it.
    numbered: bool = False


def take_inventory(run: Record, series: SeriesSet, around: Surroundings) -> list[Checkpoint]:
    """Checkpoints in order of step."""
    announced, folders = _announced(run, series, around)
    known = {checkpoint.path for checkpoint in announced}
    found = [c for c in _on_disk(run, series, around, folders) if c.path not in known]
    checkpoints = sorted(announced + found, key=lambda checkpoint: checkpoint.step)
    if not any(c.presence in ("saved", "incomplete", "abandoned") for c in checkpoints):
        return [replace(checkpoint, presence="unknown") for checkpoint in checkpoints]
    checkpoints = _measured(checkpoints, around)
    return [
        replace(c, path=around.files.address(c.path)) if c.presence != "deleted" else c
        for c in checkpoints
    ]


def _step_of(record: SaveRecord, series: SeriesSet) -> float | None:
    scores = series.get(record.save.best_of or "")
    if scores and record.save.step is None and not record.superseded:
        start = int(scores.steps.searchsorted(record.step or 0))
        for index in range(start, min(start + 3, len(scores))):
            place = scores.place(index)
            if place is None or place.file != record.place.file or place > record.place:
                return float(scores.steps[index])
    return record.step


def _announced(
    run: Record, series: SeriesSet, around: Surroundings
) -> tuple[list[Checkpoint], set[str]]:
    names_in: dict[str, set[str]] = defaultdict(set)
    saves = []
    for index, record in enumerate(run.saves):
        if record.save.path and (step := _step_of(record, series)) is not None:
            logged, name = posixpath.split(record.save.path.replace("\\", "/").rstrip("/"))
            names_in[logged].add(name)
            saves.append((index, record, step, logged, name))
    folders = {logged: around.folder_for(logged, names) for logged, names in names_in.items()}
    last_write = {(logged, name): index for index, _, _, logged, name in saves}
    finished = bool(run.launch.end and run.launch.end.ending.state == "finished")
    checkpoints = []
    for index, record, step, logged, name in saves:
        folder = folders[logged]
        entry = None if folder is None else around.listing(folder).get(name)
        presence: Presence = "saved"
        if entry is None:
            presence = "deleted"
        elif last_write[logged, name] != index:
            presence = "overwritten"
        elif record.superseded:
            presence = "abandoned"
        elif (not (record.confirmed or finished)) or not (entry.size or entry.is_folder):
            presence = "incomplete"
        if record.superseded and presence != "abandoned":
            continue
        checkpoints.append(
            Checkpoint(
                step,
                posixpath.join(logged if entry is None or folder is None else folder, name),
                presence,
                entry.size if entry and not entry.is_folder and presence != "overwritten" else None,
                record.place,
                record.save.best_of,
                numbered=step_in(name, is_folder=bool(entry and entry.is_folder)) is not None,
            )
        )
    return checkpoints, {folder for folder in folders.values() if folder is not None}


def _on_disk(
    run: Record, series: SeriesSet, around: Surroundings, announced_in: set[str]
) -> list[Checkpoint]:
    """Checkpoints that the log does not name, known by the step in their names."""
    starts = [float(series[name].steps[0]) for name in series.by_importance()[:2]]
    if not starts:
        return []
    reached = max(run.step or 0, *(float(series[n].steps[-1]) for n in series.by_importance()[:2]))

    def numbered_in(folder: str) -> list[Checkpoint]:
        found = []
        for name, is_folder, size, *_ in around.listing(folder).values():
            step = step_in(name, is_folder=is_folder, by_epoch=run.axis == "epoch")
            if step is not None and step <= reached + 1 and run.axis != "record":
                presence: Presence = "saved" if size or is_folder else "incomplete"
                path = posixpath.join(folder, name)
                found.append(
                    Checkpoint(step, path, presence, None if is_folder else size, numbered=True)
                )
        return found

    if announced_in and all(record.save.is_the_best for record in run.saves):
        return [checkpoint for f in sorted(announced_in) for checkpoint in numbered_in(f)]
    if announced_in:
        # This trainer announces its saves, so any others within the log's steps are not its own.
        return [c for f in sorted(announced_in) for c in numbered_in(f) if c.step < min(starts)]
    if any("/" in (r.save.path or "") and not r.save.is_the_best for r in run.saves):
        return []
    folder = around.likeliest([folder for folder in around.nearby() if numbered_in(folder)])
    return [] if folder is None else numbered_in(folder)


def _measured(checkpoints: list[Checkpoint], around: Surroundings) -> list[Checkpoint]:
    """Add the size of folders, and notice a last one that is still being filled."""
    folders = [i for i, c in enumerate(checkpoints) if c.size is None and c.presence == "saved"]
    usual = 1
    for index in folders[-_MEASURED_FOLDERS:]:
        checkpoint = checkpoints[index]
        entries = list(around.listing(checkpoint.path).values())
        inner = [
            nested
            for entry in [entry for entry in entries if entry.is_folder][:8]
            for nested in around.listing(posixpath.join(checkpoint.path, entry.name)).values()
        ]
        size = sum(entry.size for entry in entries + inner if not entry.is_folder)
        unfinished = index == folders[-1] and checkpoint.place is None and len(entries) < usual
        presence: Presence = "incomplete" if unfinished or not entries else "saved"
        checkpoints[index] = replace(checkpoint, size=size, presence=presence)
        usual = len(entries)
    return checkpoints
