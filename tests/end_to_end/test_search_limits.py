"""Very full folders and very many scores: the search finds its goal or says that it stopped."""

from support.jobs import files, log_text, summary, the_run
from support.logs import trainwatch
from trainwatch.core.analysis.checkpoints import locating
from trainwatch.core.sources import files as files_module


def test_a_checkpoint_folder_that_is_too_full_gives_a_doubt(monkeypatch):
    files({"train.log": log_text(), **{f"ckpt/step_{n}.pt": "w" for n in range(1, 9)}})
    assert not the_run("train.log").doubts
    for module in (locating, files_module):
        monkeypatch.setattr(module, "MAX_ENTRIES", 5)
    run = the_run("train.log")
    assert run.doubts == run.verdict.search_gaps
    assert run.doubts[0].startswith("only 5 entries of ckpt were looked at")


def test_best_says_that_it_has_not_searched_every_folder():
    files({"train.log": log_text(), **{f"samples{n}x/a.png": "" for n in range(210)}})
    done = trainwatch("best", "train.log")
    assert done.returncode == 1
    assert not summary("train.log")["doubts"]
    assert "But only 200 folders were searched" in done.stderr


def test_sub_folders_that_were_not_looked_into_may_hold_the_weights():
    notes = {f"checkpoint-40/a{n}/notes.json": "{}" for n in range(8)}
    files({"train.log": log_text(), **notes, "checkpoint-40/z/model.bin": "w"})
    assert summary("train.log")["resume"]["path"] == "checkpoint-40"


def test_the_trainers_metric_is_found_among_many_scores():
    def scores(step):
        return " ".join(f"val_f1_c{n:02}x {(n + 1) / 100 + step / 1e4:.4f}" for n in range(60))

    text = "".join(f"step {n} loss {3 - n / 10} {scores(n)}\n" for n in range(1, 9))
    files({"train.log": text, "config.json": '{"best_metric": 0.6008}'})
    assert summary(".")["objective"]["metric"] == "val/f1_c59x"
