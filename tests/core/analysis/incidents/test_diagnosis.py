"""What killed a job, and where."""

import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.failures import (
    LOST_PEER,
    cancelled,
    caught,
    chatter,
    labelled,
    raised,
    timed_out,
    torchrun_report,
)
from support.jobs import age, files, log_text, summary, the_run
from support.logs import TRACEBACK, ingested, run_of, snapshot_of, trainwatch
from trainwatch.core.analysis.ranks import rank_rows
from trainwatch.core.analysis.story import story_of

STEPS = log_text(1, 94, total=200)
BAD = "ValueError: corrupt sample"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"
KILLED = raised(1, LOST_PEER) + raised(3, LOST_PEER) + torchrun_report([-15, -15, -9, -15], 2)
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"


def incident(text, before=STEPS):
    return run_of(before + text).incident(time.time())


def where(text):
    found = incident(text)
    return found.kind, found.rank, found.node


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (OOM, "gpu-memory"),
        ("RuntimeError: Triton Error [CUDA]: out of memory", "gpu-memory"),
        (
            "XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm",
            "gpu-memory",
        ),
        ("RuntimeError: [metal::malloc] Resource limit (499000) exceeded.", "exception"),
        ("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 7 GiB", "host-memory"),
        ("MemoryError", "host-memory"),
        ("ray.exceptions.OutOfMemoryError: Task was killed: node is low on memory", "host-memory"),
        (
            "RuntimeError: unable to write to file </torch_1_2>: No space left on device",
            "host-memory",
        ),
        ("OSError: [Errno 122] Disk quota exceeded", "disk-full"),
        ("RuntimeError: [enforce fail at inline.cc:672] . unexpected pos 178 vs 177", "disk-full"),
        ("RuntimeError: CUDA error: uncorrectable ECC error encountered", "gpu-fault"),
        ("RuntimeError: CUDA error: device-side assert triggered", "exception"),
        ("torch.distributed.DistNetworkError: The client socket has timed out", "network"),
        ("RuntimeError: DataLoader worker (pid 4) is killed by signal: Killed.", "killed"),
        (
            "RuntimeError: DataLoader worker (pid 4) is killed by signal: Segmentation fault.",
            "crash",
        ),
        (
            "submitit.core.utils.UncompletedJobError: Job not requeued because: timed-out",
            "time-limit",
        ),
        ("KeyboardInterrupt", "interrupted"),
        ("StopIteration", "exception"),
    ],
)
def test_an_exception_has_a_kind(error, kind):
    found = incident(raised(None, error))
    assert (found.kind, found.text, found.place.line, found.step) == (kind, error, 98, 94)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("srun: error: n2: task 5: Segmentation fault (core dumped)", ("crash", 5, "n2")),
        ("srun: error: n2: tasks 4-7: Killed", ("killed", None, "n2")),
        ("srun: error: n3: task 9: Out Of Memory", ("host-memory", 9, "n3")),
        ("srun: error: Node failure on n2", ("node-failure", None, "n2")),
        (cancelled("NODE FAILURE"), ("node-failure", None, None)),
        (
            "slurmstepd: error: Exceeded job memory limit\n" + cancelled(),
            ("host-memory", None, None),
        ),
        (cancelled(what="STEP 1.0") + "srun: error: n1: task 0: Killed", ("cancelled", None, None)),
        ("srun: error: n1: task 3: Killed\n" + cancelled(what="STEP 1.0"), ("killed", 3, "n1")),
        (cancelled("TASK FAILURE", "STEP 1.0") + raised(None, BAD), ("exception", None, None)),
        ("=>> PBS: job killed: walltime 3650 exceeded limit 3600", ("time-limit", None, None)),
        ("=>> PBS: job killed: vmem 9 exceeded limit 8", ("host-memory", None, None)),
        (
            raised(None, "KeyboardInterrupt")
            + "TERM_RUNLIMIT: job killed after reaching its limit",
            ("time-limit", None, None),
        ),
        (
            "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 9 (Killed).",
            ("killed", 1, "n1"),
        ),
        ("nid0042: rank 7 died from signal 11", ("crash", 7, "nid0042")),
        ("['python', '--local_rank=7'] exits with return code = -9", ("killed", None, None)),
        ("ProcessExitedException: process 2 terminated with signal SIGKILL", ("killed", 2, None)),
        (
            "submitit WARNING - Caught signal SIGUSR2 on a1: this job is preempted.",
            ("preempted", None, None),
        ),
        ("run.sh: line 9: 123 Illegal instruction     (core dumped) python", ("crash", None, None)),
        ("Fatal Python error: Segmentation fault", ("crash", None, None)),
        ("my tool: error: unrecognized arguments: --x", ("exception", None, None)),
        ("E0126 uncorrectable ECC error\nFatal Python error: Aborted", ("gpu-fault", None, None)),
        ("Job 12.pbs has exceeded memory allocation on node g01", ("host-memory", None, "g01")),
        ("Training interrupted by user, saving", ("interrupted", None, None)),
        ("run.sh: line 4: pythn: command not found", ("exception", None, None)),
    ],
)
def test_launchers_and_schedulers(lines, expected):
    assert where(lines.rstrip("\n") + "\n") == expected


