"""Failures in GPU drivers and in C."""

import pytest

from support.failures import where


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("E0126 uncorrectable ECC error\nFatal Python error: Aborted", ("gpu-fault", None, None)),
        ("NVRM: Xid (PCI:0000:3b:00): 79, pid=1\nAborted", ("gpu-fault", None, None)),
        ("NVRM: Xid (PCI:0000:3b:00): 31, pid=1\nAborted", ("crash", None, None)),
        ("terminate called after throwing\n  what():  std::bad_alloc", ("host-memory", None, None)),
        ("[n4:811 :0:811] Caught signal 11 (Segmentation fault)", ("crash", None, "n4")),
    ],
)
def test_a_native_line_gives_the_kind_and_the_node(lines, expected):
    assert where(lines.rstrip("\n") + "\n") == expected
