import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.trackers import Observed, observe
from support.wandb_files import BLOCK, HEADER, REAL, exits, framed, printed, row, steps
from trainwatch.parsers.format import FormatError

LONG = framed(*(row(n, {"loss": n / 7, "text": "x" * (n % 9) ** 4}) for n in range(80)), exits(0))


def test_records_may_span_blocks_and_leave_any_room_in_them():
    for size in range(BLOCK - 32, BLOCK - 18):
        data = framed(printed("x" * size), row(1, {"loss": 2, "text": "y" * 3 * BLOCK}))
        observed = observe(data, 4099)
        assert (steps(observed.run), observed.skipped) == ([1], {})


@settings(max_examples=30)
@given(st.integers(len(HEADER), len(LONG) - 1), st.integers(1, 255), st.integers(500, 9000))
def test_a_damaged_byte_loses_one_record(at, flip, chunk):
    data = LONG[:at] + bytes([LONG[at] ^ flip]) + LONG[at + 1 :]
    observed = observe(data)
    assert len(steps(observed.run)) + bool(observed.run.ending) == 80
    assert all(value == step / 7 for step, value in observed.run.series["train/loss"])
    assert sum(observed.skipped.values()) == 1
    assert observe(data, chunk).everything == observed.everything


def test_a_record_that_is_being_written_waits_and_one_that_stays_cut_is_counted():
    data = framed(row(0, {"loss": 1}), row(1, {"loss": 2}))
    observed = Observed().feed(data[:-5])
    assert (steps(observed.run), observed.skipped) == ([0], {})
    assert not observed.reader.preview()
    assert steps(observed.feed(data[-5:]).run) == [0, 1]
    assert observe(data[:-5]).skipped == {"records cut short by the end of the file": 1}


def test_another_version_of_the_file_is_named():
    with pytest.raises(FormatError, match="3a 57 26 42 e1 be 01"):
        observe(HEADER[:-1] + b"\1" + REAL[7:])
