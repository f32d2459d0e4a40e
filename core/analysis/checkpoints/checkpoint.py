"""One checkpoint of a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from trainwatch.core.runs.place import Place

Presence = Literal["saved", "incomplete", "deleted", "overwritten", "abandoned", "unknown"]


@dataclass(frozen=True)
class Checkpoint:
    step: float
    #: Opens from the current folder if it is on disk; otherwise as the log names it.
    path: str
    #: `abandoned` is on disk, but holds a step that a restart has since superseded.
    presence: Presence
    size: int | None = None
    place: Place | None = None
    best_of: str | None = None
    #: Its name is its step's alone, so no later save will write over it.
    numbered: bool = False
    is_folder: bool = False
    #: The log has said that its save began, and not that it ended.
    unconfirmed: bool = False
    #: For a name like `best.pt` or `last.pt`, whose step the log does not state.
    role: Literal["best", "last"] | None = None
    #: Its step is a guess, for this reason.
    guessed: str | None = None
    #: Why it is incomplete, or why it may be another run's.
    caveat: str | None = None
    #: The trainer logs its step as one less than its name has it.
    logged_earlier: bool = False
    #: The scores in its name, by label.
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
