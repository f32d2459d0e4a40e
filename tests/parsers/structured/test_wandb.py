import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.trackers import FIXTURES, Observed, observe
from support.wandb_files import HEADER, REAL, exits, field, framed, row
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.files import LOCAL
from trainwatch.parsers.notes import Ending, TrackerId


@pytest.mark.parametrize("version", ["0.13", "0.32"])
def test_a_run_as_the_sdk_wrote_it(version):
    path = str(FIXTURES / f"wandb-{version}.wandb")
    source, observed = DecodedSource(FileSource(LOCAL, path, live=False)), Observed()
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


def test_a_damaged_length_does_not_hide_the_ending_from_a_follower():
    data = bytearray(framed(row(0, {"loss": 1}), exits(0)))
    data[len(HEADER) + 5] = 0x70
    observed = Observed().feed(bytes(data))
    assert observed.take(observed.reader.preview()).run.ending.state == "finished"


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from([2, 4, 5, 12, 13, 17, 18]), st.binary(max_size=12))))
@example([(2, b"brain.Event")])
def test_nonsense_under_a_sound_checksum_loses_only_itself(records):
    data = framed(*(field(*record) for record in records), row(10**6, {"loss": 2}))
    assert observe(data).run.series["train/loss"][-1] == (10**6, 2)


def test_typed_values():
    items = field(2, "loss") + b"\x31" + struct.pack("<d", 0.5), field(2, "n") + field(5, 5)
    run = observe(framed(field(2, b"".join(field(1, item) for item in items)))).run
    assert run.series == {"train/loss": [(0, 0.5)], "train/n": [(0, -3)]}


def test_a_run_without_a_display_name_is_called_by_its_id():
    assert observe(framed(field(17, field(1, "abc123")))).run.name == "abc123"