def test_the_killed_rank_and_not_its_victims():
    files({"train.log": STEPS + "Saved checkpoint to step_80.pt\n".replace("80", "94") + KILLED})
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
    files({"train.log": log_text(1, 80) + saved + log_text(81, 94) + KILLED, "step_80.pt": "w"})
    verdict = summary("train.log")["incident"]["verdict"]
    assert verdict.endswith(
        "03:12 rank 2 on gpu018 was killed (SIGKILL) at step 94; 3 other ranks followed. Often the "
        "host ran out of memory: check dmesg on gpu018. Resume from step_80.pt; 14 steps lost."
    )
    assert verdict in trainwatch("check", "train.log").stdout
    assert verdict in " ".join(trainwatch("summary", "train.log").stdout.split())


@given(st.permutations([raised(0, LOST_PEER), timed_out(1), raised(6, OOM), raised(2, LOST_PEER)]))
def test_the_cause_wins_whoever_prints_first(parts):
    found = incident("".join(parts))
    assert (found.kind, found.rank, found.followed) == ("gpu-memory", 6, (0, 1, 2))


@given(st.integers(1, 400))
def test_chunks_do_not_matter(size):
    data = (log_text(1, 20) + raised(2, BAD) + KILLED.replace("-9", "1")).encode()
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    pieced = snapshot_of(ingested(chunks, previews=True))
    assert pieced.incident(time.time()) == run_of(data).incident(time.time())


def test_no_rank_is_named_when_several_fail_alike():
    found = incident(raised(0, BAD) + raised(1, BAD) + torchrun_report([1, 1], 0))
    assert (found.rank, found.node, found.alike) == (None, None, (0, 1))
    assert where(raised(None, BAD) * 2 + torchrun_report([1, -15], 0))[1] is None
    assert where(torchrun_report([2, 2], 0))[1] is None
    assert where(torchrun_report([-11, -11, -11], 1)) == ("crash", None, "gpu018")


def test_the_launcher_tells_whose_an_unlabelled_exception_is():
    report = torchrun_report([-15, 1, -15, -15], 1, offset=8)
    assert where(raised(None, BAD) + report) == ("exception", 9, "gpu018")


def test_under_torchrun_a_slurm_task_is_no_rank():
    text = labelled("1: ", torchrun_report([-15, -9], 1, offset=2))
    assert where(text + "srun: error: gpu018: task 1: Exited with exit code 1\n")[1] == 3


def test_a_rank_that_died_of_a_signal_comes_before_another_ranks_odd_error():
    text = raised(0, "EOFError: Ran out of input") + torchrun_report([1, -9], 1)
    assert where(text)[:2] == ("killed", 1)


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        (timed_out(0) + timed_out(1) + timed_out(3), 2),
        (timed_out(0) + timed_out(1) + timed_out(2) + torchrun_report([-6, -6, -6, -15], 0), 3),
        (timed_out(0) + timed_out(1, 49) + timed_out(2), 1),
        (timed_out(0) + timed_out(1) + timed_out(2), None),
        (timed_out(0) + timed_out(5), None),
        (timed_out(1), None),
        (timed_out(0) + timed_out(2), None),
        (timed_out(1) + timed_out(2), 0),
        (raised(0, "RuntimeError: Rank 3 failed to pass monitoredBarrier in 9 ms"), 3),
    ],
)
def test_the_rank_that_hung(text, rank):
    assert where(text)[:2] == ("hang", rank)


def test_a_warning_explains_a_timeout_only_if_no_step_came_between():
    warning = (
        "n12:81:90 [3] net_ib.cc:16 NCCL WARN NET/IB : Got completion from peer with error 12\n"
    )
    assert where(warning + timed_out(0)) == ("network", None, "n12")
    assert where(warning + log_text(95, 96, total=200) + timed_out(0))[0] == "hang"
    assert incident(warning) is None


def test_nccl_gives_its_reason_below_its_exception():
    text = raised(None, "DistBackendError: NCCL error in: a.cpp:7, unhandled cuda error")
    assert where(text + "Last error:\nCuda failure 2 'out of memory'\n")[0] == "gpu-memory"


