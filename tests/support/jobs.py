"""Files of made-up jobs, for tests of grouping and merging."""

import json
import math
import os
import random
import struct
import time
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from support.logs import TRACEBACK, append, runs_in, write
from trainwatch.core.reports.summary import summarize

ERROR = TRACEBACK + "ValueError: corrupt sample\n"
VICTIM = TRACEBACK + "RuntimeError: Connection closed by peer\n"


def loss(step, seed=0):
    return 1 + 8 / math.sqrt(step + 4) + random.Random(f"{step} {seed}").gauss(0, 0.05)


def log_text(first=1, last=40, *, every=1, seed=0, total=100, at=None, prefix=""):
    """`at` is the time of step 0, for a log with timestamps and a step a second."""
    lines = []
    for step in range(first, last + 1, every):
        stamp = "" if at is None else time.strftime("%F %T ", time.gmtime(1.7e9 + at + step))
        of = f"/{total}" if total else ""
        lines.append(f"{stamp}{prefix}step {step}{of} | loss {loss(step, seed):.4f} | lr 3e-04\n")
    return "".join(lines)


def table_text(first=1, last=40, *, seed=0, shift=0):
    rows = (f"{n + shift},{loss(n, seed)},{1 - 1 / (n + 1)}\n" for n in range(first, last + 1))
    return "step,train_loss,train_acc\n" + "".join(rows)


def state_text(last, *, every=10, seed=0, total=100, **more):
    history = [{"loss": loss(n, seed), "step": n} for n in range(every, last + 1, every)]
    return json.dumps(
        {"global_step": last, **more, "log_history": history, "max_steps": total}, indent=1
    )


def curve(first=1, last=40, *, every=1, seed=0):
    return {step: loss(step, seed) for step in range(first, last + 1, every)}


def _framed(event):
    data = event.SerializeToString()
    length = struct.pack("<Q", len(data))
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (length, data))


def _scalars(curves, opened):
    for step, tag, value in sorted((s, tag, v) for tag, c in curves.items() for s, v in c.items()):
        event = Event(wall_time=opened + step, step=step)
        event.summary.value.add(tag=tag, simple_value=value)
        yield _framed(event)


def event_file(folder, curves, *, opened=1_700_000_000):
    """Returns `{path: bytes}`. `curves` maps each tag to its values by step, a step a second."""
    header = _framed(Event(wall_time=opened, file_version="brain.Event:2"))
    path = Path(folder) / f"events.out.tfevents.{opened}.host.1.0"
    return {str(path): b"".join([header, *_scalars(curves, opened)])}


def events(folder, curves, *, opened=1_700_000_000):
    """Writes an event file, or adds to it."""
    ((name, data),) = event_file(folder, curves, opened=opened).items()
    if os.path.exists(name):
        append(name, b"".join(_scalars(curves, opened)))
        return Path(name)
    return write(Path(name), data)


def files(contents):
    for name, text in contents.items():
        write(Path(name), text)


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def groups(*sources, **options):
    """Each run's files, by the run's name."""
    runs = runs_in(*(sources or ["."]), **options)
    return {run.name: sorted(file.address for file in run.files) for run in runs}


def sizes(*sources, **options):
    return sorted(map(len, groups(*sources, **options).values()))


def the_run(*sources, **options):
    (run,) = runs_in(*(sources or ["."]), **options)
    return run


def summary(*sources, **options):
    return summarize(the_run(*sources, **options), time.time())
