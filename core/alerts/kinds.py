"""The kinds of alert. `--help` lists them, so this module must import nothing slow."""

from __future__ import annotations

#: These say that a launch has failed, was stopped, or hangs.
ENDINGS = ("error", "stop", "stall")
#: These say that the run goes on, but its numbers are broken.
FAULTS = ("nan", "divergence", "not-learning")
#: These say that something is about to go wrong.
WARNINGS = ("time-limit", "disk-space")
CRASH_LOOP = "crash-loop"
UNREACHABLE = "unreachable"
RECOVERED = "recovered"
SLOWDOWN = "slowdown"
FINISH = "finish"

TROUBLE = (*ENDINGS, CRASH_LOOP, *FAULTS, *WARNINGS, UNREACHABLE)
GOOD_NEWS = (RECOVERED, FINISH)
DEFAULT = (*TROUBLE, RECOVERED)
ALL = (*DEFAULT, SLOWDOWN, FINISH)
#: `--alert-on` takes these names for several kinds at once.
GROUPS = {"trouble": TROUBLE, "default": DEFAULT, "all": ALL}
