"""Turns a file's recorders, which keep changing, into `FileRun`s, which never do."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.targets import Target
from trainwatch.core.ingest.ingest import Ingest
from trainwatch.core.ingest.reading import FileRun, Reading
from trainwatch.core.ingest.side_scores import SideScoreReader
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.recorder import Recorder


class FileRuns:
    """In a file of several runs, a run that has not changed stays the same object.

    The monitor compares these objects, and so builds no new snapshot for such a run.
    """

    def __init__(self, target: Target, options: ReadOptions, ingest: Ingest) -> None:
        self._target = target
        self._options = options
        self._ingest = ingest
        self._side_scores: SideScoreReader | None = None
        self._known: dict[str, FileRun] = {}
        self._shared_state: object = None

    def refresh_side_scores(self) -> bool:
        """Returns whether the files of scores beside the log have changed."""
        kind, location = self._ingest.format.side_scores, self._target.location
        if kind is None or location is None or location.is_pipe:
            return False
        self._side_scores = self._side_scores or SideScoreReader(location, kind)
        return self._side_scores.refresh()

    def current(self, reading: Reading, tail: Record | None) -> list[FileRun]:
        recorders, touched = self._ingest.runs, self._ingest.touched
        if len(recorders) == 1:
            touched.clear()
            return self._trainings(recorders[""], reading, tail)
        skipped = self._ingest.skipped + Counter(recorders[""].frozen(reading.end).skipped)
        state = (reading.catching_up, reading.loaded_share is None, str(reading.problem), skipped)
        known = self._known if state == self._shared_state else {}
        self._known = {
            label: known[label]
            if label in known and label not in touched
            else self._run(recorder.frozen(reading.end), skipped, reading, label)
            for label, recorder in recorders.items()
            if label
        }
        self._shared_state = state
        touched.clear()
        return list(self._known.values())

    def _trainings(
        self, recorder: Recorder, reading: Reading, tail: Record | None
    ) -> list[FileRun]:
        """Returns one run, or with `--separate` one for each training in the log."""
        if self._side_scores:
            recorder = self._side_scores.added_to(recorder)
        record, skipped = recorder.frozen(reading.end), self._ingest.skipped
        earlier = recorder.earlier_trainings
        last = self._run(record, skipped, reading, str(len(earlier) + 1) if earlier else "")
        if tail and reading.loaded_share is not None:
            last = replace(last, tail_preview=tail)
        ended = replace(reading, input_ended=True)
        numbered = enumerate(earlier, start=1)
        return [*(self._run(r, Counter(), ended, str(number)) for number, r in numbered), last]

    def _run(self, record: Record, skipped: Counter[str], reading: Reading, label: str) -> FileRun:
        if skipped:
            record = replace(record, skipped=skipped + Counter(record.skipped))
        if reading.format.tracker and reading.modified and record.stamped:
            # The file's time says little about a tracker's run: a database changes with any of its
            # runs, and W&B goes on recording a run that hangs. The last point's time is used.
            stamps = record.timeline.stamps
            latest = min(reading.modified, float(stamps[-1])) if len(stamps) else reading.modified
            reading = replace(reading, modified=latest)
            record = replace(record, launch=record.launch._replace(progressed_at=latest))
        return FileRun(self._target, reading.format, record, label, reading, self._options)
