"""Lines with which made-up distributed jobs die, and short ways to diagnose them."""

import time

from support.jobs import files, log_text, the_run
from support.logs import TRACEBACK, mlx_log, run_of

LOST_PEER = "RuntimeError: [pair.cc:537] Read error [10.0.0.2]:2398: Connection reset by peer"
BAD = "ValueError: corrupt sample"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"
IB_WARNING = "n12:81:90 [3] net_ib.cc:16 NCCL WARN NET/IB : Got completion with error 12\n"
#: Five lines of a training that has got to step 94 of 200.
STEPS = log_text(90, 94, total=200)
#: The same with timestamps. The last is 2023-11-14 22:14:54.
STAMPED_STEPS = log_text(90, 94, total=200, at=0)


def labelled(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def raised(rank, error):
    """An exception that nothing catches. Without a rank, its lines have no label."""
    text = f"{TRACEBACK}    main()\n{error}\n"
    return text if rank is None else labelled(f"[rank{rank}]: ", text)


def caught(error):
    return f'Traceback (most recent call last):\n  File "a.py", line 4, in load\n    f()\n{error}\n'


def timed_out(rank, collective=50):
    return (
        f"[rank{rank}]:[E301 09:10:11.1 ProcessGroupNCCL.cpp:607] [Rank {rank}] Watchdog caught "
        f"collective operation timeout: WorkNCCL(SeqNum={collective}, OpType=ALLREDUCE) ran for 6\n"
    )


def torchrun_report(codes, first, *, host="gpu018", offset=0):
    """`codes` has each local rank's exit code, and `first` is the rank seen to fail first."""

    def entry(rank):
        second = 9 if rank == first else 39
        return (
            f"[{rank}]:\n  time      : 2026-03-01_03:12:{second:02}\n  host      : {host}\n"
            f"  rank      : {rank + offset} (local_rank: {rank})\n"
            f"  exitcode  : {codes[rank]} (pid: 8{rank})\n  error_file: <N/A>\n"
        )

    return (
        f"E0301 03:12:10.387 64 api.py:1002] failed (exitcode: {codes[first]}) local_rank: {first} "
        "(pid: 82) of binary: python\n"
        + raised(None, "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
        + "Failures:\n"
        + "".join(entry(rank) for rank in range(len(codes)) if rank != first)
        + "Root Cause (first observed failure):\n"
        + entry(first)
    )


def cancelled(reason="", what="JOB 1", at="2026-03-01T05:00:00"):
    reason = reason and f" DUE TO {reason}"
    return f"slurmstepd: error: *** {what} ON n1 CANCELLED AT {at}{reason} ***\n"


def chatter(count):
    return "".join(f"some ordinary words, {chr(97 + n % 26) * 3}\n" for n in range(count))


def srun(outcome, task=0, node="n1"):
    return f"srun: error: {node}: task {task}: {outcome}\n"


def launches(*reached, error=BAD):
    """A log of launches that die at these steps. All but the first resume after step 40."""
    text = ""
    for number, last in enumerate(reached):
        first = 41 if number else 36
        text += log_text(first, last, at=100 * number - first) + (error and raised(None, error))
    return text


def with_world_size(count):
    """The start of a log that states how many ranks there are."""
    return f"Node 0 of {count}\n{mlx_log(50)}"


def incident(text, before=STEPS):
    run = run_of(before + text)
    return run.incident(run.reading.modified)


def where(text, before=STEPS):
    """The kind, the rank and the node of the incident with which a log ends."""
    found = incident(text, before)
    return found.kind, found.rank, found.node


def job_incident(contents):
    """The incident of a job with these files."""
    files(contents)
    return the_run().incident(time.time())


#: Rank 2 of 4 is killed, and two of its victims print first.
RANK_2_KILLED = (
    raised(1, LOST_PEER) + raised(3, LOST_PEER) + torchrun_report([-15, -15, -9, -15], 2)
)