def test_victims_alone_are_not_called_the_cause():
    run = run_of(STEPS + raised(0, LOST_PEER) + raised(5, LOST_PEER))
    story = story_of(run, time.time())
    assert "lost contact" in story.what and "not in these files" in story.advice


@pytest.mark.parametrize(
    "source",
    [
        "    except StopIteration:",
        '    raise OutOfMemoryError("RuntimeError: CUDA out of memory")',
        "    KeyboardInterrupt",
        "    if done: raise KeyboardInterrupt",
    ],
)
def test_source_lines_are_no_errors(source):
    assert incident(f"{TRACEBACK}{source}\n{BAD}\n").text == BAD


def test_the_last_exception_of_a_chain_matters_unless_it_only_wraps():
    assert incident(caught("KeyError: 3") + CHAINED + raised(None, BAD)).text == BAD
    assert incident(caught(OOM) + CHAINED + raised(None, BAD)).text == OOM
    assert incident(caught(BAD) + CHAINED + raised(None, "CalledProcessError: 1")).text == BAD
    wrapped = raised(None, "ValueError: Caught ValueError in DataLoader worker process 0.")
    assert incident(wrapped + "Original " + caught(BAD)).text == BAD


def test_python_survives_some_exceptions():
    ignored = "Exception ignored in: <function Loader.__del__>\n" + caught("AssertionError: child")
    assert incident(ignored * 3) is None
    assert incident(ignored + raised(None, BAD)).text == BAD
    assert incident(caught("OSError: skipped a file") + chatter(400)) is None
    assert incident(caught("OSError: skipped a file") + chatter(20) + raised(None, BAD)).text == BAD


def test_a_script_that_goes_on_after_its_training_died_does_not_hide_the_cause():
    text = raised(None, BAD) + chatter(50) + raised(None, "FileNotFoundError: final.pt")
    assert incident(text).text == BAD


def test_a_missing_command_counts_only_if_the_script_ends_there():
    missing = "job.sh: line 2: prepare: command not found\n"
    assert incident(missing, before="").text == missing.strip()
    assert incident(missing + "Loading the model\n", before="") is None
    assert incident("job.sh: line 2: module: command not found\n", before="") is None


def test_a_report_above_the_output_is_about_its_end():
    report = "TERM_MEMLIMIT: job killed after reaching its limit.\n\nThe output (if any) follows:\n"
    found = incident("", before=report + STEPS)
    assert (found.kind, found.step, found.place.line) == ("host-memory", 94, 1)


def test_the_cause_is_found_across_the_ranks_files():
    files({f"rank{n}.log": log_text(1, 94) + raised(None, LOST_PEER) for n in (0, 1, 3)})
    files({"rank2.log": log_text(1, 94) + raised(None, BAD)})
    found = summary()["incident"]
    assert (found["rank"], found["file"], found["followed"]) == (2, "rank2.log", [0, 1, 3])
    rows = rank_rows(the_run(), time.time())
    assert [(row.rank, row.state) for row in rows][:2] == [(2, "failed"), (0, "followed")]


def test_an_error_stream_may_hold_errors_that_the_training_got_past():
    files({"job.out": STEPS, "job.err": caught("OSError: a bad file") + cancelled("TIME LIMIT")})
    assert summary()["incident"]["kind"] == "time-limit"


def launches(*reached, error=BAD):
    starts = [1, *[41] * len(reached)]
    return "".join(
        log_text(start, last, at=100 * number - start) + raised(None, error)
        for number, (start, last) in enumerate(zip(starts, reached, strict=False))
    )


def test_the_same_crash_again_and_again():
    run = run_of(launches(54, 54, 54, 54))
    assert run.incident(time.time()).repeats == 4
    assert [past.repeats for past in run.past_incidents] == [1, 2, 3]
    assert "a plain retry will not help" in story_of(run, time.time()).advice
    assert run_of(launches(54, 54, 70)).incident(time.time()).repeats == 1
    other = launches(54) + log_text(41, 54) + raised(None, OOM)
    assert run_of(other).incident(time.time()).repeats == 1


def test_repeats_are_counted_in_an_error_stream_that_is_appended_to():
    files({"job.out": launches(54, 54, 54, error="").replace(raised(None, ""), "")})
    files({"job.err": raised(None, OOM) + raised(None, BAD) * 2})
    found = summary()["incident"]
    assert (found["text"], found["repeats"]) == (BAD, 2)


def test_lost_time_is_counted_once():
    run = run_of(launches(54, 54, 54, 54))
    lost = sum(restart.seconds_lost for restart in run.record.restarts)
    # Of 313 s from the first step to the last, 53 went into the steps that count.
    assert (lost, run.productive_share) == pytest.approx((260, 53 / 313), rel=0.06)


