"""Groups real files into jobs without analysing them, which keeps a test to a few milliseconds."""

import json
import struct
import zlib
from dataclasses import replace
from pathlib import Path

from support.jobs import files
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.grouping import Grouper
from trainwatch.core.discovery.job import FileRecord
from trainwatch.core.discovery.targets import Resolver
from trainwatch.core.ingest.follower import ReadMode, follower_for

#: What was read, by a file's path and bytes. Many tests write the same files.
_READ = {}


class GroupedJob:
    """A job, with its files known by the paths that the test gave."""

    def __init__(self, job, by_key):
        members = list(job.tree.members())
        self.name, self.key, self.doubts = job.name, job.key, job.doubts
        self.files = [by_key[member.key].address for member in members]
        self.ranks = [member.rank for member in members]
        self.main = by_key[job.main].address
        self.reasons = {by_key[key].address: why for key, why in job.reasons.items()}
        self._job, self._by_key = job, by_key

    @property
    def record(self):
        return self._job.record(self._by_key)


def _records_of(target, separate):
    path = target.location.path
    key = (path, Path(path).read_bytes(), target.origin, separate)
    if key not in _READ:
        follower = follower_for(target, ReadOptions(separate=separate), ReadMode(live=False))
        while follower.advance():
            pass
        _READ[key] = follower.runs()
        follower.close()
    return [FileRecord(target, run.format, run.record, run.label) for run in _READ[key]]


def read(contents, *sources, separate=False, slurm=None):
    """Writes the files and reads them. `slurm` maps a path to the name and id of its Slurm job."""
    files(contents)
    targets = Resolver(sources or ["."], connect=None, consult=not separate).search().targets
    for index, target in enumerate(targets):
        if job := (slurm or {}).get(target.location.path):
            targets[index] = replace(target, origin="named", name=job[0], slurm_id=job[1])
    return [record for target in targets for record in _records_of(target, separate)]


def jobs_of(contents, *sources, join=False, separate=False, slurm=None):
    records = read(contents, *sources, separate=separate, slurm=slurm)
    by_key = {record.key: record for record in records}
    jobs = Grouper(join=join, separate=separate).group(records).jobs
    return [GroupedJob(job, by_key) for job in jobs]


def the_job(contents, *sources, **options):
    """Returns the one job that all of the files make."""
    (job,) = jobs_of(contents, *sources, **options)
    assert len(job.files) == len(contents), job.files
    return job


def file_lists(contents, *sources, **options):
    """Returns each job's files in alphabetical order, such as `["a.err a.out", "b.out"]`."""
    return sorted(" ".join(sorted(job.files)) for job in jobs_of(contents, *sources, **options))


def are_joined(contents, *sources, **options):
    """True if all of the files make one job, and False if no two of them do."""
    sizes = [len(job.files) for job in jobs_of(contents, *sources, **options)]
    assert sizes == [len(contents)] or set(sizes) == {1}, sizes
    return sizes == [len(contents)]


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, data):
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def wandb_file(run_id, losses, *, finished=False, root=""):
    """Returns `{path: bytes}` for a small W&B run, in the folder that W&B would give it."""
    records = [_field(17, _field(1, run_id.encode()))]
    for step, loss in losses.items():
        row = {"loss": loss, "_step": step, "_timestamp": 1.7e9 + step}
        items = (_field(1, k.encode()) + _field(16, json.dumps(v).encode()) for k, v in row.items())
        records.append(_field(2, b"".join(_field(1, item) for item in items)))
    if finished:
        records.append(_field(18, b"\x08\x00"))
    frames = (struct.pack("<IH", zlib.crc32(b"\1" + r), len(r)) + b"\1" + r for r in records)
    path = f"{root}{wandb_folder(run_id)}/run-{run_id}.wandb"
    return {path: b":W&B\xe1\xbe\x00" + b"".join(frames)}


def wandb_folder(run_id):
    return f"wandb/run-20231114_221320-{run_id}"


def mentions_wandb(run_id):
    return f"wandb: Run data is saved locally in {wandb_folder(run_id)}\n"
