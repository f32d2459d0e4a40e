"""Saves CPU with many runs, by reading the routine lines of those off the screen in batches.

Reading and judging cost about the same for one line as for ten. No line is skipped. A line with
words that the log has not had lately, such as an error or a NaN, is read at once.
"""

from __future__ import annotations

import string
from contextlib import closing

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.reading import FileRun

#: Up to this many files, every line is read as it comes.
FEW_FILES = 50
#: With more files, the waits are chosen so that there are about this many reads a second in all.
_READS_PER_SECOND = 5
_LONGEST_WAIT_SECONDS = 30.0
#: Waiting must not look like a stall, so it lasts at most this share of `--stall-after`.
_SHARE_OF_A_STALL = 0.25
#: Once this much new text is waiting, it is read without delay, whatever it says.
_MAX_WAITING_BYTES = 1 << 14
#: This many of the last bytes read must still be in their place, or the file has been replaced.
_OVERLAP_BYTES = 64
_NON_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode() + b"\r\n"))


def longest_wait(files: int, stall_after: float | None) -> float:
    """Returns how many seconds may pass between two reads of one file."""
    if files <= FEW_FILES:
        return 0
    seconds = min(_LONGEST_WAIT_SECONDS, files / _READS_PER_SECOND)
    return min(seconds, _SHARE_OF_A_STALL * stall_after) if stall_after else seconds


def has_only_routine_lines(file: FileRun) -> bool:
    """Whether each whole unread line has the same letters as one of the last lines read."""
    location, reading, tails = file.target.location, file.reading, file.record.tails
    if location is None or not location.files.local or location.is_pipe or not tails:
        return False
    known = tails[0].data
    overlap = known[-_OVERLAP_BYTES:]
    if reading.problem or not 0 < len(overlap) <= reading.end:
        return False
    try:
        with closing(location.files.open(location.path)) as handle:
            data = handle.read(reading.end - len(overlap), _MAX_WAITING_BYTES)
    except TrainwatchError:
        return False
    if not data.startswith(overlap) or len(data) == _MAX_WAITING_BYTES:
        return False
    if data == overlap:
        return True
    *known_lines, unfinished = _letters_of_lines(known)
    *new_lines, _ = _letters_of_lines(unfinished + data[len(overlap) :])
    return set(new_lines) <= {*known_lines, b""}


def _letters_of_lines(text: bytes) -> list[bytes]:
    return text.translate(None, _NON_LETTERS).replace(b"\r", b"\n").split(b"\n")
