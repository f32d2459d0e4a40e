"""A checkpoint that was cut short is never offered, and one that is merely unknown is."""

import threading
import time
from pathlib import Path

import pytest

from support import jobs, weights
from support.logs import append, trainwatch, write


def improving(last=30):
    """A table whose best validation is its last."""
    rows = (f"{step},{jobs.loss(step)},{3 - step / 1000}\n" for step in range(10, last + 1, 10))
    write(Path("metrics.csv"), "step,loss,val_loss\n" + "".join(rows))


def offered():
    run = jobs.summary()
    return run["best"]["status"], run["best"]["available"]["step"], run["resume"]["step"]


@pytest.mark.parametrize("kept", [0, 0.005, 0.6, 0.999])
@pytest.mark.parametrize(
    ("ending", "content"),
    [("pt", weights.zipped()), ("safetensors", weights.safetensors()), ("h5", weights.hdf5())],
    ids=["zip", "safetensors", "hdf5"],
)
def test_a_file_that_ends_early(ending, content, kept):
    improving()
    jobs.files({f"checkpoints/step_{step}.{ending}": content for step in (10, 20, 30)})
    assert offered() == ("saved", 30, 30)
    write(Path(f"checkpoints/step_30.{ending}"), content[: int(kept * len(content))])
    assert offered() == ("incomplete", 20, 20)


def test_a_whole_file_may_be_small_and_an_unknown_one_may_not():
    improving()
    jobs.files({f"step_{step}.pt": weights.zipped() for step in (10, 20)})
    write(Path("step_30.pt"), weights.zipped(80))
    assert offered() == ("saved", 30, 30)
    write(Path("step_30.pt"), bytes(3000))
    assert offered() == ("saved", 30, 30)
    write(Path("step_30.pt"), bytes(300))
    assert offered() == ("incomplete", 20, 20)


def test_a_file_that_is_still_growing():
    improving()
    jobs.files({f"step_{step}.pkl": bytes(2 << 20) for step in (10, 20, 30)})
    done = threading.Event()

    def save():
        while not done.is_set():
            append("step_30.pkl", b"more")
            time.sleep(0.005)

    saver = threading.Thread(target=save)
    saver.start()
    try:
        assert offered() == ("incomplete", 20, 20)
    finally:
        done.set()
        saver.join()


MODEL = {"config.json": "{}", "model.safetensors": weights.safetensors()}
SHARDS = {f"model-0000{n}-of-00002.safetensors": weights.safetensors() for n in (1, 2)}


@pytest.mark.parametrize(
    ("whole", "damage", "caveat"),
    [
        (MODEL, {"model.safetensors": None}, "no weights"),
        (
            {**MODEL, "optimizer.pt": weights.zipped()},
            {"optimizer.pt": b"PK\x03\x04"},
            "ends early",
        ),
        (SHARDS, {"model-00002-of-00002.safetensors": None}, "shards"),
        ({"__0_0.distcp": "weights", ".metadata": "index"}, {".metadata": None}, ".metadata"),
        (MODEL, {"../latest_checkpointed_iteration.txt": "20"}, "names an earlier one"),
        (MODEL, {"../step_30-unfinished": ""}, "unfinished"),
    ],
)
def test_a_folder_that_is_not_complete(whole, damage, caveat):
    improving()
    jobs.files({f"ckpt/step_{n}/{name}": whole[name] for n in (10, 20, 30) for name in whole})
    assert offered() == ("saved", 30, 30)
    for name, content in damage.items():
        path = Path("ckpt/step_30", name)
        path.unlink() if content is None else write(path, content)
    assert offered() == ("incomplete", 20, 20)
    assert caveat in jobs.summary()["checkpoints"][-1]["caveat"]


def test_an_old_checkpoint_is_looked_into_before_it_is_offered():
    rows = (f"{step},{step / 100}\n" for step in range(1, 151))
    write(Path("metrics.csv"), "step,val_loss\n" + "".join(rows))
    jobs.files({f"step_{n}.pt": weights.zipped(80)[: 99 if n < 3 else None] for n in range(1, 151)})
    assert offered() == ("incomplete", 3, 150)


def test_best_says_why_it_has_nothing_to_print():
    improving()
    write(Path("step_30.pt"), weights.zipped()[:-1])
    for options in ([], ["--resume"]):
        refused = trainwatch("best", ".", *options)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "step_30.pt: the file ends early" in refused.stderr
