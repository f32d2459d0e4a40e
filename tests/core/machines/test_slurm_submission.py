"""An ended job's files, where sacct is too old to name them."""

from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import write
from support.slurm import OLD_FIELDS, in_sacct, job_log

stand_in = slurm.stand_in


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("sbatch job.sh --output ckpt", "script-7.log"),
        ("/usr/bin/sbatch --parsable -N 2 --exclusive -Hv job.sh", "script-7.log"),
        ("sbatch -J my run job.sh", "script-7.log"),
        ("sbatch -o own-%j.log job.sh", "own-7.log"),
        ("sbatch -oown-%j.log job.sh", "own-7.log"),
        ("sbatch --output=%N.log job.sh", "gpu08.log"),
        ("sbatch --wrap python a.py --output ckpt\n--epochs 3", "slurm-7.out"),
        ("sbatch --wrap python a.py -o own-%j.log", "own-7.log"),
        ("sbatch deleted.sh", "slurm-7.out"),
        ("sbatch edited.sh", "slurm-7.out"),
        ("sbatch late.sh", "slurm-7.out"),
    ],
)
def test_an_old_sacct_names_no_file_so_the_submission_does(stand_in, line, output):
    write(Path("job.sh"), "#!/bin/sh\n\n# -o no\n#SBATCH -N 1 --output 'script-%j.log'\n")
    write(Path("edited.sh"), "#!/bin/sh\n#SBATCH -o elsewhere.log\n")
    write(Path("late.sh"), "#!/bin/sh\nset -e\n#SBATCH -o script-%j.log\n")
    jobs.files(dict.fromkeys(("script-7.log", "own-7.log", "gpu08.log", "slurm-7.out"), ""))
    stand_in.accounts(in_sacct(7, "my run", SubmitLine=line, NodeList="gpu[08-09,12],cpu1"))
    assert stand_in.runs()["my run"].job.output == str(Path.cwd() / output)


def test_a_sacct_that_does_not_even_tell_the_submission(stand_in):
    stand_in.accounts(in_sacct(7), in_sacct(8, "bash"), fields=OLD_FIELDS[:-1])
    job_log("slurm-7.out", jobs.log_text())
    assert {name: run.step for name, run in stand_in.runs().items()} == {"llama": 40}
