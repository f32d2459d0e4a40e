"""Rules that apply to every format, for lines that help to group files or choose an objective.

A loaded checkpoint or a W&B run id links a log to the other files of its job. A line such as
`best acc: 0.91` shows which metric the script cares about.
"""

from __future__ import annotations

import re

from trainwatch.parsers.notes import BestSoFar, Load, TrackerId
from trainwatch.parsers.rule import Rule

#: Matches `Resuming from out/checkpoint-500` and `Loaded checkpoint 'last.pt'`.
_LOADING = (
    r"(?i)\b(?:resum(?:e|ed|ing)|restor(?:ed|ing)|load(?:ed|ing) (?:\w+ )?checkpoint)\b"
    r"[\w :=]{0,40}?[ '\"=]([\w.~=+/\\-]{0,300}"
    r"(?:\.(?:pth\.tar|pt|pth|ckpt|safetensors|keras|h5|pdparams)|(?:checkpoint|step|iter)[-_]\d+))"
    r"(?![\w/])"
)
_NOT_LOADED = re.compile(r"(?i)\b(?:no|not|cannot|failed|pretrained|best)\b|print")


def _load_note(match: re.Match[str]) -> Load | None:
    """Ignore a failed load, and a load of pretrained or best weights. Neither resumes a run."""
    return None if _NOT_LOADED.search(match.string[: match.start(1)]) else Load(match[1])


_BEST_VALUE = (
    r"(?i)(?<![a-z])best([a-z_ /@-]{0,40}?(?:(?<=[a-z@])\d{1,2}[a-z_ ]{0,8}?)?)[ :=('\"]{1,4}"
    r"(-?\d{1,9}\.\d{1,20})(?![\d.]*e)"
)
_IMPROVED = r"(\w{1,60}) improved (?:from \S{1,30} )?to (-?\d{1,9}\.\d{1,20})(?![\d.]*e)"

CLUES = (
    Rule(_BEST_VALUE, lambda m: BestSoFar(m[1].lower(), float(m[2])), cue=("best",)),
    Rule(_IMPROVED, lambda m: BestSoFar(m[1].lower(), float(m[2])), cue="improved "),
    Rule(_LOADING, _load_note, cue=("resum", "restor", "checkpoint")),
    Rule(r"run-\d{8}_\d{6}-([\w-]{1,64})", lambda m: TrackerId(m[1]), cue="saved locally in"),
)
