"""Writes TensorBoard event files."""

from pathlib import Path

from tensorboardX import SummaryWriter


def event_file(write):
    with SummaryWriter("tb") as writer:
        write(writer)
    return next(Path("tb").iterdir()).read_bytes()
