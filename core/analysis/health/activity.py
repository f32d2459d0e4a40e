"""What a log has shown since its last step: work of another kind, or only noise."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from trainwatch.core.analysis.times import timestamp_of
from trainwatch.core.runs.start_up import COMPLETION, shows_a_start_up
from trainwatch.core.runs.tail import Quote, Tail
from trainwatch.parsers.failures.origin import time_in

#: A line that has come this often since the last step is noise, whatever it says.
_REPEATS_OF_NOISE = 3
#: A counter is compared with this many earlier lines, since a bar may show one count twice.
_COMPARED_COUNTS = 3
#: A counter shows work only while it is among this many last lines.
_COUNTER_LINES = 5
_MAX_QUOTES = 5
_COMPARED_LETTERS = 80

_NOISE = re.compile(
    r"(?i)warn|error|fatal|critical|fail|retry|retrying|attempt|wait|heartbeat|keep-?alive|stuck"
    r"|timeout|timed out|reconnect|refused|unreachable"
)
#: Dates are removed before counters are looked for, because `12/25` looks like one.
_DATES = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d/\d\d(?:/\d{2,4})?(?= \d\d:)")
_UNITS = (
    r"batch|iter(?:ation)?|step|epoch|episode|sample|example|file|shard|chunk|item|token|frame"
    r"|rollout|request|prompt|image|fold|layer|update|game|document|process(?:ed|ing)"
)
#: A number that grows with work, as in `12/500`, `batch 12`, `12 samples` or `12%`, or a loss.
_COUNTER = re.compile(
    rf"(?i)(?<![\w./:])(\d{{1,15}}) ?(?:/|of ) ?\d|\b(?:{_UNITS})(?:e?s)?\W{{0,3}}(\d{{1,15}})"
    rf"|(?<![\w.:])(\d{{1,15}})(?: ?(?:{_UNITS})|it \[|%)|(?:loss|acc|score)\w*\W{{1,3}}([\d.]+)"
)
#: Readings of the hardware change even while a job hangs.
_HARDWARE_READING = re.compile(r"(?i)util|cpu|temp|power")
#: The words with which a log announces a task that may take long.
_ANNOUNCEMENTS = {
    "validation": re.compile(
        r"(?i)\b(?:(?:running|start(?:ing)?|begin(?:ning)?) (?:\w+ )?(?:validat|eval|test|predict)"
        r"|validating|evaluating|testing\b)|^\W*(?:validation|evaluation)\b[^\d]*$"
    ),
    "save": re.compile(r"(?i)\b(?:saving|checkpointing|writing (?:\w+ )?checkpoint|uploading)\b"),
    "compile": re.compile(r"(?i)\b(?:(?:re)?compiling|autotun(?:e|ing)|capturing (?:cuda )?graph)"),
}


class Output(Enum):
    """The sort of output with which a log ends, after its last step."""

    NONE = auto()
    #: Warnings, or the same words again and again.
    NOISE = auto()
    #: Something that the job has not said since its last step.
    NEWS = auto()
    #: A progress bar or another counter that moves.
    COUNTING = auto()


@dataclass(frozen=True)
class Activity:
    file: str
    output: Output = Output.NONE
    #: "validation", "save" or "compile", if one has been announced and has not ended.
    announced: str | None = None
    #: The time from the last step to the last line, by the log's own timestamps.
    seconds_since_step: float = 0
    #: The time from the last line that was not noise to the last line.
    seconds_of_noise: float = 0
    #: The position of the last line that was not noise.
    last_news: int = 0
    #: The last lines, without repeats and without other ranks' reports of the last step.
    last_lines: tuple[Quote, ...] = ()
    #: The text mentions things that a training sets up, and its last line does not say "done".
    shows_a_start_up: bool = False


def activity_in(tail: Tail, step_stamp: float | None) -> Activity:
    """Classifies what a log has written since its last step, whose timestamp is `step_stamp`."""
    lines = tail.lines()
    step_line = lines.pop(0) if lines and lines[0].place.position == tail.last_step else None
    if step_line:
        # Other ranks report the same step in the same words, which is no new activity.
        routine = _words_without_numbers(step_line.text)
        lines = [
            line
            for line in lines
            if _words_without_numbers(line.text) != routine or _counter_has_moved(step_line, line)
        ]
    if not lines:
        return Activity(tail.file)
    words = [_words_without_numbers(line.text) for line in lines]
    counts = Counter(words)
    news = [
        line
        for line, own in zip(lines, words, strict=True)
        if counts[own] < _REPEATS_OF_NOISE and not _NOISE.search(line.text)
    ]
    output = Output.NEWS if news[-1:] == lines[-1:] else Output.NOISE
    output = Output.COUNTING if _is_counting(lines, words) else output
    last_news = lines[-1] if output is Output.COUNTING else news[-1] if news else None
    return Activity(
        tail.file,
        output,
        _announced_task(lines),
        _seconds_after(step_line, lines, step_stamp),
        _seconds_after(last_news or lines[0], lines, None),
        last_news.place.position if last_news else 0,
        last_distinct_lines(lines),
        shows_a_start_up(lines),
    )


def _words_without_numbers(text: str) -> str:
    """Returns only a line's letters, so that lines which differ in their numbers compare equal."""
    return re.sub(r"0x[0-9a-f]+|[\W\d_]+", "", text)[:_COMPARED_LETTERS]


