"""The lines about a failure that a launch has written since its last step.

Rules see one line at a time. This puts them in context: it pairs an exception with its traceback,
follows chains of exceptions, sets aside those that Python survives, and assembles the entries of
torchrun's report. Which line is the cause is decided later, across all the files of a job.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from trainwatch.core.runs.place import Place
from trainwatch.parsers.failures.messages import classify_exit_code
from trainwatch.parsers.failures.origin import Origin, Writer, time_in
from trainwatch.parsers.failures.sign import Mark, Role, Sign

#: When a file has this many lines of evidence, those in the middle are dropped. The first ones
#: tell how the failure began, and the last ones hold the launcher's report.
MAX_LINES = 20_000
LINES_ALWAYS_KEPT = MAX_LINES // 2
#: A marker such as "Exception ignored in" applies to a traceback up to this many lines below it.
_MARKER_REACH = 10
#: An exception without a traceback counts only within this many lines after other evidence.
_EXCEPTION_REACH = 30
#: Exceptions of these kinds end a launch even without a traceback or other evidence.
_FATAL_ALONE = ("gpu-memory", "disk-full", "interrupted")
#: torchrun's first report of an exit is looked for among this many lines before its summary.
_REPORT_REACH = 5000
#: For each process, this many earlier tracebacks are kept that have not reached their exception.
_MAX_OPEN_TRACEBACKS = 100
#: A longer number in torchrun's report is neither a rank nor an exit code.
_LONGEST_NUMBER = 9


class EvidenceLine(NamedTuple):
    """One line of evidence: what it says, and where it stands."""

    sign: Sign
    place: Place
    #: Its file has shown no step in this launch, so the job may have trained on after it.
    is_stepless: bool = False


@dataclass(frozen=True)
class _WriterState:
    """Where one process is in its report of an exception."""

    #: The indices of its tracebacks that have no exception yet. Unlabelled ranks share a writer.
    open: tuple[int, ...] = ()
    #: The index of its last exception, and whether the next one is chained to that.
    last: int | None = None
    is_chained: bool = False
    #: How many coming tracebacks have been announced as survivable, and on which line the last was.
    survivable: int = 0
    survivable_line: int = 0
    #: The entry of torchrun's report that is being read, and whether it is the root cause.
    entry: Origin | None = None
    is_root: bool = False

    def survivable_at(self, place: Place) -> int:
        """Returns how many announcements of a survivable traceback still apply at this line."""
        return self.survivable if place.line - self.survivable_line <= _MARKER_REACH else 0


class Evidence:
    """The evidence in one file. The launch starts a new one whenever it makes progress."""

    def __init__(self) -> None:
        self.lines: list[EvidenceLine] = []
        self._writers: dict[Writer, _WriterState] = {}

    def copy(self) -> Evidence:
        duplicate = copy.copy(self)
        duplicate.lines, duplicate._writers = list(self.lines), dict(self._writers)
        return duplicate

    def add(self, note: Sign | Mark, place: Place, *, is_stepless: bool) -> Sign | None:
        """Adds a line. Returns its sign, as the context has changed it, if it ends the launch."""
        if len(self.lines) >= MAX_LINES:
            half = LINES_ALWAYS_KEPT // 2
            self.lines, self._writers = self.lines[:half] + self.lines[-half:], {}
        key = note.origin.writer
        writer, sign = self._writers.get(key, _WriterState()), None
        if isinstance(note, Mark):
            writer, sign = self._read_mark(writer, note, place)
        elif note.is_exception:
            writer, sign = self._read_exception(writer, note, place)
        else:
            sign = self._with_entry_origin(writer, note)
        self._writers[key] = writer
        if sign:
            self.lines.append(EvidenceLine(sign, place, is_stepless))
        return sign if sign and sign.ends_the_launch else None

    def _replace_sign(self, index: int, sign: Sign) -> None:
        self.lines[index] = self.lines[index]._replace(sign=sign)

    def _read_mark(
        self, writer: _WriterState, mark: Mark, place: Place
    ) -> tuple[_WriterState, Sign | None]:
        match mark.what:
            case "traceback":
                return self._begin_traceback(writer, mark, place)
            case "top frame" if writer.open:
                head = self.lines[writer.open[-1]]
                # Only the first frame counts, but labelled ranks write between one another's lines.
                if place.line == head.place.line + 1 or mark.origin.writer != Origin().writer:
                    self._replace_sign(writer.open[-1], replace(head.sign, is_uncaught=True))
            case "chained":
                return replace(writer, is_chained=True), None
            case "survivable":
                count = writer.survivable_at(place) + 1
                return replace(writer, survivable=count, survivable_line=place.line), None
            case "root cause":
                return replace(writer, is_root=True), None
            case "field":
                return self._read_field(writer, mark)
        return writer, None

    def _begin_traceback(
        self, writer: _WriterState, mark: Mark, place: Place
    ) -> tuple[_WriterState, Sign]:
        is_announced = writer.survivable_at(place) > 0
        before = self.lines[writer.last].sign if writer.last is not None else None
        is_chained_to_a_warning = (
            writer.is_chained and before is not None and before.role == Role.WARNING
        )
        role = Role.WARNING if is_announced or is_chained_to_a_warning else Role.UNEXPLAINED
        head = Sign(role, "exception", "Traceback (most recent call last):", mark.origin)
        writer = replace(
            writer,
            open=(*writer.open[-_MAX_OPEN_TRACEBACKS:], len(self.lines)),
            survivable=writer.survivable - is_announced,
        )
        return writer, self._with_entry_origin(writer, head)

    def _read_exception(
        self, writer: _WriterState, sign: Sign, place: Place
    ) -> tuple[_WriterState, Sign | None]:
        """Returns no sign for a line that only looks like an exception, as in a logged message."""
        if writer.open:
            # The exception takes over from the first line of its traceback.
            head = self.lines[writer.open[-1]].sign
            self._replace_sign(writer.open[-1], replace(head, role=Role.CONTEXT, is_exception=True))
            role = Role.WARNING if head.role == Role.WARNING else sign.role
            origin = sign.origin._replace(time=sign.origin.time or head.origin.time)
            sign = replace(sign, role=role, origin=origin, is_uncaught=head.is_uncaught)
        elif not (self._follows_a_failure(place) or sign.kind in _FATAL_ALONE):
            return writer, None
        if writer.is_chained and writer.last is not None:
            sign = self._resolve_chain(writer.last, sign)
        writer = replace(writer, open=writer.open[:-1], last=len(self.lines), is_chained=False)
        return writer, self._with_entry_origin(writer, sign)

    def _follows_a_failure(self, place: Place) -> bool:
        if not self.lines:
            return False
        last = self.lines[-1]
        return last.sign.ends_the_launch and place.line - last.place.line <= _EXCEPTION_REACH

    def _resolve_chain(self, index: int, later: Sign) -> Sign:
        """Decides between two chained exceptions, and returns the later one with its final role.

        The later one is the cause, unless it only wraps the earlier one, or the earlier one says
        more, as an out-of-memory error does.
        """
        earlier = self.lines[index].sign
        if earlier.role == Role.CAUSE and earlier.kind == "exception":
            if later.role <= Role.UNEXPLAINED and "NCCL" not in later.text:
                self._replace_sign(index, replace(earlier, role=Role.CONTEXT))
            return later
        self._replace_sign(index, replace(earlier, is_uncaught=later.is_uncaught))
        is_plain = later.role == Role.CAUSE and later.kind == "exception"
        is_explained = earlier.role in (Role.CAUSE, Role.SUSPECT, Role.CONSEQUENCE)
        return replace(later, role=Role.CONSEQUENCE) if is_plain and is_explained else later

    def _with_entry_origin(self, writer: _WriterState, sign: Sign) -> Sign:
        """Gives a line that torchrun's report quotes the origin of the entry above it."""
        return (
            replace(sign, origin=writer.entry) if writer.entry and sign.origin.is_quoted else sign
        )

    def _read_field(self, writer: _WriterState, mark: Mark) -> tuple[_WriterState, Sign | None]:
        """An entry has the fields time, host, rank and exitcode. The last one gives its sign."""
        entry = writer.entry or mark.origin
        if mark.name == "time":
            entry = mark.origin._replace(time=time_in(mark.value))
        elif mark.name == "host":
            entry = entry._replace(node=mark.value)
        elif not mark.value.lstrip("-").isdigit() or len(mark.value) > _LONGEST_NUMBER:
            return writer, None
        elif mark.name == "rank":
            entry = entry._replace(rank=int(mark.value))
        elif entry.rank is not None:
            sign = self._exit_sign(entry, int(mark.value), is_root=writer.is_root)
            return replace(writer, entry=entry, is_root=False), sign
        return replace(writer, entry=entry), None

    def _exit_sign(self, entry: Origin, code: int, *, is_root: bool) -> Sign:
        signal, role, kind = classify_exit_code(code)
        text = f"rank {entry.rank} exited with code {code}" + (f" ({signal})" if signal else "")
        sign = Sign(
            role if is_root else Role.EXIT, kind, text, entry, signal, is_first_exit=is_root
        )
        if not is_root:
            return sign
        # torchrun has reported this exit before, with only the local rank. That line stays the
        # first exit, and gets the global rank, the node and the time from this entry.
        for index in reversed(range(max(0, len(self.lines) - _REPORT_REACH), len(self.lines))):
            first = self.lines[index].sign
            lacks_its_rank = first.is_first_exit and first.origin.rank is None
            if lacks_its_rank and first.origin.task == entry.task and first.signal == signal:
                origin = entry._replace(local_rank=first.origin.local_rank)
                self._replace_sign(index, replace(first, origin=origin))
                return replace(sign, role=Role.EXIT, is_first_exit=False)
        return sign
