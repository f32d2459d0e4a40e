"""What a checkpoint's name says: its step or epoch, its score, or that it is the best or last."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

_WEIGHTS = re.compile(
    r"(?:\.weights)?\.(?:pth\.tar|pt|pth|ckpt|bin|npz|safetensors|keras|h5|hdf5|tar|pkl|msgpack|nemo"
    r"|zip|pdparams|cleanrl_model)$"
)
#: `checkpoint-500`, `global_step500`, `iter_0000500`.
_STEP_FOLDER = re.compile(
    r"(?:checkpoint|ckpt|global_step|step|iter|iteration)[-_=]?(\d{1,15})", re.ASCII
)
#: `step=500`, `ppo_500_steps`, `0000500_adapters`, and fairseq's `checkpoint_3_500`. With a whole
#: number on each side, as in `bs32_steps500`, the later one is the step.
_STEP = re.compile(
    r"(?:step|iter|iteration|update)s?[-_=]?(\d{1,15})"
    r"|(\d{1,15})_(?:steps(?![-_=]?\d+(?!\.?\d))|adapters)"
    r"|^checkpoint_\d+_(\d{1,15})$",
    re.ASCII | re.IGNORECASE,
)
#: The ways to write an epoch, the surest first: `epoch=3` or `ep3`, then `3_epochs`, then `e3`. An
#: `e` after a digit is an exponent, as in `lr1e-3`.
_EPOCH_FORMS = (
    re.compile(r"(?i)(?<![a-z])(?:epoch|ep)[-_=]?(\d{1,6})(?!\.?\d)"),
    re.compile(r"(?i)(?<!\d)(\d{1,6})[-_]?epochs?"),
    re.compile(r"(?i)(?<![a-z\d])e[-_=]?(\d{1,6})(?!\.?\d)"),
)
#: `model_20`, where the number may be a step or an epoch.
_BARE_NUMBER = re.compile(
    r"(?i)(?:model|ckpt|checkpoint|weights|net|snapshot)s?[-_.]?(\d{1,15})(?:-\d+\.\d+)?"
)
_ENDS_IN_A_NUMBER = re.compile(r"((?:.*[-_])?)(\d{1,15})\.(pt|pth|pth\.tar|ckpt|keras|h5)")
#: After one of these words, a number is neither a step nor an epoch: `fold_3.pt`.
_COUNTS_SOMETHING_ELSE = re.compile(
    r"(?i)fold|seed|rank|shard|part|chunk|data|batch|sample|run|trial|split|client|layer|stage|task"
)
#: `val_f1=0.805`.
_SCORE = re.compile(r"(?i)([a-z][a-z0-9_@]*?)[=_-]?(?<![\d.])(-?\d+\.\d+)")
_BEST = re.compile(r"(?i)(?<![a-z])best(?![a-z])|best(?=model|net|ckpt|checkpoint)")
_LAST = re.compile(r"(?i)(?<![a-z])(?:last|latest|final)(?![a-z])|^(?:checkpoint|ckpt)$")
#: The words to take out of `best_model_dice` to leave the name of its metric.
_FILLER = re.compile(
    r"(?i)(?<![a-z])(?:best|model|checkpoint|ckpt|weights|net|(?:epoch|iter)_\d+)(?![a-z])"
)
_NOT_THE_MODEL = re.compile(
    r"^state_\d|optim|\.orig\.|^meta_|scheduler|replay_buffer|vecnormalize|scaler|^rng_|\.tmp",
    re.IGNORECASE,
)


#: It takes this many evenly numbered files to show that their numbers count steps or epochs.
_SHORTEST_SEQUENCE = 3


class CheckpointName(NamedTuple):
    """What the name of a checkpoint's file or folder says about it."""

    step: int | None = None
    epoch: int | None = None
    #: A number that may be a step or an epoch, as in `model_20.pt`.
    number: int | None = None
    role: Literal["best", "last"] | None = None
    #: The metric that a name such as `best_dice.pt` says it is the best by.
    best_of: str | None = None
    #: The scores in the name, by their labels, as in `val_f1=0.805`.
    scores: Mapping[str, float] = {}

    @property
    def as_epoch(self) -> int | None:
        return self.number if self.epoch is None else self.epoch

    @property
    def is_numbered(self) -> bool:
        return (self.step, self.epoch, self.number) != (None, None, None)


# A live run's folder of checkpoints is listed again and again, with mostly the same names.
@lru_cache(maxsize=1 << 14)
def parse_name(name: str, *, is_folder: bool = False) -> CheckpointName | None:
    """Returns None if the name is not a checkpoint's, or gives neither a number nor a role."""
    if is_folder and (match := _STEP_FOLDER.fullmatch(name)):
        return CheckpointName(step=int(match[1]))
    if is_training_state(name):
        return None
    # A sharded checkpoint is a folder that is named as its file would have been.
    if not (_WEIGHTS.search(name) or (is_folder and re.search(r"(?:step|epoch)[=_-]\d", name))):
        return None
    stem = _WEIGHTS.sub("", name)
    step, number = _STEP.search(stem), _BARE_NUMBER.fullmatch(stem)
    is_best = _BEST.search(stem) is not None
    # CleanRL saves once, when training is over.
    is_last = _LAST.search(stem) is not None or name.endswith(".cleanrl_model")
    parsed = CheckpointName(
        int(step[step.lastindex or 1]) if step else None,
        _epoch_in(stem, step),
        int(number[1]) if number and not step else None,
        "best" if is_best else "last" if is_last else None,
        _FILLER.sub("", stem).strip("._-") or None if is_best else None,
        {label.strip("_"): float(value) for label, value in _SCORE.findall(stem)},
    )
    return parsed if parsed.is_numbered or parsed.role else None


def _epoch_in(stem: str, step: re.Match[str] | None) -> int | None:
    """The epoch in a name. The step's number is never it, as in `5_epoch_1000_steps`."""
    step_span = step.span(step.lastindex or 1) if step else None
    matches = (match for form in _EPOCH_FORMS for match in form.finditer(stem))
    return next((int(match[1]) for match in matches if match.span(1) != step_span), None)


def evenly_numbered_checkpoints(names: Iterable[str]) -> dict[str, CheckpointName]:
    """Returns the files that only their even numbering shows to be checkpoints.

    `vae_10.pt` is a checkpoint if it lies beside `vae_20.pt` and `vae_30.pt`, but a lone
    `resnet_50.pt` is not. The first number need not fit, as in 1, 10, 20.
    """
    sequences: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for match in filter(None, map(_ENDS_IN_A_NUMBER.fullmatch, names)):
        if not (is_training_state(match[0]) or _COUNTS_SOMETHING_ELSE.search(match[1])):
            sequences[match[1], match[3]][match[0]] = int(match[2])
    return {
        name: CheckpointName(number=number)
        for sequence in sequences.values()
        if len(sequence) >= _SHORTEST_SEQUENCE
        and len({b - a for a, b in pairwise(sorted(sequence.values())[1:])}) == 1
        for name, number in sequence.items()
    }


def is_training_state(name: str) -> bool:
    """Whether it is saved beside the weights and is not the model, like an optimizer's state."""
    return _NOT_THE_MODEL.search(name) is not None


def could_hold_weights(name: str) -> bool:
    return _WEIGHTS.search(name) is not None


def is_checkpoint_folder(name: str) -> bool:
    return _STEP_FOLDER.fullmatch(name.removeprefix("tmp-")) is not None
