"""How a launch ends, and which later lines cancel its ending."""

import time

import pytest

from support import logs
from support.logs import OUT_OF_MEMORY, TRACEBACK, megatron_line, run_of
from support.progress import states, steps

RUNNING = "".join(megatron_line(step, at=step) for step in (10, 20, 30))
SLURM = "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2026-01-02T03:04:05{} ***\n".format
TIMEOUT = "[rank1]:[E] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n"


def ending(text, silence=0):
    status = run_of(text).status(time.time() + silence)
    return status.state, status.cause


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


def test_last_words_count_only_in_silence_and_only_if_they_are_new():
    assert states(steps(5) + "All done!\n") == ("running", "finished")
    assert states(steps(5, "step {n} loss {x}\nSaving... done")) == ("running", "stalled")
    assert states("max_steps: 900\n" + steps(5) + "Done\n") == ("running", "stalled")
    assert states(steps(5) + "Could not finish\n") == ("running", "stalled")


def test_a_job_can_fail_after_it_has_stopped_early():
    assert states(steps(5) + "Early stopping\n")[0] == "finished"
    assert states(steps(5) + "Early stopping\n" + logs.OUT_OF_MEMORY)[0] == "failed"


@pytest.mark.parametrize(
    "line",
    ["Stage 1 training complete", "Training finished: False", "Will mail when training is done"],
)
def test_words_that_are_no_finish(line):
    assert states(f"max_steps: 900\n{steps(5)}{line}\n") == ("running", "stalled")


def test_a_finish_far_from_the_total_waits_for_silence_and_a_resume_undoes_it():
    text = f"max_steps: 900\n{steps(5)}Training complete\n"
    assert states(text) == ("running", "finished")
    assert states(text + "Resuming from step 5\n") == ("waiting", "stalled")
