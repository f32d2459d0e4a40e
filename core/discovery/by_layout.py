"""Joins files whose paths differ only by stream, rank, node, attempt or split.

The files of one job are taken apart level by level: into attempts, then nodes, then ranks, then
streams. Each level returns one group if it could join its files, and several if it could not. A
level joins nothing if the one below it has left files apart.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trainwatch.core.discovery.file_kinds import is_console_output, natural_order
from trainwatch.core.discovery.group import (
    FileGroup,
    bucket_by,
    join_as_launches,
    join_side_by_side,
)
from trainwatch.core.discovery.job import Member
from trainwatch.core.discovery.layout import (
    PathLayout,
    layout_of,
    training_pattern,
    validation_pattern,
    without_rank,
)
from trainwatch.core.discovery.walking import TRAINER_STATE
from trainwatch.core.runs.agreement import agreement, contradict
from trainwatch.core.runs.record import Record

#: The workers of one job report a step within this many seconds of each other.
_LOCKSTEP_SECONDS = 2.0
#: A W&B file with this many points records the training itself, and not only its result.
_ENOUGH_POINTS = 3


def group_by_layout(groups: Sequence[FileGroup]) -> list[FileGroup]:
    """Each of the given groups must have exactly one file."""
    jobs = []
    for siblings in bucket_by(groups, _job_key).values():
        jobs += _join_siblings(siblings) if len(siblings) > 1 else siblings
    return _join_validation_files(jobs)


def _layout(group: FileGroup) -> PathLayout:
    return layout_of(group.main.path)


def _job_key(group: FileGroup) -> object:
    """Returns a value that is equal for files that may belong to one job."""
    file = group.main
    if file.target.slurm_id:
        return file.target.slurm_id
    if file.path.endswith(TRAINER_STATE):
        return file.path.replace("/checkpoint-*/", "/")
    return _layout(group).job


def _join_siblings(siblings: list[FileGroup]) -> list[FileGroup]:
    if len({name for group in siblings for name in group.given_names}) > 1:
        return siblings
    first = siblings[0].main
    if first.target.slurm_id:
        return [
            join_side_by_side(siblings, "Slurm names it as the job's output", same_counter=True)
        ]
    if first.path.endswith(TRAINER_STATE):
        apart = contradict(siblings[0].record, siblings[1].record)
        return (
            siblings if apart else [join_side_by_side(siblings, "it is the same trainer's state")]
        )
    return _join_attempts(siblings)


def _join_attempts(siblings: list[FileGroup]) -> list[FileGroup]:
    attempts = bucket_by(siblings, lambda group: _layout(group).attempt or 0)
    launches = [_join_workers(attempts[number]) for number in sorted(attempts)]
    if any(len(launch) > 1 for launch in launches):
        return [group for launch in launches for group in launch]
    job = join_as_launches([group for (group,) in launches], "it is a later attempt")
    return [_named_without_rank(job) if len(launches) > 1 else job]


def _join_workers(siblings: list[FileGroup]) -> list[FileGroup]:
    by_worker = bucket_by(siblings, lambda group: _layout(group).worker or "")
    groups = [
        g for worker in sorted(by_worker, key=natural_order) for g in _join_ranks(by_worker[worker])
    ]
    if len(groups) != len(by_worker) or len(groups) == 1 or not _work_together(groups):
        return groups
    why = "it is another node's or task's file"
    return [_named_without_rank(join_side_by_side(groups, why, same_counter=True))]


def _work_together(groups: Sequence[FileGroup]) -> bool:
    """Whether files such as `task0.log` and `task1.log` are from one job.

    Unrelated jobs are given such names too, so their records must show it.
    """
    records = [group.record for group in groups if group.has_metrics]
    if len(records) < 2:
        return True
    first, *others = records
    if all(record.stamped for record in records):
        return all(_in_lockstep(first, other) for other in others)
    if not all(_are_at_the_same_step(first, other) for other in others):
        return False
    layouts = [_layout(group) for group in groups]
    workers = [layout.worker for layout in layouts if layout.worker and not layout.is_known_layout]
    if all("node" in worker for worker in workers):
        return True
    # Workers of one job report the same loss, but so do an array's tasks that share a seed.
    are_tasks = any("task" in worker.lower() for worker in workers)
    return not are_tasks and all(agreement(first, other) for other in others)


def _are_at_the_same_step(one: Record, other: Record) -> bool:
    return abs((other.step or 0) - (one.step or 0)) <= one.stride and other.total == one.total


def _in_lockstep(one: Record, other: Record) -> bool:
    """Whether both reached their last shared step, and half of it, at the same time."""
    if not (one.clock and other.clock):
        return False
    last = min(one.clock.steps[-1], other.clock.steps[-1])
    moments = (
        [float(clock.values[clock.nearest(step)]) for clock in (one.clock, other.clock)]
        for step in (last / 2, last)
    )
    return all(abs(ours - theirs) <= _LOCKSTEP_SECONDS for ours, theirs in moments)


def _join_ranks(siblings: list[FileGroup]) -> list[FileGroup]:
    layout = _layout(siblings[0])
    if layout.is_known_layout and layout.rank is None:
        return [_join_wandb_run(siblings)]
    by_rank = bucket_by(siblings, lambda group: _layout(group).rank)
    # Rank 0 often writes `log.txt`, while the others write `log.txt.rank1` and so on.
    if None in by_rank and 0 not in by_rank and 1 in by_rank:
        by_rank[0] = by_rank.pop(None)
    ranks = sorted(rank for rank in by_rank if rank is not None)
    are_ranks = layout.is_known_layout or _look_like_ranks(ranks)
    streams = {
        rank: list(_join_streams([g.with_rank(rank) for g in groups] if are_ranks else groups))
        for rank, groups in by_rank.items()
    }
    if not are_ranks or any(len(streams[rank]) > 1 for rank in ranks):
        return [group for groups in streams.values() for group in groups]
    job = join_side_by_side(
        [streams[rank][0] for rank in ranks], "it is another rank's file", same_counter=True
    )
    return [_named_without_rank(job), *streams.get(None, [])]


def _look_like_ranks(numbers: Sequence[int]) -> bool:
    """Ranks include 0 or are consecutive. `rank4` and `rank16` are more likely two adapters."""
    return len(numbers) > 1 and (numbers[0] == 0 or numbers[-1] - numbers[0] == len(numbers) - 1)


def _join_wandb_run(files: list[FileGroup]) -> FileGroup:
    """W&B's copy of the console gives series only if the script logged little to W&B itself."""
    logged = max((_point_count(group) for group in files if group.main.format.tracker), default=0)
    members = [
        replace(group, tree=Member(group.main.key, is_copy=True), types=frozenset())
        if group.main.role == "log" and logged >= min(_point_count(group), _ENOUGH_POINTS)
        else group
        for group in files
    ]
    return join_side_by_side(members, "it lies in the same W&B run's folder")


