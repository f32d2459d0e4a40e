"""Warns where the analysis of a run has left something out at one of its limits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event
from trainwatch.core.analysis.incidents.history import MAX_PAST_ENDS
from trainwatch.core.runs.evidence import LINES_ALWAYS_KEPT
from trainwatch.core.runs.record import Record


def limit_doubts(run: Record, events: Sequence[Event]) -> Iterator[str]:
    """Yields a doubt for each limit that was reached. docs/limits.md lists them."""
    if len(events) >= MAX_EVENTS_OF_A_KIND:
        for kind, count in Counter(event.kind for event in events).items():
            if count >= MAX_EVENTS_OF_A_KIND:
                yield f"only {count:,} {kind} events are listed, and there may be more"
    if len(run.past_ends) > MAX_PAST_ENDS:
        yield f"only the last {MAX_PAST_ENDS} of {len(run.past_ends):,} earlier endings are listed"
    if run.launch.end and len(run.launch.end.evidence) > LINES_ALWAYS_KEPT:
        yield (
            f"over {LINES_ALWAYS_KEPT:,} lines tell of the failure, and some in the middle may "
            "have been left out of the diagnosis"
        )
