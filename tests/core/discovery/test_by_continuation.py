"""Which file is a later launch of which run, and which only looks like one."""

import pytest

from support.grouped import are_joined, file_lists, jobs_of, mentions_wandb, the_job
from support.jobs import ERROR, log_text, loss, table_text

FIRST, SECOND, THIRD = "slurm-1.out", "slurm-2.out", "slurm-3.out"
LOG, RESUME = log_text(), log_text(31, 60, seed=1)
SAVES = "Saved checkpoint to ckpt/step_30.pt\n"
LOADS = "Resuming from checkpoint ckpt/step_30.pt\n"


def is_a_resume(earlier, later, names=(FIRST, SECOND), **options):
    return are_joined(dict(zip(names, (earlier, later), strict=True)), **options)


def flat(first, last, *levels):
    """A log whose loss takes these values in turn."""
    steps = range(first, last + 1)
    return "".join(
        f"step {step}/100 | loss {levels[n % len(levels)]:.4f} | lr 3e-04\n"
        for n, step in enumerate(steps)
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("slurm-9.out", "slurm-10.out"),
        ("train.log", "train2.log"),
        ("train.log", "resume.log"),
        ("train.log.1", "train.log"),
        ("2026-12-24/23-00-01/main.log", "2026-12-25/08-00-01/main.log"),
        ("version_0/log.txt", "version_1/log.txt"),
    ],
)
def test_a_resume_whose_name_differs_only_by_the_launch(first, second):
    job = the_job({first: LOG + ERROR, second: RESUME})
    assert (job.files, job.main) == ([first, second], second)
    name = first.rpartition("/")[2]
    assert job.reasons == {second: f"it takes up at step 31, which {name} had reached"}


@pytest.mark.parametrize("names", [("seed1/train.log", "seed2/train.log"), ("a.log", "b.log")])
def test_a_file_with_another_name_is_no_resume(names):
    assert not is_a_resume(LOG, RESUME, names)


def test_a_file_of_another_type_is_no_resume():
    assert not is_a_resume(LOG + SAVES, LOADS + RESUME, ("a/train.log", "b/train.out"))


def test_a_file_that_counts_epochs_does_not_resume_one_that_counts_steps():
    epochs = "".join(f"Epoch {n}/100 loss {loss(n, 1):.4f}\n" for n in range(31, 61))
    assert not is_a_resume(LOG, epochs)


@pytest.mark.parametrize(
    ("last", "every", "start", "joined"),
    [
        (20, 1, 23, True),
        (20, 1, 24, False),
        (40, 10, 70, True),
        (40, 10, 80, False),
        (60, 1, 66, True),
        (60, 1, 67, False),
    ],
)
def test_a_killed_job_may_have_lost_three_reports_or_a_tenth_of_its_steps(
    last, every, start, joined
):
    later = log_text(start, start + 2 * every, every=every, seed=1)
    assert is_a_resume(log_text(every, last, every=every), later) == joined


@pytest.mark.parametrize(("start", "joined"), [(21, True), (20, False)])
def test_a_name_alone_does_not_give_up_half_of_a_run(start, joined):
    assert is_a_resume(LOG, log_text(start, 50, seed=1)) == joined


@pytest.mark.parametrize(("start", "joined"), [(39, True), (38, False)])
def test_a_finished_run_is_extended_from_its_end_but_not_from_its_middle(start, joined):
    assert is_a_resume(log_text(total=40), log_text(start, 60, seed=1)) == joined


@pytest.mark.parametrize(("start", "joined"), [(30, True), (20, False)])
def test_a_resume_starts_at_least_two_reports_after_the_runs_first(start, joined):
    earlier, later = (log_text(first, first + 20, every=10, seed=first) for first in (10, start))
    assert is_a_resume(earlier, later) == joined


@pytest.mark.parametrize(("start", "joined"), [(300, True), (100, False)])
def test_files_of_one_report_each(start, joined):
    names = [f"2026010{day}_120000/x.log" for day in (1, 2)]
    later = log_text(start, start, seed=1, total=900)
    assert is_a_resume(log_text(100, 100, total=900), later, names) == joined


@pytest.mark.parametrize(("at", "joined"), [(9, True), (8, False)])
def test_a_resume_does_not_start_before_the_runs_last_report(at, joined):
    assert is_a_resume(log_text(at=0), log_text(31, 60, seed=1, at=at)) == joined


def test_times_are_compared_only_if_both_files_have_them():
    assert is_a_resume(log_text(at=0), RESUME)


@pytest.mark.parametrize(
    ("before", "after", "joined"),
    [
        ("seed: 1", "seed: 2", False),
        ("learning_rate: 0.1", "learning_rate: 0.2", False),
        ("seed: 1", "seed: 1", True),
        ("seed: 1", "", True),
        ("num_workers: 4", "num_workers: 8", True),
    ],
)
def test_a_resume_keeps_the_seed_and_the_learning_rate(before, after, joined):
    assert is_a_resume(f"{before}\n{LOG}", f"{after}\n{RESUME}") == joined


