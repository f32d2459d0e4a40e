"""Made-up logs, for tests of a run's state and events."""

import time

from support import jobs
from support.jobs import log_text
from support.logs import run_of

#: A training that has made 49 of 100 steps, one a second.
STAMPED = log_text(1, 49, at=0)
START_UP = "initialized process group\nloading the dataset\nbuilding the model\n"
FALLING = [round(jobs.loss(step), 4) for step in range(1, 101)]


def stamped(seconds, text):
    """A line that was written so many seconds after the last step of `STAMPED`."""
    return time.strftime("%F %T ", time.gmtime(1.7e9 + 49 + seconds)) + text + "\n"


def state(text, after=0):
    """The state of a run, so many seconds after its log was last written."""
    run = run_of(text)
    return run.status(run.reading.modified + after).state


def every_20_s(until, text):
    return "".join(stamped(at, text.format(at // 20)) for at in range(20, until, 20))


def event_steps(text):
    return [(event.kind, event.step) for event in run_of(text).findings.events]


def log_of(**columns):
    rows = enumerate(zip(*columns.values(), strict=True), 1)
    return "".join(
        f"step {step}/1000 | {' | '.join(map('{} {:.4f}'.format, columns, row))}\n"
        for step, row in rows
    )
