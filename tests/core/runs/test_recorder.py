"""Repeats, lagging ranks, restarts, and how a launch ends."""

import time

import pytest

from support.logs import OUT_OF_MEMORY, TRACEBACK, megatron_line, mlx_line, points, run_of

RUNNING = "".join(megatron_line(step, at=step) for step in (10, 20, 30))
SLURM = "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2026-01-02T03:04:05{} ***\n".format
TIMEOUT = "[rank1]:[E] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n"


def ending(text, silence=0):
    status = run_of(text).status(time.time() + silence)
    return status.state, status.cause


def test_a_repeat_replaces_the_point():
    assert points(run_of(mlx_line(10, 3) + mlx_line(10, 2) + mlx_line(20, 1))) == [(10, 2), (20, 1)]


def test_going_back_supersedes_every_series_from_there_on():
    validation = " validation loss at iteration 30 | lm loss value: 1.0E+00 |\n"
    run = run_of(RUNNING + validation + megatron_line(20, 4.0, at=100))
    assert (points(run), run.step, run.best) == ([(10, 5.0), (20, 4.0)], 20, None)
    assert run.series.superseded("train/loss")[0].steps.tolist() == [20, 30]
    (restart,) = run.findings.events
    assert (restart.kind, restart.text) == ("restart", "resumed, 20 steps and 1m 20s lost")
    assert run.productive_share == pytest.approx(1 / 9)


def test_a_lagging_rank_or_a_late_validation_is_no_restart():
    lines = [f"[rank0]:{mlx_line(s)}" for s in range(10, 200, 10)] + [
        f"[rank1]:{mlx_line(s)}" for s in (10, 20)
    ]
    run = run_of("".join(lines) + "Iter 50: Val loss 1.000, Val took 1.0s\n")
    assert (run.step, run.record.restarts, len(run.series["train/loss"])) == (190, (), 19)


@pytest.mark.parametrize(
    ("last_words", "expected"),
    [
        ("", ("running", None)),
        ("[after training is done] datetime\n" + OUT_OF_MEMORY, ("finished", None)),
        ("Process 12 exits successfully.\n", ("finished", None)),
        (megatron_line(1000) + SLURM(""), ("finished", None)),
        (OUT_OF_MEMORY + TIMEOUT + "exits with return code = -6\n", ("failed", "out-of-memory")),
        (
            TRACEBACK + "RuntimeError: Connection reset by peer\n" + OUT_OF_MEMORY,
            ("failed", "out-of-memory"),
        ),
        (TIMEOUT, ("failed", "collective-timeout")),
        (TRACEBACK + "OSError: [Errno 28] No space left on device\n", ("failed", "disk-full")),
        (TRACEBACK + "ValueError: bad\n" + SLURM(""), ("failed", "exception")),
        ("run.sh: line 3: 4242 Killed                  python train.py\n", ("failed", "killed")),
        (
            "Killed\nslurmstepd: error: Detected 1 oom_kill event in StepId=1\n",
            ("failed", "out-of-memory"),
        ),
        (TRACEBACK + "KeyboardInterrupt\n", ("stopped", "interrupted")),
        (SLURM(" DUE TO TIME LIMIT") + megatron_line(40), ("stopped", "time-limit")),
        (SLURM(" DUE TO PREEMPTION"), ("stopped", "preempted")),
        (SLURM(" DUE TO JOB REQUEUE"), ("stopped", "requeued")),
        (SLURM(" DUE TO NODE FAILURE"), ("stopped", "node-failure")),
        (
            SLURM("") + TRACEBACK + "RuntimeError: worker killed by signal\n",
            ("stopped", "cancelled"),
        ),
        (
            "exiting program after 230.5 minutes\nProcess 12 exits successfully.\n",
            ("stopped", "time-limit"),
        ),
        (TRACEBACK + "ValueError: helper\n" + megatron_line(40, at=40), ("running", None)),
        (OUT_OF_MEMORY + "using world size: 8, x\n", ("waiting", None)),
        (OUT_OF_MEMORY + "using world size: 8, x\n" + megatron_line(20), ("running", None)),
        (
            "TORCH_NCCL_ASYNC_ERROR_HANDLING is set\nError running lspci\ndlerror: libcudart\n"
            "OOM: Ran out of memory with exception: CUDA out of memory\nOVERFLOW! Rank 0 Skipping "
            "step\n"
            "Warning: ImportError: no apex\n",
            ("running", None),
        ),
    ],
)
def test_state_and_cause(last_words, expected):
    assert ending(RUNNING + last_words) == expected


def test_the_cause_comes_with_its_line():
    end = run_of(RUNNING + OUT_OF_MEMORY + TIMEOUT).status(time.time()).end
    assert (end.place.line, "CUDA out of memory" in end.ending.text) == (6, True)


def test_dying_while_starting_is_a_failure_without_metrics():
    assert ending("loading\n" + OUT_OF_MEMORY) == ("failed", "out-of-memory")
    assert ending("loading\n", silence=9999) == ("waiting", None)


def test_a_flushed_buffer_does_not_cancel_a_failure():
    flushed = "".join(f"step {step} loss {1 / step}\n" for step in range(1, 9))
    assert ending(OUT_OF_MEMORY + flushed) == ("failed", "out-of-memory")
    before = "step 0 loss 9.5\n"
    assert ending(before + OUT_OF_MEMORY + flushed) == ("running", None)
    assert ending(before + OUT_OF_MEMORY + flushed, silence=9999) == ("failed", "out-of-memory")


def test_a_stall_is_judged_by_the_runs_own_rhythm():
    slow = "".join(megatron_line(n, at=300 * n) for n in range(1, 9))
    with_validation = "".join(megatron_line(n, at=n + 600 * (n > 4)) for n in range(1, 9))
    assert [ending(log, silence=500)[0] for log in (RUNNING, slow, with_validation)] == [
        "stalled",
        "running",
        "running",
    ]
    assert ending(slow, silence=2000)[0] == ending(with_validation, silence=2000)[0] == "stalled"
