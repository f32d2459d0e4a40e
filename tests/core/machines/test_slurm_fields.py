"""The names of a job's files, and the components of a heterogeneous job."""

from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import trainwatch, write
from support.slurm import in_squeue

stand_in, watch = slurm.stand_in, slurm.watch


@pytest.mark.parametrize(
    ("pattern", "fields", "name"),
    [
        ("%x.%J.%s.%n%2t.%u", {}, "llama.7.batch.000.user"),
        ("%N/%20j", {}, "node1/0000000007"),
        ("%A_%3a.%b-%j", {"ArrayJobID": 5, "ArrayTaskID": 12}, "5_012.2-7"),
        ("%A_%a", {}, "7_4294967294"),
        ("%4x", {"Name": "12"}, "12"),
        ("%j.%r", {"RestartCnt": 2}, "7.2"),
        ("%S.out", {"SLUID": "s8FKM1QCSGSP00"}, "s8FKM1QCSGSP00.out"),
        ("100%%j-%q", {}, "100%j-%q"),
        (r"\%j-%x", {}, "%j-%x"),
        ("", {"ArrayJobID": 5, "ArrayTaskID": 1}, "slurm-5_1.out"),
        ("%N.out", {"State": "PENDING"}, None),
        ("%j.out", {"State": "PENDING", "ArrayTaskID": 1}, None),
        ("/dev/null", {}, None),
        ("", {"BatchFlag": 0}, None),
    ],
)
def test_patterns_are_expanded_as_sbatch_does(stand_in, watch, pattern, fields, name):
    stand_in.queue(in_squeue(7, STDOUT=pattern, **fields))
    assert [job.output for job in watch.jobs()] == [name and str(Path.cwd() / name)]


def test_a_heterogeneous_job_is_one_job(stand_in):
    stand_in.queue(
        in_squeue(16, HetJobID=15, HetJobOffset=1, NodeList="gpu[2-3]"),
        in_squeue(15, HetJobID=15, HetJobOffset=0, NodeList="cpu1"),
    )
    write(Path("slurm-15.out"), jobs.log_text())
    done = trainwatch("check", "--slurm", "15+0")
    assert done.stdout.startswith(
        "llama: running at step 40 of 100; job 15 running on cpu1,gpu[2-3]"
    )
    assert (done.stdout.count("\n"), "--jobs=15 " in stand_in.questions("squeue")[0]) == (1, True)