@pytest.mark.parametrize(
    ("before", "after", "joined"),
    [
        ([2], [2.59], True),
        ([2], [2.61], False),
        ([2], [1.39], False),
        ([2, 2.1], [2.85], True),
        ([2, 2.1], [2.95], False),
        ([2], [9, 2, 2, 9, 9], True),
        ([2], [float("nan")], True),
    ],
)
def test_the_loss_continues_within_30_percent_and_its_noise(before, after, joined):
    earlier = flat(1, 30, 9, 8) + flat(31, 40, *before)
    assert is_a_resume(earlier, flat(41, 60, *after)) == joined


def test_the_loss_is_compared_where_the_resume_starts_and_not_at_the_runs_end():
    assert is_a_resume(flat(1, 31, 2) + flat(32, 40, 9), flat(31, 60, 2.2))


def test_a_file_with_other_series_does_not_continue_the_loss():
    later = "".join(f"step {n}/100 | kl_loss {loss(n, 1):.4f}\n" for n in range(31, 61))
    earlier = "".join(f"step {n}/100 | acc {1 - 1 / n:.4f}\n" for n in range(1, 41))
    assert not is_a_resume(earlier, later)


@pytest.mark.parametrize(("validations", "joined"), [(2, True), (3, False)])
def test_a_run_that_only_began_to_report_its_loss_late_is_no_resume(validations, joined):
    early = "".join(f"step {5 * n} | val_loss {9 - n}.5\n" for n in range(1, validations + 1))
    assert is_a_resume(LOG, early + RESUME) == joined


def test_repeated_values_show_a_resume_from_early_on_and_under_any_name_in_the_folder():
    assert is_a_resume(LOG, log_text(5, 60), ("a.log", "b.log"))


def test_repeated_values_in_another_folder_show_no_resume():
    assert not is_a_resume(LOG, log_text(31, 60), ("a/x.log", "b/y.log"))


def test_the_same_values_at_later_steps_show_no_resume():
    later = "".join(f"step {n + 30}/100 | loss {loss(n):.4f}\n" for n in range(1, 30))
    assert not is_a_resume(LOG, later, ("a.log", "b.log"))


@pytest.mark.parametrize("start", [2, 31, 90])
@pytest.mark.parametrize(
    "path", ["ckpt/step_30.pt", "/work/./ckpt//step_30.pt", r"work\ckpt\step_30.pt"]
)
def test_a_file_that_loads_the_runs_checkpoint_resumes_it_from_anywhere(path, start):
    later = f"Resuming from checkpoint {path}\n" + log_text(start, 95, seed=1)
    job = the_job({"a/x.log": LOG + SAVES, "b/y.log": later})
    assert job.reasons == {"b/y.log": f"it resumes from {path}, which an earlier launch saved"}


@pytest.mark.parametrize("first", [1, 31])
def test_a_file_that_loads_a_checkpoint_and_starts_where_the_run_did_is_another_run(first):
    later = LOADS + log_text(first, 60, seed=1)
    assert not is_a_resume(log_text(first) + SAVES, later, ("a.log", "b.log"))


@pytest.mark.parametrize(
    ("saved", "loaded", "joined"),
    [
        ("ckpt/step_30.pt", "other/step_30.pt", False),
        ("ckpt/step_30.pt", "ckpt/last.pt", True),
        ("ckpt/step_30.pt", "last.pt", True),
        ("step_30.pt", "other/last.pt", True),
    ],
)
def test_a_resume_does_not_load_from_a_folder_that_the_run_never_saved_to(saved, loaded, joined):
    later = f"Resuming from checkpoint {loaded}\n{RESUME}"
    assert is_a_resume(f"{LOG}Saved checkpoint to {saved}\n", later) == joined


@pytest.mark.parametrize(("run_id", "joined"), [("ab12", True), ("cd34", False)])
def test_the_same_tracker_run_shows_a_resume_from_anywhere(run_id, joined):
    later = mentions_wandb(run_id) + log_text(80, 95, seed=1)
    assert is_a_resume(mentions_wandb("ab12") + LOG, later, ("a/x.log", "b/y.log")) == joined


def test_a_fine_tuning_that_loads_a_checkpoint_and_counts_from_the_start_is_another_run():
    later = LOADS + log_text(10, 60, every=10, seed=1)
    assert not is_a_resume(LOG + SAVES, later, ("a.log", "b.log"))


def test_a_launch_that_died_as_it_resumed():
    job = the_job({"train.log": LOG + SAVES, "resume.log": LOADS + ERROR})
    assert (job.files, job.main) == (["train.log", "resume.log"], "train.log")
    assert job.reasons == {
        "resume.log": "it resumes from ckpt/step_30.pt, which an earlier launch saved"
    }