def _counter_has_moved(earlier: Quote, later: Quote) -> bool:
    """Whether a counter has changed between two lines with the same words."""

    def counters(text: str) -> list[tuple[str, ...]]:
        return _COUNTER.findall(_DATES.sub("", text))

    if _NOISE.search(later.text) or _HARDWARE_READING.search(later.text):
        return False
    has_the_same_step = counters(earlier.text)[:1] == counters(later.text)[:1]
    is_of_another_rank = has_the_same_step and "rank" in later.text.lower()
    return not is_of_another_rank and counters(earlier.text) != counters(later.text)


def _is_counting(lines: Sequence[Quote], words: Sequence[str]) -> bool:
    for index in range(max(0, len(lines) - _COUNTER_LINES), len(lines)):
        like = [lines[at] for at in range(index) if words[at] == words[index]]
        if any(_counter_has_moved(earlier, lines[index]) for earlier in like[-_COMPARED_COUNTS:]):
            return True
    return False


def _announced_task(lines: Sequence[Quote]) -> str | None:
    for line in reversed(lines):
        if COMPLETION.search(line.text):
            return None
        for task, pattern in _ANNOUNCEMENTS.items():
            if pattern.search(line.text):
                return task
    return None


def _seconds_after(first: Quote | None, lines: Sequence[Quote], stamp: float | None) -> float:
    """Returns the time from the line `first`, or else from `stamp`, to the last line with a time.

    Libraries may keep another time zone than the trainer, so only lines that write their
    timestamps alike are compared.
    """
    timed = [line for line in (*filter(None, [first]), *lines) if time_in(line.text)]
    if not timed:
        return 0
    style = _stamp_style(timed[-1].text)
    start = first.place.position if first else 0
    alike = (t for t in timed if t.place.position >= start and _stamp_style(t.text) == style)
    earliest = next(alike, timed[-1])
    end = timestamp_of(time_in(timed[-1].text), near=stamp)
    begin = timestamp_of(time_in(earliest.text), near=stamp) if first or stamp is None else stamp
    return max(0.0, end - begin) if end is not None and begin is not None else 0


def _stamp_style(text: str) -> str:
    match = re.search(r".?[\d/-]*.?\d\d:\d\d:\d\d.?", text)
    return re.sub(r"\d", "0", match[0]) if match else ""


def last_distinct_lines(lines: Sequence[Quote]) -> tuple[Quote, ...]:
    """Returns the last few lines, leaving out each one whose words a later line repeats."""
    latest = {words: line for line in lines if (words := _words_without_numbers(line.text))}
    return tuple(sorted(latest.values(), key=lambda line: line.place.position)[-_MAX_QUOTES:])
