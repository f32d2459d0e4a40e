"""VITS, ESPnet, MACE, nnU-Net, StyleGAN and PaddleOCR, as dialects of the general reader."""

from __future__ import annotations

import re

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import Rows
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.notes import Save, Setting
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.rule import Rule

_VITS_LIST = re.compile(rf"INFO\s+\[((?:{NUMBER}, ){{4,9}})(\d+), ({NUMBER})\]\s*$", re.ASCII)
_NNUNET_DICE = re.compile(r"(?:Pseudo dice|Average global foreground Dice:) \[")
_MACE_REPLAY_HEAD = "head: pt_head, "
_MACE_VALUE = re.compile(rf"(\w+)= *({NUMBER})", re.ASCII)
_VITS_LOSSES = ("loss_disc", "loss_gen", "loss_fm", "loss_mel")


def _vits_tokens(text: str) -> list[Token] | None:
    """Reads a list without labels: the losses, then the step, then the learning rate.

    The first four losses are always the same. Forks differ in those after them.
    """
    match = _VITS_LIST.search(text)
    if match is None:
        return None
    spans = [value.span() for value in re.compile(NUMBER).finditer(text, *match.span(1))]
    further = {5: ["loss_kl"], 6: ["loss_dur", "loss_kl"]}.get(len(spans), [])
    labels = [*_VITS_LOSSES, *further, *(f"loss_{letter}" for letter in "efghi")]
    return [
        Token("global step", None, match.span(2), whole=True),
        *(Token(label, None, span) for label, span in zip(labels, spans, strict=False)),
        Token("lr", None, match.span(3)),
    ]


def _nnunet_tokens(text: str) -> list[Token] | None:
    """Reads `Pseudo dice [0.31, 0.18]`, which has a score for each class."""
    if not (opening := _NNUNET_DICE.search(text)):
        return None
    scores = enumerate(re.compile(rf"(?<![\w.])({NUMBER})").finditer(text, opening.end()), start=1)
    return [Token(f"val dice_class_{number}", None, score.span()) for number, score in scores]


def _mace_replay_tokens(text: str) -> list[Token] | None:
    """Reads the line of `pt_head`, which replays the foundation model's data in a fine-tuning.

    It has the same labels as the line of the head that is being tuned, so its values need series
    of their own.
    """
    start = text.find(_MACE_REPLAY_HEAD)
    if start < 0:
        return None
    epoch = re.search(r"Epoch (\d+): ", text)
    if epoch is None:
        return []
    values = _MACE_VALUE.finditer(text, start)
    return [
        Token("epoch", None, epoch.span(1), whole=True),
        *(Token(f"pt_head/{value[1].lower()}", None, value.span(2)) for value in values),
    ]


def _with_mean_dice(rows: Rows) -> Rows:
    """Adds the mean over the classes. A class with no validation case is NaN, and is left out."""
    scores = np.array([v for name, v in rows.columns.items() if name.startswith("val/dice_class_")])
    if not len(scores):
        return rows
    with np.errstate(all="ignore"):
        means = np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)
    return rows.adding({"val/pseudo_dice": means})


VITS = with_general_reader(
    Format(
        "vits",
        _VITS_LIST,
        cue="INFO",
        samples=("voice\tINFO\t[2.5, 2.1, 8.5, 36.1, 1.2, 0, 0.0001]",),
    ),
    Dialect(tokens=_vits_tokens),
)
ESPNET = with_general_reader(
    Format(
        "espnet",
        re.compile(r"\depoch:train:\d+-\d+batch: "),
        cue="epoch:train:",
        rules=(
            Rule(
                r"The best model has been updated: (valid)\.(\w+)",
                lambda m: Setting("monitor", f"{m[1]}_{m[2]}"),
            ),
        ),
        samples=("1epoch:train:1-100batch: iter_time=3.5e-04, loss=157.812",),
    ),
    # ESPnet's `iter_time` is only the wait for data. The step time is `train_time`.
    Dialect(aliases={"train_time": names.STEP_TIME, "iter_time": "data_time"}),
)
MACE = with_general_reader(
    Format(
        "mace",
        re.compile(r"Started training, reporting errors on validation set"),
        cue="reporting errors on validation",
        samples=("INFO: Started training, reporting errors on validation set",),
    ),
    Dialect(
        validation=re.compile(r"(?:Epoch \d+|Initial): .{0,60}loss="),
        aliases={"head": IGNORED},
        tokens=_mace_replay_tokens,
    ),
)
NNUNET = with_general_reader(
    Format(
        "nnunet",
        _NNUNET_DICE,
        rules=(
            Rule(
                _NNUNET_DICE.pattern,
                Setting("monitor", "val/pseudo_dice"),
                cue=("dice [", "dice: ["),
            ),
            Rule(r"Yayy! New best EMA", Save("checkpoint_best.pth")),
        ),
        samples=("Pseudo dice [np.float32(0.3083), np.float32(0.1798)]",),
    ),
    Dialect(
        closing=re.compile(r"Training done\."), tokens=_nnunet_tokens, correct_rows=_with_mean_dice
    ),
)
STYLEGAN = with_general_reader(
    Format(
        "stylegan",
        re.compile(r"tick \d+ +kimg [\d.]+ "),
        cue="tick ",
        rules=(Rule(r"^Exiting\.\.\.", ends("finished", vague=True)),),
        samples=("tick 3     kimg 12.0     sec/tick 120.5   augment 0.090",),
    ),
    Dialect(aliases={"num_gpus": IGNORED, "total_time": IGNORED}),
)
PADDLE = with_general_reader(
    Format(
        "paddleocr",
        re.compile(r"ppocr INFO: epoch: \[|INFO: epoch: \[.*reader_cost"),
        cue="INFO: epoch: [",
        rules=(Rule(r"main_indicator : (\w+)", lambda m: Setting("monitor", f"val/{m[1]}")),),
        samples=("ppocr INFO: epoch: [1/50], global_step: 10, loss: 2.41",),
    ),
    Dialect(validation=re.compile(r"cur metric, ")),
)
