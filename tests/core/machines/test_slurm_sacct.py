"""Jobs that have ended. Rows with fields that Slurm 22.05 lacks are made from Slurm's source."""

import time
from pathlib import Path

from support import jobs, logs, slurm
from support.logs import write
from support.slurm import NEW_FIELDS, in_sacct, in_squeue, job_log, recorded

stand_in = slurm.stand_in


def test_a_real_answer_of_sacct(stand_in):
    stand_in.answer("sacct", recorded("sacct.txt"))
    ids = {
        row.split("\x1f")[12]: row.split("\x1f")[0]
        for row in recorded("sacct.txt").split("\n")[:-1]
    }
    write(
        Path("oom-old.sh"), '#!/bin/sh\n#SBATCH -o logs/%x.out\n#SBATCH --error="%x.err" # -e b\n'
    )
    outputs = ("logs/oom-old.out", "mute.log", f"slurm-{ids['shot-old']}.out")
    jobs.files(dict.fromkeys(outputs, jobs.log_text()) | {"oom-old.err": logs.OUT_OF_MEMORY})
    jobs.files({f"slurm-{ids['done-old']}.out": jobs.log_text(last=100)})
    runs = stand_in.runs()
    assert {
        name: (r.step, r.job.state, r.job.exit_code, r.job.signal) for name, r in runs.items()
    } == {
        "oom-old": (40, "FAILED", 1, None),
        "mute-old": (40, "FAILED", 3, None),
        "shot-old": (40, "FAILED", None, 9),
        "done-old": (100, "COMPLETED", 0, None),
    }
    assert runs["oom-old"].status(time.time()).cause == "out-of-memory"
    assert f"\x1f{runs['mute-old'].job.ended_at}+" in recorded("sacct.txt")


def test_a_new_sacct_names_the_files_and_the_failed_node(stand_in):
    files = {"StdOut": "o/%j.out", "StdErr": "o/%j.err"}
    row = in_sacct(7, state="NODE_FAIL", FailedNode="gpu18", NodeList="gpu[17-20]", **files)
    stand_in.accounts(row, fields=NEW_FIELDS)
    job_log("o/7.out", jobs.log_text())
    job_log("o/7.err", jobs.VICTIM)
    for queue in ([], [in_squeue(7, state="NODE_FAIL", STDOUT="o/%j.out", STDERR="o/%j.err")]):
        stand_in.queue(*queue)
        run = stand_in.runs("7")["llama"]
        assert (run.step, len(run.files), run.job.failed_node) == (40, 2, "gpu18")
        assert run.status(time.time()).cause == "node-failure"
        assert run.incident(time.time()).node == "gpu18"