def _point_count(group: FileGroup) -> int:
    return len(group.record.series.headline() or ())


def _join_streams(siblings: list[FileGroup]) -> Iterator[FileGroup]:
    """Joins `a.err` to `a.out`. `a.log` and `a.txt` stay apart, as neither is an error stream."""
    extras = [g for g in siblings if _layout(g).is_error_stream or _layout(g).is_debug_copy]
    outputs = [group for group in siblings if group not in extras]
    consoles = [group for group in outputs if is_console_output(group.main.path)] or outputs
    if len(consoles) != 1 or not extras:
        yield from siblings
        return
    why = "it is the same job's error stream or debug log"
    yield join_side_by_side([consoles[0], *extras], why, same_counter=True)
    yield from (group for group in outputs if group is not consoles[0])


def _named_without_rank(job: FileGroup) -> FileGroup:
    return job if len(job.files) == 1 else replace(job, name_path=without_rank(job.first.path))


def _join_validation_files(groups: list[FileGroup]) -> list[FileGroup]:
    """Joins `valid.log` to the `train.log` beside it, or `val.csv` to `train.csv`."""
    with_metrics = [group for group in groups if group.has_metrics]
    trainings = {training_pattern(group.main.path): group for group in with_metrics}
    for validation in with_metrics:
        pattern = validation_pattern(validation.main.path)
        training = trainings.pop(pattern, None) if pattern else None
        if training is None or len(validation.files) > 1 or not training.may_join(validation):
            continue
        # A file such as `train_val.log` fits both roles, and may have been joined already.
        if training in groups and validation in groups:
            joined = _join_validation(training, validation)
            groups = [joined if g is training else g for g in groups if g is not validation]
    return groups


def _join_validation(training: FileGroup, validation: FileGroup) -> FileGroup:
    # A bare `loss` is the validation loss here, unless the file only repeats the training's values.
    if not agreement(training.record, validation.record):
        validation = validation.with_series_renamed(names_in_split(validation.record, "val"))
    why = f"it holds the validation for {posixpath.basename(training.main.path)}"
    return join_side_by_side([training, validation.with_split("val")], why)


def names_in_split(record: Record, split: str) -> dict[str, str]:
    """Maps `train/loss` to `val/loss`, for a file whose path shows the split of its results.

    The epoch and the learning rate belong to no split, and keep their names.
    """
    names = record.stored.names
    renamed = {
        name: split + name.removeprefix("train") for name in names if name.startswith("train/")
    }
    return {
        old: new
        for old, new in renamed.items()
        if new not in names and not old.endswith(("/epoch", "/lr"))
    }
