"""Made-up sweeps, whose scores a test chooses."""

import json
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from support.logs import runs_in, write
from trainwatch.cli.main import trainwatch as cli
from trainwatch.core.analysis.sweeps.chart import Chart, Curve
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard

#: Steps from one validation to the next.
EVERY = 10


def trial(name, scores, *, total=None, ending="", saves=False, label="val_acc", **settings):
    """Writes a run with a validation for each score. It has finished unless `total` is higher."""
    total = total or EVERY * len(scores)
    lines = []
    for step in range(1, EVERY * len(scores) + 1):
        score = scores[(step - 1) // EVERY]
        loss = "nan" if score != score else f"{1 + 5 / step:.4f}"
        lines.append(f"step {step}/{total} | loss {loss}\n")
        if step % EVERY == 0:
            lines.append(f"step {step}/{total} | {label} {score:.4f}\n")
            if saves:
                write(Path(name, f"step_{step}.pt"), "weights")
                lines.append(f"Saved checkpoint to step_{step}.pt\n")
    if settings:
        write(Path(name, "config.json"), json.dumps(settings))
    return write(Path(name, "train.log"), "".join(lines) + ending)


def rising(last, count=4):
    return [last * (number + 1) / count for number in range(count)]


def board(**options):
    return leaderboard(runs_in("."), time.time(), **options)


def members(**options):
    return sorted(sorted(entry.name for entry in g.entries) for g in board(**options).groups)


def all_text(of):
    return " ".join([of.headline, *of.notes])


def one_line_chart(label="a", y=(1.0, 2.0, 3.0)):
    return Chart("step", "loss", [Curve(label, np.arange(len(y), dtype=float), np.array(y))])


def call(*arguments):
    """Runs a command in this process. Its errors are raised and not printed."""
    return CliRunner().invoke(cli, arguments, standalone_mode=False, catch_exceptions=False)


class Page(HTMLParser):
    """The tags, the attribute names and the text of an HTML or SVG document."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def two_rates():
    """Writes two seeds of two learning rates, with checkpoints. 0.003 is clearly the better."""
    for lr, score in ((0.003, 0.78), (0.01, 0.4)):
        for seed in (1, 2):
            scores = rising(score + seed / 100)
            trial(f"lr{lr}_seed{seed}", scores, saves=True, learning_rate=lr, seed=seed)


def grid():
    """Writes two seeds for each of two learning rates and two optimisers."""
    for lr, score in ((0.1, 0.5), (0.01, 0.8)):
        for optim, bonus in (("adam", 0.1), ("sgd", 0)):
            for seed in (1, 2):
                scores = rising(score + bonus + seed / 100)
                trial(f"{optim}{lr}-{seed}", scores, learning_rate=lr, optim=optim, seed=seed)


def seeds(name, *finals, **options):
    for seed, final in enumerate(finals):
        trial(f"{name}_seed{seed}", rising(final), **options)


def means(of):
    return {g.name: g.score and pytest.approx(g.score.mean) for g in of.groups}