@pytest.mark.parametrize(
    "contents",
    [
        {FIRST: LOG + SAVES, "eval.log": LOADS + ERROR},
        {FIRST: log_text(total=40) + SAVES, SECOND: LOADS + ERROR},
        {FIRST: LOG + SAVES, SECOND: LOADS.replace("ckpt/", "other/") + ERROR},
        {FIRST: LOG + SAVES, SECOND: LOADS + "step 30 | val_loss 2.5\n" * 2},
    ],
    ids=["another name", "after the finish", "another checkpoint", "only a result"],
)
def test_a_job_that_loads_a_checkpoint_and_makes_no_step_may_be_an_evaluation(contents):
    assert not are_joined(contents)


def test_a_resume_of_one_of_several_runs_stays_apart_with_a_doubt():
    jobs = jobs_of({FIRST: LOG, SECOND: log_text(seed=2), THIRD: RESUME})
    doubt = (
        "slurm-3.out resumes one of 2 runs, and nothing tells which; name both files with --join"
    )
    assert [job.doubts for job in jobs] == [(), (), (doubt,)]


@pytest.mark.parametrize(
    ("first", "second", "resume"),
    [
        (LOG, log_text(seed=1), RESUME),
        (log_text(seed=1), LOG + SAVES, LOADS + RESUME),
        (LOG + SAVES, mentions_wandb("ab12") + LOG, mentions_wandb("ab12") + LOADS + RESUME),
    ],
    ids=["values over a name", "a checkpoint over values", "a tracker over a checkpoint"],
)
def test_the_strongest_evidence_decides_between_runs(first, second, resume):
    assert file_lists({FIRST: first, SECOND: second, THIRD: resume}) == [FIRST, f"{SECOND} {THIRD}"]


def test_with_equal_evidence_the_run_in_the_same_folder_is_resumed():
    contents = {"version_0/log.txt": LOG, "version_1/log.txt": LOG, "version_1/log2.txt": RESUME}
    assert file_lists(contents) == ["version_0/log.txt", "version_1/log.txt version_1/log2.txt"]


def test_timestamps_order_launches_before_their_names_do():
    texts = (log_text(31, 60, seed=1, at=100), log_text(at=0), log_text(51, 70, seed=2, at=200))
    job = the_job(dict(zip((FIRST, SECOND, THIRD), texts, strict=True)))
    assert job.files == [SECOND, FIRST, THIRD]


def test_numbers_order_launches_before_their_steps_do():
    texts = (LOG, log_text(36, 45, seed=1), log_text(31, 50, seed=2))
    job = the_job(dict(zip(("slurm-8.out", "slurm-9.out", "slurm-10.out"), texts, strict=True)))
    assert (job.main, job.record.step) == ("slurm-10.out", 50)


def test_logs_and_tables_each_have_their_own_launches():
    logs = {"train.log": LOG, "resume.log": RESUME}
    tables = {"train.csv": table_text(seed=2), "resume.csv": table_text(31, 60, seed=3)}
    contents = {f"a/{name}": text for name, text in logs.items()}
    contents |= {f"b/{name}": text for name, text in tables.items()}
    assert file_lists(contents) == ["a/resume.log a/train.log", "b/resume.csv b/train.csv"]


@pytest.mark.parametrize("named", [FIRST, SECOND])
def test_a_file_that_is_named_alone_has_no_other_launches(named):
    assert file_lists({FIRST: LOG, SECOND: RESUME}, named) == [named]


def test_names_that_the_user_gave_keep_a_resume_apart():
    assert not are_joined({FIRST: LOG + SAVES, SECOND: LOADS + RESUME}, f"a={FIRST}", f"b={SECOND}")


@pytest.mark.parametrize(
    ("first", "second", "loads", "joined"),
    [
        (("sft", "7"), ("sft", "8"), "", True),
        (("sft", "7_1"), ("sft", "8_1"), "", True),
        (("sft", "7_1"), ("sft", "8_2"), "", False),
        (("sft", "7"), ("dpo", "8"), "", False),
        (("sft", "7"), ("dpo", "8"), LOADS, True),
    ],
    ids=["one name", "one task", "two tasks", "two names", "two names and a checkpoint"],
)
def test_a_slurm_job_that_is_submitted_again(first, second, loads, joined):
    slurm = {"a.out": first, "b.out": second}
    assert is_a_resume(LOG + SAVES, loads + RESUME, slurm, slurm=slurm) == joined


def test_slurm_jobs_of_two_names_need_more_than_similar_file_names():
    assert not is_a_resume(LOG, RESUME, slurm={FIRST: ("sft", "1"), SECOND: ("dpo", "2")})
