"""What alerting remembers from one poll to the next.

`state_file.py` stores these classes as JSON, and the field names are its keys. Renaming, adding or
removing a field therefore changes the format of the state file. Times are in Unix seconds.
"""

from __future__ import annotations

from dataclasses import dataclass, field

#: Trouble that comes back within this time is said to be flapping.
_FLAPPING_SECONDS = 1800.0
#: Flapping trouble must stay away for this long before the all-clear is sent.
STEADY_SECONDS = 600.0
#: A run that has trained for this long has recovered, even before the step at which it failed.
RECOVERY_SECONDS = 1800.0


@dataclass
class Episode:
    """The bad endings of a run since it last recovered. See `endings.py`."""

    #: These four describe the latest ending: its kind of alert, its launch, its step, and when it
    #: was noticed. The launch is None if it is an earlier one, or if the log has started over.
    kind: str
    launch: int | None
    step: float | None
    noticed: float
    #: This is the highest step at which any of the endings came.
    furthest: float | None = None
    #: These causes have raised an alert. The list is empty if the run was already dead when
    #: watching began.
    causes: list[str] = field(default_factory=list)
    #: Some cause has ended the run more than once.
    is_repeated: bool = False
    #: The `crash-loop` alert has been raised.
    loop_was_told: bool = False
    #: The run gets further between its endings, but they come in quick succession.
    is_flapping: bool = False
    #: The run was dead for so long that its next ending opens a new episode.
    has_rested: bool = False
    #: This is when the run was first seen training again after the latest ending.
    training_since: float | None = None


@dataclass
class Condition:
    """A fault or a warning that has been noticed and is not over yet. See `conditions.py`."""

    #: The run had restarted this many times when the condition was noticed.
    restarts: int
    #: The condition began at this step.
    onset: float
    #: The condition was last seen to hold at this step and at this time.
    step: float
    seen: float
    is_flapping: bool = False


@dataclass
class Progress:
    """The latest step of a run. See `progress.py`."""

    launch: int
    step: float
    #: The step was reached at this time or earlier.
    reached: float


@dataclass
class RunMemory:
    #: These are the keys of the run's files, by which it is recognised if its own key changes.
    files: list[str] = field(default_factory=list)
    address: str = ""
    #: This is the time of the last poll that saw the run.
    seen: float = 0.0
    #: This counts, for each step, the bad endings there that have been handled.
    endings: dict[str, int] = field(default_factory=dict)
    episode: Episode | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)
    #: Alerts of these kinds have been raised, and their all-clear has not.
    uncleared: list[str] = field(default_factory=list)
    #: This holds, for each cause of trouble, the recent times at which it occurred.
    recent: dict[str, list[float]] = field(default_factory=dict)
    #: This is the number of the launch whose finish has been handled. It is None unless the run is
    #: finished.
    finished: int | None = None
    progress: Progress | None = None

    def count_recent(self, cause: str, now: float) -> int:
        """Records that the cause has occurred, and returns how often it has in recent time."""
        times = [*self.recent.get(cause, ()), now]
        self.recent[cause] = [time for time in times if now - time < _FLAPPING_SECONDS]
        return len(self.recent[cause])

    @property
    def is_looping(self) -> bool:
        return self.episode is not None and self.episode.loop_was_told


@dataclass
class Outage:
    """A source that cannot be read. See `outages.py`."""

    since: float
    #: These are the sources of the check that noticed the outage. A check of other sources may
    #: share the state file, and must not conclude that this source is back.
    watched: str
    #: The `unreachable` alert has been raised.
    was_told: bool = False


@dataclass
class Memory:
    #: This is the time of the first poll at which every run could be judged. For a run that appears
    #: later, even the endings of its earlier launches raise alerts.
    watching_since: float | None = None
    runs: dict[str, RunMemory] = field(default_factory=dict)
    #: The key is a host or a path.
    outages: dict[str, Outage] = field(default_factory=dict)
