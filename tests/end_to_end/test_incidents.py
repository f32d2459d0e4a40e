"""A dead job, from its bytes to the verdict that the commands print."""

import time

import pytest

from support.failures import BAD, LOST_PEER, OOM, RANK_2_KILLED, STEPS, caught, raised
from support.jobs import files, log_text, summary
from support.logs import ingested, run_of, snapshot_of, trainwatch


def test_the_killed_rank_and_not_its_victims():
    files({"train.log": STEPS + "Saved checkpoint to step_94.pt\n" + RANK_2_KILLED})
    found = summary("train.log")["incident"]
    assert {key: found[key] for key in ("kind", "rank", "node", "step", "time", "followed")} == {
        "kind": "killed",
        "rank": 2,
        "node": "gpu018",
        "step": 94,
        "time": "2026-03-01T03:12:09",
        "followed": [0, 1, 3],
    }


def test_one_verdict_in_every_report():
    saved = "Saved checkpoint to step_80.pt\n"
    files(
        {"train.log": log_text(1, 80) + saved + log_text(81, 94) + RANK_2_KILLED, "step_80.pt": "w"}
    )
    verdict = summary("train.log")["incident"]["verdict"]
    assert verdict.endswith(
        "03:12 rank 2 on gpu018 was killed (SIGKILL) at step 94; 3 other ranks followed. Often the "
        "host ran out of memory: check dmesg on gpu018. Resume from step_80.pt; 14 steps lost."
    )
    assert verdict in trainwatch("check", "train.log").stdout
    assert verdict in " ".join(trainwatch("summary", "train.log").stdout.split())


@pytest.mark.parametrize("size", [3, 19, 64, 101, 250, 400])
def test_chunks_do_not_matter(size):
    data = (log_text(1, 8) + raised(2, BAD) + RANK_2_KILLED.replace("-9", "1")).encode()
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    pieced = snapshot_of(ingested(chunks, previews=True))
    assert pieced.incident(time.time()) == run_of(data).incident(time.time())


def test_the_cause_is_found_across_the_ranks_files():
    files({f"rank{n}.log": log_text(1, 94) + raised(None, LOST_PEER) for n in (0, 1, 3)})
    files({"rank2.log": log_text(1, 94) + raised(None, BAD)})
    found = summary()["incident"]
    assert (found["rank"], found["file"], found["followed"]) == (2, "rank2.log", [0, 1, 3])


def test_a_death_after_the_finish_is_an_event():
    files({"train.log": log_text(1, 100) + "Training complete\n" + raised(None, BAD)})
    run = summary()
    assert (run["state"], run["incident"]) == ("finished", None)
    assert run["events"][-1]["text"] == f"training finished, and then: {BAD}"
    assert BAD in trainwatch("check").stdout


@pytest.mark.parametrize(
    "death",
    [raised(None, OOM), RANK_2_KILLED, "slurm_script: line 14: 311 Killed   python train.py\n"],
)
def test_a_job_scripts_closing_words_do_not_erase_a_crash(death):
    assert run_of(STEPS + death + "Training finished at 03:12\n").status(1e12).state == "failed"
    assert run_of(STEPS + caught(BAD) + "Training finished\n").status(1e12).state == "finished"


def crash_loop(count):
    """Each launch dies at step 54, and the next resumes after step 40, 100 s after it began."""
    firsts = [1] + [41] * (count - 1)
    return "".join(
        log_text(first, 54, at=100 * number - first) + raised(None, BAD)
        for number, first in enumerate(firsts)
    )


def test_lost_time_is_counted_once():
    run = run_of(crash_loop(4))
    lost = sum(restart.seconds_lost for restart in run.record.restarts)
    # Of 313 s from the first step to the last, 53 went into the steps that count.
    assert (lost, run.productive_share) == pytest.approx((260, 53 / 313), rel=0.06)


def test_time_before_a_start_over_is_part_of_the_whole():
    run = run_of(log_text(1, 50, at=0) + raised(None, BAD) + log_text(1, 50, at=50))
    assert run.productive_share == pytest.approx(0.5, abs=0.02)
