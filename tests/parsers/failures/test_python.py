"""Python's fatal errors, and the source code in its tracebacks."""

import pytest

from support.failures import BAD, incident, where
from support.logs import TRACEBACK


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Fatal Python error: Segmentation fault", ("crash", None, None)),
        ("my tool: error: unrecognized arguments: --x", ("exception", None, None)),
        ("Training interrupted by user, saving", ("interrupted", None, None)),
    ],
)
def test_a_python_program_can_end_without_a_traceback(lines, expected):
    assert where(lines.rstrip("\n") + "\n") == expected


@pytest.mark.parametrize(
    "source",
    [
        "    except StopIteration:",
        '    raise OutOfMemoryError("RuntimeError: CUDA out of memory")',
        "    KeyboardInterrupt",
        "    if done: raise KeyboardInterrupt",
    ],
)
def test_source_lines_are_no_errors(source):
    assert incident(f"{TRACEBACK}{source}\n{BAD}\n").text == BAD
