"""When two failures count as the same."""

import pytest

from support.failures import OOM, incident, raised


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("KeyError: sample 17", "KeyError: sample 4096", True),
        ("OSError: cannot read /data/a.bin", "OSError: cannot read /scratch/b.bin", True),
        (
            "TypeError: <Batch at 0x7fab> has no len",
            "TypeError: <Batch at 0x5cde> has no len",
            True,
        ),
        ("KeyError: 7 samples", "KeyError:  samples", True),
        (f"ValueError: {'long ' * 10}cat", f"ValueError: {'long ' * 10}dog", True),
        (OOM, "RuntimeError: Triton Error [CUDA]: out of memory", True),
        ("KeyError: 'input'", "KeyError: 'label'", False),
        (OOM, "MemoryError", False),
    ],
)
def test_errors_are_alike_apart_from_numbers_paths_and_addresses(one, other, are_alike):
    assert incident(raised(0, one) + raised(1, other)).alike == ((0, 1) if are_alike else ())
