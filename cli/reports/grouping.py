"""Which files made each run, and why: the first part of `trainwatch explain`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import RunFile, Snapshot
from trainwatch.core.live.once import ReadResult

_MAX_UNUSED_FILES_LISTED = 20


def grouping_report(outcome: ReadResult) -> Iterator[str]:
    """The report's lines. There are none if every file was named and is a run by itself."""
    searched = any(file.target.origin == "found" for file in outcome.files.values())
    has_news = searched or outcome.left_out
    if not (has_news or any(len(run.files) > 1 or run.doubts for run in outcome.runs)):
        return
    for run in outcome.runs:
        yield from _one_run(run)
    if outcome.unused or outcome.left_out:
        yield "Part of no run"
        for file in outcome.unused[:_MAX_UNUSED_FILES_LISTED]:
            why = "a table of results, with no step" if file.record.has_metrics else "no metrics"
            why = "settings of no one job" if file.role == "settings" else why
            yield f"  {file.reading.problem or f'{file.address}: {why}'}"
        if len(outcome.unused) > _MAX_UNUSED_FILES_LISTED:
            yield f"  and {len(outcome.unused) - _MAX_UNUSED_FILES_LISTED:,} more files"
        yield from (f"  {sentence}" for sentence in outcome.left_out)
        yield ""
    yield "If that is wrong, --separate makes each file a run, and --join makes the sources one."
    if len(outcome.runs) > 1:
        yield "Name a file to see how it was read."


def _one_run(run: Snapshot) -> Iterator[str]:
    folders = zip(*(file.address.split("/")[:-1] for file in run.files), strict=False)
    shared = "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, folders))
    where = f" in {shared}/" if shared else ""
    yield f"{run.name}: {wording.counted(len(run.files), 'file')}{where}"
    paths = (file.address.removeprefix(f"{shared}/" if shared else "") for file in run.files)
    for path, file in zip(paths, run.files, strict=True):
        yield f"  {path}  ({_role_of(file)})"
        if file.why:
            yield f"      {file.why}"
    yield from (f"  doubt: {doubt}" for doubt in run.doubts)
    yield ""


def _role_of(file: RunFile) -> str:
    words = [file.role if file.role != "metrics" else f"{file.reading.format.name} metrics"]
    if file.rank is not None:
        words.append(f"rank {file.rank}")
    if file.consulted:
        words.append("only for its ending and settings")
    return ", ".join(words)