def test_time_before_a_start_over_is_part_of_the_whole():
    run = run_of(log_text(1, 50, at=0) + raised(None, BAD) + log_text(1, 50, at=50))
    assert run.productive_share == pytest.approx(0.5, abs=0.02)


def test_a_launch_that_left_no_word_is_a_past_incident():
    (past,) = run_of(log_text(1, 54) + log_text(41, 60)).past_incidents
    assert (past.kind, past.step, past.is_explained) == ("killed", 54, False)


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("2026-03-01 03:12:09,120 ERROR ", "2026-03-01T03:12:09"),
        ("2026-03-01T03:12:09Z ", "2026-03-01T03:12:09+00:00"),
        ("2026-03-01T03:12:09.5+0530 ", "2026-03-01T03:12:09+05:30"),
        ("E1230 03:12:09.5 77 a.py:3] ", "2025-12-30T03:12:09"),
        ("2026-13-45 03:12:09 ", None),
        ("", None),
    ],
)
def test_a_time_is_as_the_log_gives_it(prefix, expected):
    files({"train.log": STEPS + prefix + raised(None, BAD)})
    age(Path("train.log"), time.time() - 1_772_400_000)  # in March 2026
    assert summary("train.log")["incident"]["time"] == expected


def test_what_a_thread_or_a_handler_ran_out_of_explains_what_follows():
    thread = labelled("[rank7]: ", "Exception in thread Thread-2:\n" + caught(OOM))
    assert where(thread + raised(0, "RuntimeError: the queue stayed empty"))[:2] == (
        "gpu-memory",
        7,
    )
    skipped = "[rank 1] skipping a batch: CUDA out of memory\n"
    assert (incident(skipped), where(skipped + timed_out(0))[:2]) == (None, ("gpu-memory", 1))


def test_a_death_after_the_finish_is_an_event():
    files({"train.log": log_text(1, 100) + "Training complete\n" + raised(None, BAD)})
    run = summary()
    assert (run["state"], run["incident"]) == ("finished", None)
    assert run["events"][-1]["text"] == f"training finished, and then: {BAD}"
    assert BAD in trainwatch("check").stdout


def test_the_last_lines_are_the_culprits_and_not_the_victims():
    found = incident(raised(1, LOST_PEER) + raised(2, BAD) + raised(3, LOST_PEER))
    assert found.last_lines[-1].text.endswith(BAD)
    assert all(line.text.startswith("[rank2]") for line in found.last_lines)


@pytest.mark.parametrize(
    "death", [raised(None, OOM), KILLED, "slurm_script: line 14: 311 Killed   python train.py\n"]
)
def test_a_job_scripts_closing_words_do_not_erase_a_crash(death):
    assert run_of(STEPS + death + "Training finished at 03:12\n").status(1e12).state == "failed"
    assert run_of(STEPS + caught(BAD) + "Training finished\n").status(1e12).state == "finished"


@pytest.mark.parametrize(
    ("code", "error", "state"),
    [
        ("write(results)", "OSError: [Errno 28] No space left on device", "failed"),
        ("trainer.save_model(out)", "RuntimeError: tensors share memory", "failed"),
        ("plot(history)", "KeyError: 'acc'", "finished"),
    ],
)
def test_a_job_whose_final_save_fails_has_not_finished(code, error, state):
    run = run_of(log_text(1, 100) + f"{TRACEBACK}    {code}\n{error}\n")
    assert run.status(time.time()).state == state


def test_a_task_that_is_a_whole_torchrun_is_no_rank():
    report = torchrun_report([-15, -15, -15, -9], 3).replace("rank      : ", "rank      : 1")
    report += (
        "slurmstepd: error: Detected 1 oom_kill event. Some of the step tasks have been killed\n"
    )
    found = incident(report + "srun: error: gpu102: task 1: Out Of Memory\n")
    assert (found.kind, found.rank, found.followed) == ("host-memory", 13, (10, 11, 12))


@pytest.mark.parametrize(("last", "state"), [("", "finished"), (raised(None, BAD), "failed")])
def test_lsf_reports_success_above_the_output(last, state):
    report = "Successfully completed.\n\nThe output (if any) follows:\n\n"
    assert run_of(report + log_text(total=0) + last).status(1e12).state == state


def test_a_victim_that_times_out_long_afterwards_does_not_hide_the_cause():
    victim = "F0101 client.h:80] Terminating: the JAX distributed service detected fatal errors.\n"
    files({"worker-0.log": STEPS + victim, "worker-1.log": STEPS + raised(None, OOM)})
    age("worker-1.log", 600)
    found = summary()["incident"]
    assert (found["kind"], found["file"]) == ("gpu-memory", "worker-1.log")
