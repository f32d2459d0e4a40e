from pathlib import Path

from support.logs import append, write
from support.tracker_stores import META, reached, store


def test_a_folder_is_followed(follow):
    meta = Path(store("folder"))
    failed = meta.read_text()
    write(meta, failed.replace("status: 4", "status: 1"))
    follower = follow(META)
    assert follower.poll().run.ending is None
    append("store/run/metrics/train/loss", "2000000000000 0.5 26\nnonsense\n2000000000001 0.25 2")
    write(Path("store/run/params/optim/name"), "adam")
    assert follower.until(reached(26)).run.settings["optim/name"] == "adam"
    write(meta, "")
    follower.poll()
    append("store/run/metrics/train/loss", "7 data digest\r\n")
    write(meta, failed)
    observed = follower.until(lambda observed: observed.run.ending)
    assert observed.run.series["train/loss"][-2:] == [(26, 0.5), (27, 0.25)]
    assert observed.skipped == {"damaged records": 1}
    write(meta, failed.replace("active", "deleted"))
    follower.until(lambda observed: not observed.runs)
