"""Reading a step from a checkpoint's name."""

from __future__ import annotations

import re

_WEIGHTS = r"\.(?:pt|pth|ckpt|bin|npz|safetensors|keras|h5|hdf5|tar|pkl|msgpack|nemo|zip|pdparams)$"
_STEP_FOLDER = re.compile(
    r"(?:checkpoint|ckpt|global_step|step|iter|iteration)[-_=]?(\d{1,15})", re.ASCII
)
_STEP_FILES = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?:step|iter|iteration|update)s?[-_=]?(\d{1,15})",
        r"^(\d{1,15})_adapters",
        r"^checkpoint_\d+_(\d{1,15})\.",
        r"^(?:model|ckpt|checkpoint)[-_](\d{3,15})\.",
    )
]
_EPOCH_FILE = re.compile(r"(?:epoch[-_=]?|^(?:model|ckpt|checkpoint)[-_]?)(\d{1,6})\b", re.ASCII)
_NOT_THE_MODEL = re.compile(r"^state_\d|optim|\.orig\.|^meta_|scheduler", re.IGNORECASE)
_IS_WEIGHTS = re.compile(_WEIGHTS)


def step_in(name: str, *, is_folder: bool, by_epoch: bool = False) -> int | None:
    if is_folder:
        match = None if by_epoch else _STEP_FOLDER.fullmatch(name)
    elif not _IS_WEIGHTS.search(name) or _NOT_THE_MODEL.search(name):
        return None
    else:
        patterns = [_EPOCH_FILE] if by_epoch else _STEP_FILES
        match = next(filter(None, (pattern.search(name) for pattern in patterns)), None)
    return int(match[1]) if match else None


def is_checkpoint_folder(name: str) -> bool:
    return step_in(name.removeprefix("tmp-"), is_folder=True) is not None
