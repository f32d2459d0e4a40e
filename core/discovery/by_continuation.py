"""Joins a file that resumes a training to the run that it resumes, as a later launch.

A resume starts near a step that the run has reached. That alone is not enough, because all the runs
of a sweep reach the same steps, so there must also be one of the kinds of `_Evidence`.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from trainwatch.core import wording
from trainwatch.core.discovery.file_kinds import natural_order, without_numbers
from trainwatch.core.discovery.group import FileGroup, join_as_launches
from trainwatch.core.discovery.layout import without_launch_marks
from trainwatch.core.runs.agreement import agreement
from trainwatch.core.runs.record import Record

#: The settings that differ between the runs of a sweep, and that a resume does not change.
_IDENTIFYING_SETTING = re.compile(
    r"(?:.*\.)?(?:(?:random_)?seed|fold|lr|learning_rate)", re.IGNORECASE
)
#: A killed job may lose the output that is still in its buffers. So its resume may start beyond its
#: last step, by this many reports or by this share of its steps, whichever is more.
_LOST_REPORTS = 3
_LOST_SHARE = 0.1
#: A training from scratch makes its first report after about one stride. A file whose first report
#: comes after more strides than this may be a resume.
_STRIDES_TO_FIRST_REPORT = 1.5
#: Unless a file says which run it resumes, it must start this many strides after that run's start.
_MIN_STRIDES_AFTER_START = 2
#: A file with more points than this before its first training step did not start at that step.
_STRAY_POINTS = 2
#: The loss after a resume differs from the loss before by at most this share, plus this many times
#: the range of the last losses before it.
_LOSS_JUMP = 0.3
_LOSS_RANGES = 2
#: The level of the loss is the median of this many points before the resume, and after it.
_POINTS_BEFORE, _POINTS_AFTER = 5, 3


class _Evidence(IntEnum):
    """What shows that a file resumes a run, from the weakest to the strongest."""

    NONE = 0
    NAMED_ALIKE = 1
    REPEATS_ITS_VALUES = 2
    LOADS_ITS_CHECKPOINT = 3
    SAME_TRACKER_RUN = 4


def group_by_continuation(groups: Sequence[FileGroup]) -> list[FileGroup]:
    """A file that could resume several runs stays apart, with a doubt that says so."""
    if not any(_may_be_a_resume(group) for group in groups):
        return list(groups)
    runs: list[FileGroup] = []
    for later in in_launch_order(groups):
        candidates = _likeliest_resumed(runs, later) if _may_be_a_resume(later) else {}
        if len(candidates) == 1:
            ((run, evidence),) = candidates.items()
            runs[runs.index(run)] = join_as_launches([run, later], _reason(evidence, run, later))
        elif candidates:
            doubt = (
                f"{later.main.address} resumes one of {len(candidates)} runs, and nothing tells "
                "which; name both files with --join"
            )
            runs.append(replace(later, doubts=(*later.doubts, doubt)))
        else:
            runs.append(later)
    return runs


def _likeliest_resumed(runs: Sequence[FileGroup], later: FileGroup) -> dict[FileGroup, _Evidence]:
    """Returns the runs with the strongest evidence. Those in the same folder win a tie."""
    found = {run: evidence for run in runs if (evidence := _evidence(run, later))}
    strongest = max(found.values(), default=_Evidence.NONE)
    tied = [run for run in found if found[run] == strongest]
    return dict.fromkeys([run for run in tied if _share_a_folder(run, later)] or tied, strongest)


def _share_a_folder(one: FileGroup, other: FileGroup) -> bool:
    return posixpath.dirname(one.main.path) == posixpath.dirname(other.main.path)


def in_launch_order(groups: Sequence[FileGroup]) -> list[FileGroup]:
    """Orders the groups of each record type as they were probably launched.

    Their own timestamps decide if all have some. Otherwise the numbers in their names decide if the
    names differ in nothing else, as in `slurm-9.out` and `slurm-10.out`. Otherwise their first
    steps decide.
    """
    ordered = sorted(groups, key=lambda group: natural_order(group.first.path))
    for types in {group.types for group in ordered if group.has_metrics}:
        places = [index for index, group in enumerate(ordered) if group.types == types]
        alike = [ordered[index] for index in places]
        if all(_start_time(group) is not None for group in alike):
            alike.sort(key=lambda group: _start_time(group) or 0)
        elif len({without_numbers(group.first.path) for group in alike}) > 1:
            alike.sort(key=first_step)
        for index, group in zip(places, alike, strict=True):
            ordered[index] = group
    # A launch that loaded a checkpoint and then died has no step, but it cannot be the first.
    first_trained = next((index for index, group in enumerate(ordered) if group.has_metrics), 0)
    early = [group for group in ordered[:first_trained] if group.record.clues.loaded]
    return [group for group in ordered if group not in early] + early


def first_step(group: FileGroup) -> float:
    first = group.record.training_start
    return first.step if first else 0


def _start_time(group: FileGroup) -> float | None:
    first = group.record.training_start
    return first.stamp if first and np.isfinite(first.stamp) else None


def _may_be_a_resume(group: FileGroup) -> bool:
    record, start = group.record, group.record.training_start
    if group.consulted or record.axis == "record":
        return False
    if start is None:
        return record.clues.loaded is not None and not group.has_metrics
    return bool(start.resumed_from) or start.step > max(1, _STRIDES_TO_FIRST_REPORT * record.stride)


def _are_slurm_jobs(*groups: FileGroup) -> bool:
    """Such groups may be joined despite different names, as Slurm gave those and not the user."""
    return all(group.main.target.slurm_id for group in groups)


def _is_submitted_again(run: FileGroup, later: FileGroup) -> bool:
    """Whether they are Slurm jobs of one name, and not different tasks of an array."""
    targets = (run.main.target, later.main.target)
    names = {(target.name, (target.slurm_id or "").partition("_")[2]) for target in targets}
    return len(names) == 1 and _are_slurm_jobs(run, later)


def _evidence(run: FileGroup, later: FileGroup) -> _Evidence:
    """Returns the strongest evidence that `later` resumes `run`."""
    earlier, record = run.record, later.record
    names_allow_it = run.may_join(later) or _are_slurm_jobs(run, later)
    if run.consulted or earlier.step is None or not names_allow_it:
        return _Evidence.NONE
    loads = _loads_a_checkpoint_of(record, earlier)
    if not later.has_metrics:
        # An evaluation also loads a checkpoint and makes no step, but it has another name.
        is_relaunch = loads and _are_named_alike(run, later) and earlier.outcome != "finished"
        return _Evidence.LOADS_ITS_CHECKPOINT if is_relaunch else _Evidence.NONE
    if run.types.isdisjoint(later.types):
        return _Evidence.NONE
    is_same_tracker_run = not earlier.clues.tracker_ids.isdisjoint(record.clues.tracker_ids)
    if not (loads or is_same_tracker_run):
        return _indirect_evidence(run, later)
    if not _starts_where_it_stopped(earlier, record, is_stated=True):
        return _Evidence.NONE
    return _Evidence.SAME_TRACKER_RUN if is_same_tracker_run else _Evidence.LOADS_ITS_CHECKPOINT


def _indirect_evidence(run: FileGroup, later: FileGroup) -> _Evidence:
    """Judges by names and values, for a file that does not say which run it resumes."""
    earlier, record = run.record, later.record
    named_alike = _are_named_alike(run, later)
    if not (named_alike or _share_a_folder(run, later)):
        return _Evidence.NONE
    if not _starts_where_it_stopped(earlier, record, is_stated=False):
        return _Evidence.NONE
    if _differ_in_settings(earlier, record) or _loads_from_another_folder(record, earlier):
        return _Evidence.NONE
    if (agreed := agreement(earlier, record)) and agreed.steps.step(0) == 0:
        return _Evidence.REPEATS_ITS_VALUES
    # Similar names alone are too weak a reason to discard half of the earlier run's steps.
    keeps_most = 2 * first_step(later) > (earlier.step or 0)
    if named_alike and keeps_most and run.may_join(later) and _loss_continues(earlier, record):
        return _Evidence.NAMED_ALIKE
    return _Evidence.NONE


def _are_named_alike(run: FileGroup, later: FileGroup) -> bool:
    ours, theirs = (without_launch_marks(group.main.path) for group in (run, later))
    return ours == theirs or _is_submitted_again(run, later)


def _starts_where_it_stopped(earlier: Record, later: Record, *, is_stated: bool) -> bool:
    """Whether the steps and times of `later` fit a resume of `earlier`.

    `is_stated` says that `later` names the checkpoint or the tracker's run of `earlier`. It may
    then start anywhere after the first step of `earlier`, even far beyond its last.
    """
    if not (earlier.first and later.training_start and earlier.step is not None):
        return False
    # If each file has only one report, the step of the first is the best guess at the stride.
    stride = max(earlier.stride, later.stride) or earlier.first.step
    start = later.training_start.step
    if earlier.axis != later.axis or (is_stated and start <= earlier.first.step):
        return False
    if not is_stated and start < earlier.first.step + _MIN_STRIDES_AFTER_START * stride:
        return False
    if any(len(series.before(start - stride)) > _STRAY_POINTS for series in later.stored.values()):
        return False  # It ran from the beginning, and only began to report its loss late.
    if start - earlier.step > max(_LOST_REPORTS * stride, _LOST_SHARE * earlier.step):
        return is_stated
    # A branch from the middle of a training that has finished, or that went on, is another run.
    if earlier.outcome == "finished" and start < earlier.step - stride:
        return False
    if earlier.stamped and later.stamped and earlier.clock:
        return not later.training_start.stamp < earlier.clock.last
    return True


def _folder_and_name(path: str) -> tuple[str, ...]:
    """Returns the last two parts of a path, as one log may give it in full and another not."""
    return tuple(posixpath.normpath(path.replace("\\", "/")).split("/")[-2:])


def _loads_a_checkpoint_of(later: Record, earlier: Record) -> bool:
    loaded = later.clues.loaded
    saved = (_folder_and_name(record.save.path) for record in earlier.saves if record.save.path)
    return loaded is not None and _folder_and_name(loaded) in saved


def _loads_from_another_folder(later: Record, earlier: Record) -> bool:
    """Whether `earlier` names the folders that it saves to, and `later` loads from another."""
    loaded = later.clues.loaded
    folders = {_folder_and_name(r.save.path)[:-1] for r in earlier.saves if r.save.path} - {()}
    return bool(loaded and folders and _folder_and_name(loaded)[:-1] not in {(), *folders})


def _differ_in_settings(earlier: Record, later: Record) -> bool:
    return any(
        _IDENTIFYING_SETTING.fullmatch(name) and later.settings.get(name, value) != value
        for name, value in earlier.settings.items()
    )


def _loss_continues(earlier: Record, later: Record) -> bool:
    """Whether the loss stays at its level. A new training that counts on has a far higher one."""
    after = later.series.headline()
    before = earlier.series.get(after.name) if after else None
    if not (after and before):
        return False
    end = before.nearest(float(after.steps[0])) + 1
    around = (before.values[:end][-_POINTS_BEFORE:], after.values[:_POINTS_AFTER])
    ours, theirs = (values[np.isfinite(values)] for values in around)
    if not (len(ours) and len(theirs)):
        return True
    level = float(np.median(ours))
    allowed = _LOSS_JUMP * abs(level) + _LOSS_RANGES * np.ptp(ours)
    return bool(abs(np.median(theirs) - level) <= allowed)


def _reason(evidence: _Evidence, run: FileGroup, later: FileGroup) -> str:
    name, first = posixpath.basename(run.main.path), later.record.training_start
    if evidence == _Evidence.LOADS_ITS_CHECKPOINT or first is None:
        return f"it resumes from {later.record.clues.loaded}, which an earlier launch saved"
    where = f"{later.record.axis} {wording.step(first.step)}"
    return f"it takes up at {where}, which {name} had reached"
