"""Joins the TensorBoard event files of one folder, and of the sub-folders that its writer makes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.by_layout import names_in_split
from trainwatch.core.discovery.file_kinds import in_wandb_run, natural_order
from trainwatch.core.discovery.group import FileGroup, bucket_by, join_side_by_side
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names
from trainwatch.parsers.metrics import SPLITS, is_loss_like
from trainwatch.parsers.structured.series_names import series_for

#: `add_hparams` names its sub-folder by the time.
_HPARAMS_FOLDER = re.compile(r"\d{10}\.\d+")
_OPENED_AT = re.compile(r"tfevents\.(\d+)")


def is_event_file(group: FileGroup) -> bool:
    """Whether this module groups it. An event file in a W&B run's folder goes with that run."""
    return file_kinds.is_event_file(group.main.path) and not in_wandb_run(group.main.path)


def group_event_files(groups: Sequence[FileGroup]) -> list[FileGroup]:
    """Takes groups of one event file each, and returns one for each time that a trainer started."""
    if sum(not group.consulted for group in groups) == 1 and any(map(_is_named, groups)):
        return list(groups)  # A file that is named alone keeps the names of its series.
    placed = [_placed_in_run_folder(group) for group in groups]
    folders = bucket_by(placed, lambda g: (posixpath.dirname(g.name_path), g.main.target.name))
    return [
        join_side_by_side(launch, "the same job has written this event file", same_counter=True)
        for files in folders.values()
        for launch in _split_into_launches(files)
    ]


def _is_named(group: FileGroup) -> bool:
    return group.main.target.origin == "named"


def _placed_in_run_folder(group: FileGroup) -> FileGroup:
    """Treats a file in a writer's sub-folder as if it lay in the run's own, and renames its series.

    Keras writes `train/` and `validation/`, each with a series called `epoch_loss`.
    `add_scalars("loss", {"val": x})` writes `loss_val/` or `loss/val/`, with one called `loss`. In
    both cases only the folder tells the series apart.
    """
    folder, name = posixpath.split(group.main.path)
    above, own = posixpath.split(folder)
    tags = group.record.clues.tags
    if len(tags) == 1:
        ((series, tag),) = tags.items()
        # torch joins the tag and the key with an underscore, and tensorboardX with a slash.
        flat = tag.replace("/", "_") + "_"
        if above.endswith(f"/{tag}") or (own.startswith(flat) and own != flat):
            home = above.removesuffix(f"/{tag}")
            key = own if home != above else own.removeprefix(flat)
            # The tag may be only a chart's title, as in `add_scalars("curves", {"val_loss": x})`.
            words = set(re.split(r"[_ ]+", key.lower()))
            names_split_and_metric = words & SPLITS.keys() and words - SPLITS.keys()
            new_name = series_for(key if names_split_and_metric else f"{tag}/{key}")
            member = group.with_series_renamed({series: new_name})
            return replace(member, name_path=f"{home}/{name}")
    if split := SPLITS.get(own.lower()):
        member = group.with_series_renamed(names_in_split(group.record, split))
        member = member.with_split("train" if split == "train" else "val")
        return replace(member, name_path=f"{above}/{name}")
    if _HPARAMS_FOLDER.fullmatch(own):
        return replace(group, name_path=f"{above}/{name}")
    return group


def _split_into_launches(files: list[FileGroup]) -> list[list[FileGroup]]:
    """A file that writes the same curves as an earlier one begins another launch or training."""
    launches: list[list[FileGroup]] = []
    waiting: list[FileGroup] = []
    for file in sorted(files, key=_opening_order):
        waiting.append(file)
        if file.has_metrics:
            if not launches or any(
                _repeats_a_curve(known.record, file.record) for known in launches[-1]
            ):
                launches.append([])
            # A file without scalars may hold the settings of the launch that follows it.
            launches[-1] += waiting
            waiting = []
    if not launches:
        return [[file] for file in waiting]
    launches[-1] += waiting
    return launches


def _opening_order(group: FileGroup) -> tuple[int, list[str]]:
    name = posixpath.basename(group.main.path)
    opened = _OPENED_AT.search(name)
    return int(opened[1]) if opened else 0, natural_order(name + group.main.path)


def _repeats_a_curve(earlier: Record, later: Record) -> bool:
    """Whether the later file writes more of a curve that the earlier one has.

    An evaluation after training also repeats some names, but with one point each. It does not
    count.
    """
    return any(
        name in earlier.stored and (len(series) > 1 or _is_training_loss(name))
        for name, series in later.stored.items()
        if name not in (names.EPOCH, "train/hp_metric")
    )


def _is_training_loss(name: str) -> bool:
    return name.startswith("train/") and is_loss_like(name)
