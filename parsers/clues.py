"""Lines, in any trainer's log, that tie it to the other files of its job."""

from __future__ import annotations

import re

from trainwatch.parsers.format import Rule
from trainwatch.parsers.notes import Load, TrackerId

_LOADING = (
    r"(?i)\b(?:resum(?:e|ed|ing)|restor(?:ed|ing)|load(?:ed|ing) (?:\w+ )?checkpoint)\b"
    r"[\w :=]{0,40}?[ '\"=]([\w.~=+/\\-]{0,300}"
    r"(?:\.(?:pth\.tar|pt|pth|ckpt|safetensors|keras|h5|pdparams)|(?:checkpoint|step|iter)[-_]\d+))"
    r"(?![\w/])"
)
_NOT_LOADED = re.compile(r"(?i)\b(?:no|not|cannot|failed|pretrained|best)\b|print")


def _loaded(match: re.Match[str]) -> Load | None:
    return None if _NOT_LOADED.search(match.string[: match.start(1)]) else Load(match[1])


CLUES = (
    Rule(_LOADING, _loaded, cue=("resum", "restor", "checkpoint")),
    Rule(r"run-\d{8}_\d{6}-([\w-]{1,64})", lambda m: TrackerId(m[1]), cue="saved locally in"),
)
