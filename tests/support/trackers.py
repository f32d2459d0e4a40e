"""Gathers the rows and notes that a reader gives, by run, without the rest of the product."""

from collections import defaultdict
from pathlib import Path

from trainwatch.parsers.batch import STEP, TIME, is_series
from trainwatch.parsers.columns import present
from trainwatch.parsers.failures.sign import Sign
from trainwatch.parsers.format import Reread
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.notes import Ending, RunName, Setting
from trainwatch.parsers.reader import reader_for

FIXTURES = Path(__file__).parent.parent / "trackers"


class Run:
    def __init__(self):
        self.series = defaultdict(list)
        self.times = defaultdict(list)
        self.offsets = defaultdict(list)
        #: The run's own steps, in the order in which they were given.
        self.ticks = []
        self.noted = []

    def notes(self, kind):
        return [noted.note for noted in self.noted if isinstance(noted.note, kind)]

    @property
    def name(self):
        return self.notes(RunName)[-1].name

    @property
    def settings(self):
        return {note.name: note.value for note in self.notes(Setting)}

    @property
    def ending(self):
        signs = sorted(self.notes(Sign), key=lambda sign: sign.role)
        return signs[0].ending if signs else [None, *self.notes(Ending)][-1]


class Observed:
    def __init__(self):
        self.runs = defaultdict(Run)
        self.format, self.reader = GENERIC, reader_for(GENERIC)
        self._fed = b""

    @property
    def run(self):
        return self.runs[""]

    @property
    def by_name(self):
        return {run.name: run for run in self.runs.values()}

    @property
    def skipped(self):
        return {what: count for what, count in self.reader.skipped.items() if count}

    @property
    def everything(self):
        """All that was observed, for comparing two readings. It is text, so NaN equals itself."""
        runs = [
            (key, sorted(run.series.items()), sorted(run.offsets.items()), run.ticks, run.noted)
            for key, run in sorted(self.runs.items())
        ]
        return repr((runs, self.skipped))

    def feed(self, data):
        self._fed += data
        try:
            self.take(self.reader.feed(data))
        except Reread as request:
            self.runs.clear()
            self.format, self.reader = request.format, reader_for(request.format)
            data, self._fed = self._fed, b""
            self.feed(data)
        return self

    def finish(self):
        return self.take(self.reader.finish())

    def take(self, batch):
        for kind, rows in batch.rows.items():
            run = self.runs[kind.run]
            if kind.counts:
                run.ticks += rows.get(STEP).tolist()
            for name in filter(is_series, rows.columns):
                own = rows.take(present(rows.get(name)))
                run.series[name] += zip(own.get(STEP).tolist(), own.get(name).tolist(), strict=True)
                run.times[name] += own.get(TIME).tolist()
                run.offsets[name] += own.offsets.tolist()
        for noted in batch.notes:
            self.runs[noted.run].noted.append(noted)
        return self


def observe(data, chunk=1 << 30):
    observed = Observed()
    for at in range(0, len(data), chunk):
        observed.feed(data[at : at + chunk])
    return observed.finish()
