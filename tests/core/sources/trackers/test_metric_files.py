import shutil
from pathlib import Path

from support.logs import write
from support.tracker_stores import META, read, store


def test_long_files_are_merged_in_order_of_time():
    store("folder")
    shutil.rmtree("store/run/metrics")
    for label, stride in (("loss", 1), ("eval_loss", 1000)):
        lines = (f"{1700000000000 + n} 0.123456789 {n}\n" for n in range(0, 40_000, stride))
        write(Path("store/run/metrics", label), "".join(lines) + "17 0.5 4")
    observed = read(META)
    offsets = observed.run.offsets
    assert offsets["train/loss"][29_999] < offsets["val/loss"][30] < offsets["train/loss"][30_001]
    assert (len(observed.run.ticks), observed.skipped) == (40_000, {"damaged records": 2})
