"""What the owner of a job is advised to do."""

import pytest

from support.failures import (
    BAD,
    IB_WARNING,
    LOST_PEER,
    OOM,
    incident,
    raised,
    srun,
    timed_out,
    torchrun_report,
)
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.remedies import remedy

PORT = "Another process has the port: choose another one."
SHARED_MEMORY = "Give /dev/shm more room, or use fewer data loader workers."
NCCL_SETTINGS = "Check the network and NCCL's settings."


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (raised(None, BAD), ""),
        (raised(None, OOM), "Use a smaller batch or shorter sequences, or recompute activations."),
        (raised(None, "MemoryError"), "Ask for more memory, or use fewer data loader workers."),
        (raised(None, "RuntimeError: out of shared memory"), SHARED_MEMORY),
        (raised(None, "RuntimeError: worker is killed by signal: Bus error."), SHARED_MEMORY),
        (raised(None, "ValueError: no tensor in shared memory"), ""),
        (raised(None, "OSError: [Errno 98] Address already in use"), PORT),
        (raised(None, "DistNetworkError: code: -98, name: EADDRINUSE"), PORT),
        (raised(None, "RuntimeError: Failed to initialize any NET plugin"), NCCL_SETTINGS),
        ("Killed\n", "Often the host ran out of memory: check dmesg."),
        (srun("Killed"), "Often the host ran out of memory: check dmesg on n1."),
        (
            IB_WARNING + timed_out(0),
            "Retry, and if it happens again, use other nodes (exclude n12) and report it.",
        ),
        (
            "HW Exception by GPU node-2\n",
            "This is the hardware: resume on another node, and report this one.",
        ),
        (srun("Hangup"), "Its terminal was closed: start it under tmux or nohup."),
        (srun("User defined signal 1"), "Schedulers send this signal as the time limit nears."),
        (raised(0, LOST_PEER), "The cause is not in these files: look in the other ranks' logs."),
        (timed_out(1) + timed_out(2), "Find what rank 0 waits for, as with py-spy dump."),
        (
            timed_out(0) + torchrun_report([-6, -15], 0),
            "Find what rank 1 waits for, as with py-spy dump on gpu018.",
        ),
        (timed_out(0), ""),
        (raised(None, "RuntimeError: Socket Timeout: address already in use"), ""),
    ],
)
def test_the_advice_fits_the_cause(text, advice):
    assert remedy(incident(text)) == advice


def test_nothing_is_advised_for_a_death_that_is_only_assumed():
    assert remedy(Incident("killed", "it left no message", is_explained=False)) == ""


@pytest.mark.parametrize(
    ("kind", "repeats", "ending"),
    [
        ("exception", 2, "."),
        ("exception", 3, ", so a plain retry will not help."),
        ("interrupted", 3, "."),
        ("cancelled", 3, "."),
        ("time-limit", 2, ": save more often, or ask for more time."),
        ("preempted", 2, ": save more often, or ask for more time."),
        ("requeued", 3, ": save more often, or ask for more time."),
        ("network", 2, ". Retry, and if it happens again, use other nodes and report it."),
        ("network", 3, f", so a plain retry will not help. {NCCL_SETTINGS}"),
    ],
)
def test_repeats_are_counted_and_change_the_advice(kind, repeats, ending):
    count = f"It has ended this way {repeats} times in a row without getting further"
    assert remedy(Incident(kind, repeats=repeats)) == count + ending
