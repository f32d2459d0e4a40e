"""What shells and launchers say of their processes."""

import pytest

from support.failures import incident, where


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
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
        ("run.sh: line 4: pythn: command not found", ("exception", None, None)),
    ],
)
def test_a_launchers_line_gives_the_kind_the_rank_and_the_node(lines, expected):
    assert where(lines.rstrip("\n") + "\n") == expected


def test_a_missing_command_counts_only_if_the_script_ends_there():
    missing = "job.sh: line 2: prepare: command not found\n"
    assert incident(missing, before="").text == missing.strip()
    assert incident(missing + "Loading the model\n", before="") is None
    assert incident("job.sh: line 2: module: command not found\n", before="") is None
