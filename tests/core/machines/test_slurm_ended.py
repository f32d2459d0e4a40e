"""Jobs that have ended. Rows with fields that Slurm 22.05 lacks are made from Slurm's source."""

import time
from pathlib import Path

import pytest

from support import jobs, logs
from support.logs import trainwatch, write
from support.slurm import NEW_FIELDS, OLD_FIELDS, ago, in_sacct, in_squeue, job_log, recorded
from trainwatch.core.machines import slurm_history


def excused(cluster):
    return {run.job.id: run.job.excused for run in cluster.runs().values()}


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


@pytest.mark.parametrize(
    ("state", "later", "is_excused"),
    [
        ("FAILED", None, False),
        ("TIMEOUT", None, False),
        ("CANCELLED by 1000", None, True),
        ("CANCELLED by 0", None, False),
        ("FAILED", {}, True),
        ("FAILED", {"Name": "another"}, False),
        ("FAILED", {"WorkDir": "/elsewhere"}, False),
        ("FAILED", {"ArrayTaskID": 2}, False),
        # Submitted along with it: the next job of a sweep, or of a chain.
        ("FAILED", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": "N/A"}, False),
        ("PREEMPTED", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300, "State": "RUNNING", "NodeList": "n"}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": 99}, True),
        ("FAILED", {"SubmitTime": 300, "EligibleTime": 99}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": 30}, False),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "afterany:7(unfulfilled)"}, True),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "afterany:77(unfulfilled)"}, False),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "singleton(unfulfilled)"}, True),
        # Submitted two minutes before the time limit, and long before it.
        ("TIMEOUT", {"SubmitTime": 102}, True),
        ("TIMEOUT", {"SubmitTime": 130}, False),
        (
            "TIMEOUT",
            {
                "SubmitTime": 300,
                "Reason": "DependencyNeverSatisfied",
                "Dependency": "afterok:7(failed)",
            },
            False,
        ),
        (
            "TIMEOUT",
            {"SubmitTime": 300, "State": "RUNNING", "NodeList": "n", "StartTime": 200},
            False,
        ),
    ],
)
def test_which_endings_call_for_no_action(stand_in, state, later, is_excused):
    """The times in `later` are minutes ago."""
    if later:
        later = later | {k: ago(v) for k, v in later.items() if k.endswith("Time") and v != "N/A"}
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(in_sacct(7, state=state))
    stand_in.queue(*([] if later is None else [in_squeue(8, state="PENDING", **later)]))
    assert excused(stand_in)["7"] is is_excused


@pytest.mark.parametrize(
    ("array", "task", "dependency", "is_excused"),
    [
        (7, 2, "(null)", False),
        (8, 1, "(null)", False),
        (8, 1, "afterany:7_*(unfulfilled)", True),
        (8, 1, "afterany:7_2(unfulfilled)", False),
    ],
)
def test_only_an_array_that_waits_for_a_task_continues_it(
    stand_in, array, task, dependency, is_excused
):
    job_log("slurm-7_1.out", jobs.log_text())
    stand_in.accounts(in_sacct("7_1", state="TIMEOUT", JobIDRaw=9))
    fields = {"ArrayTaskID": task, "SubmitTime": ago(300), "Dependency": dependency}
    stand_in.queue(in_squeue(array, state="PENDING", **fields))
    assert excused(stand_in)["7_1"] is is_excused


@pytest.mark.parametrize(
    ("line", "is_excused"),
    [("sbatch job.sh --seed 1 --resume", True), ("sbatch --export=ALL,SEED=2 job.sh", False)],
)
def test_another_seed_that_is_submitted_later_is_no_excuse(stand_in, line, is_excused):
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(
        in_sacct(7, state="TIMEOUT", SubmitLine="sbatch job.sh --seed 1"),
        in_sacct(8, state="PENDING", SubmitLine=line),
    )
    stand_in.queue(in_squeue(8, state="PENDING"))
    assert excused(stand_in)["7"] is is_excused


@pytest.mark.parametrize(("text", "status"), [("loading\n", 0), (jobs.log_text(seed=1), 1)])
def test_a_job_that_has_waited_and_then_starts_anew_is_no_excuse(stand_in, text, status):
    job_log("slurm-7.out", jobs.log_text())
    write(Path("slurm-8.out"), text)
    stand_in.accounts(in_sacct(7, state="TIMEOUT"))
    stand_in.queue(in_squeue(8, SubmitTime=ago(300), EligibleTime=ago(99)))
    done = trainwatch("check", "--slurm")
    assert (done.returncode, "followed by job 8" in done.stdout) == (status, not status)


def test_watching_forever_does_not_wait_for_an_ended_jobs_deleted_log(stand_in):
    stand_in.accounts(in_sacct(7, SubmitLine="sbatch -o a.log job.sh"))
    done = trainwatch("check", "--forever", "--slurm", "--timeout", "0.1")
    assert "watching llama" in done.stdout and "a.log is missing" in done.stdout
    assert done.stderr == ""


def test_a_notebook_that_has_timed_out_is_excused_and_a_failed_start_is_not(stand_in):
    job_log("slurm-7.out", "Jupyter Server is running\n")
    job_log("slurm-8.out", jobs.ERROR)
    stand_in.accounts(in_sacct(7, "notebook", "TIMEOUT"), in_sacct(8))
    assert excused(stand_in) == {"7": True, "8": False}


def test_jobs_that_never_had_a_log_are_shown_only_when_named(stand_in):
    stand_in.accounts(
        in_sacct(7, "shell", "TIMEOUT", SubmitLine="srun --pty bash"),
        in_sacct(8, "withdrawn", "CANCELLED by 1000", NodeList="None assigned", Start="None"),
    )
    assert [str(problem) for problem in stand_in.read().problems] == [
        "Slurm lists no such jobs of yours."
    ]
    stand_in.fail("squeue", "slurm_load_jobs error: Invalid job id specified")
    outcome = stand_in.read("7", "8", "9")
    assert [(run.name, run.job.excused) for run in outcome.runs] == [
        ("shell", False),
        ("withdrawn", False),
    ]
    assert [gap.message for gap in outcome.gaps] == ["Slurm lists no job 9."]


def test_a_log_that_is_gone_or_has_changed_is_said_to_be(stand_in):
    write(Path("slurm-9.out"), jobs.log_text())
    stand_in.accounts(
        in_sacct(7, "deleted", SubmitLine="sbatch -o a.log job.sh"),
        in_sacct(8, "unknown"),
        in_sacct(9, "changed"),
    )
    runs, now = stand_in.runs(), time.time()
    assert {name: run.job.describe(now).rpartition(", ")[2] for name, run in runs.items()} == {
        "deleted": f"{Path.cwd()}/a.log is missing",
        "unknown": "log not found",
        "changed": "its log has changed since",
    }
    assert {run.status(now).state for run in runs.values()} == {"failed"}


def test_a_file_belongs_to_the_last_job_that_wrote_it(stand_in):
    write(Path("a.log"), jobs.log_text())
    stand_in.accounts(in_sacct(7, SubmitLine="sbatch -o a.log job.sh"))
    stand_in.queue(in_squeue(8, STDOUT="a.log"))
    assert [(run.name, run.job.id) for run in stand_in.runs().values()] == [("llama", "8")]


@pytest.mark.parametrize(
    ("first", "runs"),
    [
        ({"state": "FAILED", "EndTime": ago(4.5)}, {"8": 60}),
        ({"state": "COMPLETING"}, {"8": 60}),
        ({"state": "RUNNING"}, {"7": 40, "8": 30}),
        ({"state": "FAILED", "EndTime": ago(-600)}, {"7": 40, "8": 30}),
    ],
)
def test_a_job_resumes_only_one_that_had_ended_when_it_started(stand_in, first, runs):
    jobs.files({"slurm-7.out": jobs.log_text(), "slurm-8.out": jobs.log_text(31, 60)})
    stand_in.queue(in_squeue(7, StartTime=ago(90), **first), in_squeue(8))
    found = stand_in.runs().values()
    assert {run.job.id: len(run.series["train/loss"]) for run in found} == runs


def test_a_rerun_does_not_take_the_place_of_the_job_that_it_repeats(stand_in):
    job_log("slurm-5.out", jobs.log_text())
    job_log("slurm-6.out", jobs.log_text(41, 100))
    write(Path("slurm-1.out"), jobs.log_text(last=50))
    stand_in.accounts(in_sacct(5), in_sacct(6, state="COMPLETED", Start=ago(99), End=ago(98)))
    stand_in.queue(in_squeue(9, STDOUT="slurm-1.out"))
    assert {name: run.step for name, run in stand_in.runs().items()} == {
        "llama": 50,
        "llama/6": 100,
    }


def test_the_job_that_goes_on_keeps_its_plain_name(stand_in):
    jobs.files({"slurm-7.out": jobs.log_text(), "slurm-8.out": jobs.log_text(seed=1)})
    stand_in.accounts(in_sacct(7))
    stand_in.queue(in_squeue(8))
    assert list(stand_in.runs()) == ["llama", "llama/7"]


def test_of_very_many_jobs_the_failed_and_the_latest_are_shown(stand_in, monkeypatch):
    monkeypatch.setattr(slurm_history, "MOST_ENDED_JOBS", 3)
    done = (in_sacct(id, f"prepare{id}", "COMPLETED", End=ago(50 - id)) for id in (2, 3, 4))
    stand_in.accounts(in_sacct(1), *done, in_sacct(5, state="COMPLETED"))
    outcome = stand_in.read()
    assert [run.job.id for run in outcome.runs] == ["1", "5", "4"]
    assert outcome.gaps[0].message.startswith("2 more jobs ended in the last day")


def test_a_database_that_is_down_is_reported_and_the_queue_is_still_shown(stand_in):
    stand_in.queue(in_squeue(8))
    stand_in.fail("sacct", "sacct: error: Problem talking to the database: Connection refused")
    outcome = stand_in.read()
    assert (len(outcome.runs), outcome.is_partial) == (1, False)
    assert "Problem talking to the database" in outcome.gaps[0].message


def test_following_leaves_out_what_had_ended_before(stand_in):
    stand_in.accounts(in_sacct(6, "yesterday"))
    stand_in.queue(in_squeue(7, "earlier", "FAILED"), in_squeue(8))
    write(Path("slurm-8.out"), jobs.log_text(last=100))
    done = trainwatch("check", "--follow", "--slurm")
    assert (done.returncode, done.stdout.count("\n"), stand_in.questions("sacct")) == (0, 1, [])
    assert trainwatch("check", "--slurm").returncode == 1


def test_a_job_that_the_user_has_cancelled_is_shown_and_is_no_trouble(stand_in):
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(in_sacct(7, state="CANCELLED by 1000"))
    done = trainwatch("check", "--slurm", "--on-alert", "touch paged")
    assert "; job 7 cancelled on node1. " in done.stdout
    assert (done.returncode, Path("paged").exists()) == (0, False)
    assert trainwatch("check", "--slurm", "7").returncode == 1


def test_a_chain_is_one_run_whatever_its_jobs_are_called(stand_in):
    saved, loaded = "Saved checkpoint to c/step_{}.pt\n", "Resuming from c/step_{}.pt\n"
    job_log("slurm-6.out", jobs.log_text() + saved.format(40) + jobs.ERROR)
    job_log("slurm-7.out", loaded.format(40) + jobs.log_text(41, 60) + saved.format(60))
    write(Path("slurm-8.out"), loaded.format(60) + jobs.log_text(61, 80))
    stand_in.accounts(in_sacct(6, "first", End=ago(201)), in_sacct(7, "second", "TIMEOUT"))
    stand_in.queue(in_squeue(8, "third"))
    (run,) = stand_in.runs().values()
    assert (run.job.id, run.record.launches, run.status(time.time()).state) == ("8", 3, "running")
