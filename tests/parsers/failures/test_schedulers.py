"""What Slurm, PBS and LSF write when a job ends."""

import pytest

from support.failures import BAD, cancelled, raised, where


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
        ("Job 12.pbs has exceeded memory allocation on node g01", ("host-memory", None, "g01")),
    ],
)
def test_a_schedulers_line_gives_the_kind_the_rank_and_the_node(lines, expected):
    assert where(lines.rstrip("\n") + "\n") == expected
