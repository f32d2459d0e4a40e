"""What is known about a launch that ended badly or hangs."""

from __future__ import annotations

from dataclasses import dataclass

from trainwatch.core.runs.place import Place
from trainwatch.core.runs.tail import Quote


@dataclass(frozen=True)
class Incident:
    #: One of the kinds in docs/incidents.md.
    kind: str
    #: The line that began the failure. Where no line did, this is a sentence of trainwatch's own.
    text: str = ""
    place: Place | None = None
    #: The last step that was logged.
    step: float | None = None
    #: The rank and the node on which it began. Each is None unless the evidence singles one out.
    rank: int | None = None
    node: str | None = None
    #: The time in ISO 8601. It has a zone only if the log gives one.
    time: str | None = None
    #: The ranks that failed because of it.
    followed: tuple[int, ...] = ()
    #: How many launches in a row have ended this way without getting further.
    repeats: int = 1
    #: The lines that lead up to `text`, or else the last ones since the last step, oldest first.
    last_lines: tuple[Quote, ...] = ()
    #: The ranks that failed in the same way, if there are several. `rank` is then None.
    alike: tuple[int, ...] = ()
    #: Pairs of a rank and its node, for the ranks whose lines name one.
    nodes: tuple[tuple[int, str], ...] = ()
    #: The name of the signal that ended the process, such as `SIGKILL`.
    signal: str = ""
    #: The log or the scheduler says why it happened, and not only that it did.
    is_explained: bool = True
    #: The only errors are those of processes whose peer had gone.
    has_lost_a_peer: bool = False
    #: The launch had not made a step yet.
    is_at_start: bool = False
    #: The job makes no steps, but neither its log nor its scheduler says that it has ended.
    is_stall: bool = False
