"""Whatever the analysis leaves out at a limit, it says."""

from support.failures import LOST_PEER, raised
from support.jobs import files, log_text, summary, the_run
from support.logs import run_of, trainwatch
from trainwatch.core.analysis.checkpoints import locating
from trainwatch.core.analysis.incidents.history import MOST_PAST_ENDS
from trainwatch.core.runs import evidence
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


def test_events_and_endings_beyond_their_limits_are_mentioned():
    launches = (log_text(n, n + 2, total=0) + raised(0, "ValueError: x") for n in range(1, 512))
    doubts = run_of("".join(launches)).doubts
    assert "only 500 restart events are listed, and there may be more" in doubts
    assert f"only the last {MOST_PAST_ENDS} of 510 earlier endings are listed" in doubts


def test_the_first_cause_outlasts_a_flood_of_victims():
    victims = (raised(rank, LOST_PEER) for rank in range(1, evidence.MAX_LINES + 100))
    run = run_of(log_text() + raised(0, "ValueError: x") + "".join(victims))
    assert run.incident(0).text == "ValueError: x"
    assert any("lines tell of the failure" in doubt for doubt in run.doubts)
