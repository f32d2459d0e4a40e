"""An alert about one run, and the filter that chooses which alerts a destination gets."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from trainwatch.core.alerts import kinds
from trainwatch.core.analysis.health.events import Event
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot


class Alert(NamedTuple):
    #: For a source that cannot be reached, this is an empty run with the source's name.
    run: Snapshot
    kind: str
    #: This says in whole sentences what happened. Users know it as the verdict.
    text: str
    #: This holds the place in the log where the trouble shows, and the log's words for it.
    event: Event
    incident: Incident | None = None
    #: These are the kinds of the earlier alerts that this one continues or clears. The cancellation
    #: that ends a stall has `("stall",)`.
    follows: tuple[str, ...] = ()

    @property
    def is_trouble(self) -> bool:
        return self.kind not in kinds.GOOD_NEWS


class AlertFilter(NamedTuple):
    """The kinds of alert that a destination wants, as `--alert-on` gives them."""

    wanted: Collection[str] = kinds.DEFAULT
    #: If true, the ending of a stalled run is passed on although the stall has had its alert.
    includes_follow_ups: bool = False

    def accepts(self, alert: Alert) -> bool:
        """Says whether the destination should get the alert.

        Whoever wants errors also gets their crash loop. An all-clear is passed on only if its
        trouble was wanted, or if no trouble is wanted at all, as with `--alert-on recovered`.
        """
        wants_earlier_alert = any(kind in self.wanted for kind in alert.follows)
        if alert.kind == kinds.CRASH_LOOP:
            return alert.kind in self.wanted or wants_earlier_alert
        if alert.kind not in self.wanted:
            return False
        if alert.kind == kinds.RECOVERED:
            return wants_earlier_alert or set(self.wanted).isdisjoint(kinds.TROUBLE)
        return self.includes_follow_ups or not wants_earlier_alert


#: This is the default for `--on-alert`. A user's command may treat every call as trouble, so it
#: gets no all-clear. It may resubmit the job on each `error`, so it gets the end of a stall too.
TROUBLE_ONLY = AlertFilter(kinds.TROUBLE, includes_follow_ups=True)
