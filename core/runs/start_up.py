"""Tells whether a log without steps belongs to a training that is still starting up."""

from __future__ import annotations

import re
from collections.abc import Sequence

from trainwatch.core.runs.record import Record
from trainwatch.core.runs.tail import Quote, Tail

#: Matches a line which says that some piece of work has ended.
COMPLETION = re.compile(
    r"(?i)\b(?:saved|done|finished|completed?|took|compiled)\b"
    r"|(?:val|eval|test)\w*[ _/](?:loss|acc|ppl)\w*\W{1,4}\d"
)
_START_UP_WORD = re.compile(
    r"(?i)\b(train(?:ing|er)\b|epoch|optimi[sz]er|process group|world.size|dataset|data ?loader"
    r"|checkpoint|cuda|trainable|batch.size|learning.rate|tokenizer|nccl|model)"
)
#: An evaluation or an export also loads a model and data, but it mentions none of these.
_TRAINING_ONLY_WORD = re.compile(
    r"(?i)optimi[sz]er|trainable|learning.rate|\blr\b|max.steps|start\w* (?:the )?training"
)
_TEST_RESULT = re.compile(r"(?i)\btest[ _/]\w+\W{1,40}\d\.\d")
#: Final test results are looked for in this many of the last lines.
_LINES_OF_RESULTS = 12


def shows_a_start_up(lines: Sequence[Quote]) -> bool:
    """Whether the lines mention two things that a training sets up, and do not end as done."""
    subjects = {word.lower() for line in lines for word in _START_UP_WORD.findall(line.text)}
    return len(subjects) > 1 and not COMPLETION.search(lines[-1].text)


def shows_test_results(tail: Tail) -> bool:
    """Whether the log ends with test results.

    A trainer that draws no progress bar into a file may leave nothing else in its log.
    """
    return any(_TEST_RESULT.search(line.text) for line in tail.lines()[-_LINES_OF_RESULTS:])


def is_clearly_starting(record: Record) -> bool:
    """A stricter test than `shows_a_start_up`, for a log that was only found in a folder."""
    if record.has_metrics or record.outcome:
        return False
    return any(
        shows_a_start_up(lines) and any(_TRAINING_ONLY_WORD.search(line.text) for line in lines)
        for lines in (tail.lines() for tail in record.tails)
    )
