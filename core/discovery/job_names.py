"""Gives each job its name: the user's, else its tracker's, else one from its path."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core.discovery.file_kinds import in_wandb_run
from trainwatch.core.discovery.job import FileRecord, Job, JobFiles
from trainwatch.core.discovery.naming import run_names
from trainwatch.core.sources.pipe import STDIN
from trainwatch.parsers.lines.text import printable


def with_names(jobs: Sequence[Job], files: JobFiles) -> list[Job]:
    """Returns the jobs with their names. Jobs that were given one name become `NAME/…`."""
    members = [[files[member.key] for member in job.tree.members()] for job in jobs]
    own = [_recorded_name(own_files) for own_files in members]
    paths = _name_paths(jobs, files)
    distinct = list(dict.fromkeys(path for path, name in zip(paths, own, strict=True) if not name))
    by_path = dict(zip(distinct, run_names(distinct), strict=True))
    given = [next((f.target.name for f in m if f.target.name), None) for m in members]
    counts, names = Counter(given), []
    for job, path, own_name, given_name in zip(jobs, paths, own, given, strict=True):
        main = files[job.main]
        automatic = own_name or by_path[path] + (f"/{main.label}" if main.label else "")
        if given_name and counts[given_name] > 1:
            names.append(f"{given_name}/{main.target.slurm_id or automatic}")
        else:
            names.append(given_name or automatic)
    names = _numbered_if_equal([printable(name) or "?" for name in names])
    return [replace(job, name=name) for job, name in zip(jobs, names, strict=True)]


def _recorded_name(files: Sequence[FileRecord]) -> str | None:
    """Returns the name that the files state, for a run that only a tracker has recorded.

    A run that is one of several in a file may be named by its label there.
    """
    recorded = [file for file in files if file.record.has_metrics] or files
    if all(file.format.tracker or in_wandb_run(file.path) for file in recorded):
        return next((file.record.clues.name for file in files if file.record.clues.name), None)
    label = files[0].label
    return label if not label.isdigit() and len(files) == 1 else None


def _name_paths(jobs: Sequence[Job], files: JobFiles) -> list[str]:
    """Returns each job's path without its rank, or with it if two jobs would share that path."""
    counts = Counter(job.name_path for job in jobs)
    paths = []
    for job in jobs:
        first = files.get(job.key, files[job.main])
        path = job.name_path if counts[job.name_path] == 1 else first.path
        is_local = first.target.location is None or first.target.location.files.local
        paths.append("/stdin" if path == STDIN else os.path.abspath(path) if is_local else path)
    return paths


def _numbered_if_equal(names: list[str]) -> list[str]:
    """Adds `/1`, `/2` and so on to equal names. A tracker lets several runs have one name."""
    counts, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name}/{seen[name]}" if counts[name] > 1 else name)
    return distinct
