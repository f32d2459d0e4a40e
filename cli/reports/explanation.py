"""The report of `trainwatch explain`."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from trainwatch.core import wording
from trainwatch.core.reports.explanation import MAX_LINES, Explanation, LineKind

_WIDTH = 100
#: The most entries that are listed under one heading.
_MAX_SHOWN = 12
#: A kind of line that gave no point is listed if it occurs at least this often.
_MIN_UNREAD_COUNT = 3
#: The width of the count before a sample line, such as `   1,200×  `.
_COUNT_WIDTH = 11
_AXES = {
    "step": "steps, counted on across epochs where the log's own counter begins anew",
    "epoch": "epochs, as the log states no step",
    "record": "records, as the log states neither step nor epoch",
}


def report(explanation: Explanation) -> Iterator[str]:
    file, kinds = explanation.file, explanation.kinds
    run = file.record
    yield file.address
    yield from _paragraph(f"format: {file.format.name}, because {explanation.why}", 2)
    if run.last_step is not None:
        total = f", of {run.total:,}" if run.total else ""
        yield (
            f"  x axis: {_AXES.get(run.axis, run.axis)}; now at "
            f"{wording.step(run.last_step)}{total}"
        )
    points = (f"{name} ({len(run.series[name]):,})" for name in run.series.by_importance())
    yield from _paragraph(f"series (points): {', '.join(points) or 'none'}", 8)
    yield from (f"  skipped: {count:,} {what}" for what, count in run.skipped.items())
    if explanation.lines_seen == MAX_LINES:
        yield f"  The counts below are of the first {MAX_LINES:,} lines."
    if taken := _merge_alike([kind for kind in kinds if kind.series or kind.notes]):
        yield from ("", "Lines that were read")
        for kind in taken[:_MAX_SHOWN]:
            yield _example(kind)
            yield from _paragraph(
                "→ " + ", ".join([*kind.series, *kind.notes]), 3, indent=_COUNT_WIDTH
            )
            yield from _rules(kind)
    yield from _decisions(explanation)
    unread = [
        k
        for k in kinds
        if k.has_numbers and k.count >= _MIN_UNREAD_COUNT and not (k.series or k.notes)
    ]
    if unread:
        yield from ("", "Frequent lines with numbers that gave no point")
        for kind in sorted(unread, key=lambda kind: -kind.count)[:_MAX_SHOWN]:
            yield from (_example(kind), *_rules(kind))
    yield ""
    yield "If that is wrong, name the labels with --step and --loss, or give a --pattern, such as"
    yield r"  --pattern 'it (?P<step>\d+) .* J=(?P<loss>\S+)'"
    yield "The same can go in trainwatch.toml."


def _rules(kind: LineKind) -> list[str]:
    return (
        _paragraph("rule: " + "; ".join(kind.rules), 2, indent=_COUNT_WIDTH) if kind.rules else []
    )


def _decisions(explanation: Explanation) -> Iterator[str]:
    if explanation.decisions:
        yield from ("", "Decisions")
    for decision, line in explanation.decisions:
        points = "" if decision.points is None else f" (score {decision.points})"
        yield from _paragraph(f"{decision.subject}{points}: {'; '.join(decision.reasons)}", 3)
        if "main line" in decision.subject:
            yield from _paragraph(line, 1, indent=6)
    if explanation.main_line:
        yield from ("", "Numbers on the main line")
    for label, part, rule in explanation.main_line[:_MAX_SHOWN]:
        yield from _paragraph(
            f"{label or '(no label)'} → {part}: {rule.removeprefix('a value; ')}", 1
        )


def _merge_alike(kinds: list[LineKind]) -> list[LineKind]:
    """Merges the kinds of line that gave the same series and notes, and lists metrics first."""
    groups: dict[tuple[str, ...], list[LineKind]] = defaultdict(list)
    for kind in sorted(kinds, key=lambda kind: -kind.count):
        groups[(*kind.series, *kind.notes)].append(kind)
    merged = [
        LineKind(
            group[0].example,
            sum(kind.count for kind in group),
            True,
            group[0].series,
            group[0].notes,
            group[0].rules if group[0].series else {},
        )
        for group in groups.values()
    ]
    return sorted(merged, key=lambda kind: (not kind.series, -kind.count))


def _example(kind: LineKind) -> str:
    text = " ".join(kind.example.split())
    room = _WIDTH - _COUNT_WIDTH
    return f"{kind.count:>8,}×  {text if len(text) <= room else text[: room - 1] + '…'}"


def _paragraph(text: str, max_lines: int, indent: int = 2) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 2),
        max_lines=max_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )
