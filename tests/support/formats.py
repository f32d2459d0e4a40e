"""Reads the logs that real trainers wrote, in `tests/logs/`."""

from support.logs import CAPTURED, run_of


def captured(name):
    return run_of((CAPTURED / f"{name}.log").read_bytes())
