"""The simplest log of steps, and the state that a log is in."""

import time

from support.logs import run_of

DAY = 86400


def steps(last, line="step {n} loss {x}"):
    return "".join(line.format(n=n, x=f"{1 / n:.3f}") + "\n" for n in range(1, last + 1))


def states(text):
    """Just after its last line, and a day later."""
    run, now = run_of(text), time.time()
    return run.status(now).state, run.status(now + DAY).state
