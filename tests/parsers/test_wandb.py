import json
import math
import struct
import zlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from support.trackers import FIXTURES, Observed, observe
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.files import LOCAL
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.notes import Ending, TrackerId

HEADER = b":W&B\xe1\xbe\x00"
BLOCK = 1 << 15
REAL = (FIXTURES / "wandb-0.32.wandb").read_bytes()
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9\n'


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def row(step, values):
    items = {**values, "_step": step, "_timestamp": 1.7e9 + step}.items()
    return field(2, b"".join(field(1, field(1, k) + field(16, json.dumps(v))) for k, v in items))


def printed(text):
    return field(13, field(3, text))


def exits(code):
    return field(18, field(1, code))


def framed(*records):
    data = bytearray(HEADER)
    for record in records:
        first = True
        while record:
            room = BLOCK - len(data) % BLOCK - 7
            if room < 0:
                data += bytes(room + 7)
                continue
            part, record = record[:room], record[room:]
            kind = bytes([(2 if first else 3) if record else (1 if first else 4)])
            data += struct.pack("<IH", zlib.crc32(kind + part), len(part)) + kind + part
            first = False
    return bytes(data)


def run_of(*rows):
    return observe(framed(*(row(step, values) for step, values in enumerate(rows)))).run


def steps(run, name="train/loss"):
    return [step for step, _ in run.series[name]]


LONG = framed(*(row(n, {"loss": n / 7, "text": "x" * (n % 9) ** 4}) for n in range(80)), exits(0))


@pytest.mark.parametrize("version", ["0.13", "0.32"])
def test_a_run_as_the_sdk_wrote_it(version):
    path = str(FIXTURES / f"wandb-{version}.wandb")
    source, observed = DecodedSource(FileSource(LOCAL, path, patient=False)), Observed()
    while data := source.read(1000):
        observed.feed(data)
    source.close()
    run = observed.finish().run
    assert (observed.format.name, run.name, observed.skipped) == ("wandb", "doomed", {})
    assert set(run.series) == {"train/loss", "val/acc", "train/update"}
    assert str(run.series["train/loss"]) == "[(0.0, 1.0), (10.0, 0.5), (20.0, nan), (30.0, 0.25)]"
    assert run.series["val/acc"] == [(0, 0), (10, 0.25), (20, 0.5), (30, 0.75)]
    assert min(run.times["train/loss"]) > 1.7e9
    assert run.settings == {"optim.lr": "0.1", "seed": "1", "late": "True"}
    assert len(run.notes(TrackerId)) == 1
    assert run.ending == Ending("failed", "out-of-memory", "MemoryError: no room")
    assert run.noted[-1].offset >= run.offsets["val/acc"][-1]


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_any_split_gives_the_same(chunk):
    assert observe(REAL, chunk).everything == observe(REAL).everything


def test_records_may_span_blocks_and_leave_any_room_in_them():
    for size in range(BLOCK - 32, BLOCK - 18):
        data = framed(printed("x" * size), row(1, {"loss": 2, "text": "y" * 3 * BLOCK}))
        observed = observe(data, 4099)
        assert (steps(observed.run), observed.skipped) == ([1], {})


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


def test_a_damaged_length_does_not_hide_the_ending_from_a_follower():
    data = bytearray(framed(row(0, {"loss": 1}), exits(0)))
    data[len(HEADER) + 5] = 0x70
    observed = Observed().feed(bytes(data))
    assert observed.take(observed.reader.preview()).run.ending.state == "finished"


@given(st.lists(st.tuples(st.sampled_from([2, 4, 5, 12, 13, 17, 18]), st.binary(max_size=12))))
@example([(2, b"brain.Event")])
def test_nonsense_under_a_sound_checksum_loses_only_itself(records):
    data = framed(*(field(*record) for record in records), row(10**6, {"loss": 2}))
    assert observe(data).run.series["train/loss"][-1] == (10**6, 2)


def test_another_version_of_the_file_is_named():
    with pytest.raises(FormatError, match="3a 57 26 42 e1 be 01"):
        observe(HEADER[:-1] + b"\1" + REAL[7:])


def test_typed_values():
    items = field(2, "loss") + b"\x31" + struct.pack("<d", 0.5), field(2, "n") + field(5, 5)
    run = observe(framed(field(2, b"".join(field(1, item) for item in items)))).run
    assert run.series == {"train/loss": [(0, 0.5)], "train/n": [(0, -3)]}


@pytest.mark.parametrize("key", ["train/global_step", "trainer/global_step", "global_step", "iter"])
def test_the_step_is_the_trainers_own(key):
    run = run_of({"loss": 2, key: 50}, {"loss": 1, key: 100}, {"test/f1": math.inf})
    assert run.series == {"train/loss": [(50, 2), (100, 1)], "test/f1": [(100, math.inf)]}
    assert run.ticks == [50, 100]


def test_a_step_that_comes_only_with_evaluations_does_not_thin_the_loss():
    run = run_of({"loss": 3}, {"val_loss": 2, "step": 1}, {"loss": 2}, {"loss": 1})
    assert steps(run) == [0, 2, 3]


def test_a_step_within_the_epoch_counts_on():
    assert run_of(*({"loss": 1, "step": n % 3} for n in range(7))).ticks == list(range(7))


def test_only_the_loss_going_back_is_a_restart():
    rows = [{"loss": 1, "global_step": n} for n in (10, 20)]
    assert run_of(*rows, {"test/f1": 1, "global_step": 0}).ticks == [10, 20]
    assert run_of(*rows, *rows).ticks == [10, 20, 10, 20]


def test_the_closing_average_is_never_the_loss():
    closing = {"train/train_loss": 9, "train/train_runtime": 1, "train/global_step": 5}
    run = run_of(closing, {"train/loss": 1, "train/global_step": 10})
    assert run.series["train/loss"] == [(10, 1)]
    assert run_of({"train/train_loss": 2}).series == {"train/loss": [(0, 2)]}


@pytest.mark.parametrize(
    ("records", "state", "cause", "text"),
    [
        ([exits(0)], "finished", None, "W&B recorded exit code 0"),
        ([exits(255)], "stopped", "interrupted", "W&B recorded exit code 255"),
        ([exits(-9)], "failed", "exception", "W&B recorded exit code -9"),
        ([field(23, b""), exits(1)], "stopped", "preempted", "W&B recorded exit code 1"),
        (
            [printed(TRACEBACK + "Key"), exits(1), printed("Error: 'x'\n")],
            *("failed", "exception", "KeyError: 'x'"),
        ),
        (
            [printed(TRACEBACK + "KeyError: 'x'\n"), row(1, {}), row(2, {}), exits(1)],
            *("failed", "exception", "W&B recorded exit code 1"),
        ),
    ],
)
def test_endings(records, state, cause, text):
    ending = observe(framed(*records)).run.ending
    assert (ending.state, ending.cause, ending.text) == (state, cause, text)
    assert ending.vague == (text.startswith("W&B") and cause != "preempted")


def test_a_run_without_a_display_name_is_called_by_its_id():
    assert observe(framed(field(17, field(1, "abc123")))).run.name == "abc123"
