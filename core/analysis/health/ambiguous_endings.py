"""The special cases in which the end of a log does not mean what it seems to.

- A run that has finished is still running if it then announces its next fold or trial.
- A run that has finished has failed after all if its final save fails.
- A script's closing line in the first half of a run counts only once the run falls silent, and not
  at all if a crash follows it.
- An exception that the program may have handled also counts only once the run falls silent.
- A silent run without an ending has finished if its last output is a closing line or a final test.
"""

from __future__ import annotations

import math
import re

from trainwatch.core.runs.launch import End
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.start_up import COMPLETION

#: A whole line such as `===== Fold 2/5 =====` or `Starting trial 7`.
_NEXT_ROUND = re.compile(
    r"(?i)(?:[\W\d]|INFO)*(?:(?:starting|training|running) (?:on |for )?)?"
    r"(?:fold|trial|seed|stage|phase)\W{1,3}\d{1,4}(?: ?(?:/|of) ?\d{1,4})?\W*"
)
#: A call that saves weights, as a traceback quotes it.
_SAVING_CODE = re.compile(r"\b(?:torch\.save|save_(?:model|pretrained|checkpoint|file|weights))\(")
#: Tracebacks are part of a launch's normal output once it has gone on after this many.
_ROUTINE_TRACEBACKS = 3
_WORDS_OF_GOING_ON = re.compile(r"(?i)\b(?:skipping|retrying|will retry|continuing|ignoring)\b")
_CODE_FENCE = "```"


def announces_another_round(run: Record) -> bool:
    """Whether the next fold or trial follows the last step, with no closing line after it."""
    lines = run.tail_text
    return any(map(_NEXT_ROUND.fullmatch, lines)) and not COMPLETION.search(lines[-1])


def has_failed_to_save(run: Record, kind_of_failure: str) -> bool:
    """Whether a failure after the last step may have lost the weights that were trained."""
    return kind_of_failure == "disk-full" or any(map(_SAVING_CODE.search, run.tail_text))


def may_end_only_a_stage(finish: End, run: Record) -> bool:
    """A script's own closing line, far from the total, may be about one stage of its work."""
    ending = finish.ending
    return ending.printed_by_script and not ending.ends_only_the_loop and _is_in_its_first_half(run)


def exception_may_be_handled(run: Record) -> bool:
    """Whether the exception may have been caught, or be only text, such as a model's sample."""
    launch = run.launch
    signs = [line.sign for line in launch.end.evidence] if launch.end else []
    endings = [sign for sign in signs if sign.ends_the_launch]
    if not signs or not all(sign.is_exception for sign in endings):
        return False
    # A plain exception is one of no special kind, such as out of memory.
    is_plain = all(sign.kind == "exception" for sign in endings)
    lines = run.tail_text
    if any(sign.is_uncaught for sign in endings):
        is_routine = _count_survived_tracebacks(run) >= _ROUTINE_TRACEBACKS
        return is_plain and (is_routine or _CODE_FENCE in map(str.strip, lines[1:]))
    goes_on = _count_survived_tracebacks(run) > 0 or any(map(_WORDS_OF_GOING_ON.search, lines))
    return launch.goes_on_after_end or (is_plain and goes_on)


def _count_survived_tracebacks(run: Record) -> int:
    """Counts the tracebacks that the latest launch has gone on after, among the last few."""
    launch_start = run.restarts[-1].place.position if run.restarts else -1
    latest = run.past_ends[-_ROUTINE_TRACEBACKS:]
    return sum(end.was_survived and end.place.position > launch_start for end in latest)


def reason_to_infer_a_finish(run: Record) -> str | None:
    """Returns why a run that has fallen silent without an ending counts as finished, if it does."""
    if run.launch.last_words and not _is_in_its_first_half(run):
        return f"nothing follows its line: {run.launch.last_words}"
    return "nothing follows its final test" if _ends_with_a_test(run) else None


def _ends_with_a_test(run: Record) -> bool:
    """Whether the run has validated several times, and its only test came after its last step."""
    tests, last_step = _series_under(run, "test/"), run.launch.step
    has_validated_often = any(len(series) > 1 for series in _series_under(run, "val/"))
    if not tests or last_step is None or not has_validated_often:
        return False
    return all(len(test) == 1 and test.steps[0] >= last_step for test in tests)


def _series_under(run: Record, prefix: str) -> list[Series]:
    return [run.series[name] for name in run.series.starting_with((prefix,))]


def _is_in_its_first_half(run: Record) -> bool:
    return run.total is not None and run.total / 2 < run.steps_left < math.inf
