"""One checkpoint of a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from trainwatch.core.runs.place import Place

#: `overwritten` means that a later save has used the same name. An `abandoned` checkpoint is on
#: disk, but a restart has gone back to before its step. All of a run's checkpoints are `unknown`
#: if none of them is on disk, as when the log was copied to another machine.
Presence = Literal["saved", "incomplete", "deleted", "overwritten", "abandoned", "unknown"]


@dataclass(frozen=True)
class Checkpoint:
    step: float
    #: A path that opens from the current folder if it is on disk, else the path in the log.
    path: str
    presence: Presence
    size: int | None = None
    #: The line that announced the save, or None if it was found on disk by its name.
    place: Place | None = None
    #: The series whose new best value made the trainer save it.
    best_of: str | None = None
    #: Its name holds a step or an epoch, so no later save will write over it.
    numbered: bool = False
    is_folder: bool = False
    #: The log has said that its save began, but not that it ended.
    unconfirmed: bool = False
    #: Set for a name like `best.pt` or `last.pt`, whose step the log does not state.
    role: Literal["best", "last"] | None = None
    #: A sentence that says why its step is a guess, or None if the step is known.
    guessed: str | None = None
    #: A sentence that says why it is incomplete, or why it may be the wrong file.
    caveat: str | None = None
    #: The scores in its name, by label, as in `epoch=3-val_f1=0.81.ckpt`.
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)

    def holds_step(self, logged_step: float) -> bool:
        """Whether it holds the weights of a step that the log reports.

        Lightning names a file `step=100` after 100 updates, but logs that moment as step 99.
        """
        ahead = self.step - logged_step
        return ahead == 0 or (ahead == 1 and "step=" in self.path.rpartition("/")[2])
