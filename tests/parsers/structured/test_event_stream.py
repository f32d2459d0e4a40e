import pytest

from support import logs
from support.event_files import event_file
from support.trackers import observe


def test_a_record_that_is_half_written_waits(pytorch_events):
    data = pytorch_events.read_bytes()
    run = logs.snapshot_of(
        logs.ingested([data[at : at + 7] for at in range(0, len(data), 7)], previews=True)
    )
    assert len(run.series["train/loss"]) == 3


def test_a_damaged_file_says_where(pytorch_events):
    logs.append(pytorch_events, b"\x01" * 40)
    done = logs.trainwatch("summary", pytorch_events)
    assert (done.returncode, "damaged at byte" in done.stderr) == (2, True)


@pytest.fixture
def ten_steps():
    return event_file(lambda writer: [writer.add_scalar("loss", n, n) for n in range(1, 11)])


def test_a_damaged_byte_loses_one_event(ten_steps):
    start, stop = observe(ten_steps).run.offsets["train/loss"][4:6]
    for at in range(start, stop):
        data = ten_steps[:at] + bytes([ten_steps[at] ^ 0x10]) + ten_steps[at + 1 :]
        observed = observe(data)
        assert observed.run.series["train/loss"] == [(n, n) for n in range(1, 11) if n != 5]
        assert observed.skipped == {"damaged events": 1}
        assert observe(data, 37).everything == observed.everything


def test_what_a_crash_leaves_at_the_end_is_counted(ten_steps):
    assert observe(ten_steps + bytes(4096), 100).skipped == {"damaged events": 1}
    assert observe(ten_steps[:-3]).skipped == {"events cut short by the end of the file": 1}
