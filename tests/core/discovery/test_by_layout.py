"""Which paths make one job. To join two jobs is as wrong as to split one."""

import pytest

from support.grouped import are_joined, file_lists, jobs_of, the_job, wandb_file, wandb_folder
from support.jobs import ERROR, curve, log_text, loss, state_text, table_text

LOG, OTHER_LOG = log_text(), log_text(seed=1)
STREAM = "it is the same job's error stream or debug log"
VALIDATION = "step,loss\n20,2.9\n40,2.4\n"


@pytest.mark.parametrize(
    ("out", "err"),
    [
        ("job-7.out", "job-7.err"),
        ("job.o812", "job.e812"),
        ("stdout.log", "stderr.log"),
        ("run.log", "run.err"),
        ("out_7.txt", "err_7.txt"),
        ("out/7.out", "err/7.err"),
        ("12_0_log.out", "12_0_log.err"),
        ("a.log", "a_debug.log"),
    ],
)
def test_an_error_stream_or_debug_log_joins_its_output(out, err):
    job = the_job({out: LOG, err: ERROR})
    assert (job.main, job.reasons) == (out, {err: STREAM})
    assert (job.record.outcome, job.record.step, job.record.launches) == ("failed", 40, 1)


def test_each_error_stream_joins_its_own_output():
    contents = {"a-1.out": LOG, "a-1.err": "", "a-2.out": OTHER_LOG, "a-2.err": ERROR}
    assert file_lists(contents) == ["a-1.err a-1.out", "a-2.err a-2.out"]


def test_an_error_stream_joins_the_console_output_and_not_a_log_of_the_same_name():
    other = OTHER_LOG.replace("loss ", "loss 1")
    assert file_lists({"a.out": LOG, "a.log": other, "a.err": ERROR}) == ["a.err a.out", "a.log"]


def test_an_error_stream_that_fits_two_logs_joins_neither():
    assert not are_joined({"a.log": LOG, "a.txt": OTHER_LOG, "a.err": ERROR})


@pytest.mark.parametrize(
    ("names", "slurm"),
    [
        (("a.out", "a.err"), None),
        (("rank0.log", "rank1.log"), None),
        (("a.out", "b.out"), {"a.out": ("sft", "7"), "b.out": ("sft", "7")}),
    ],
    ids=["streams", "ranks", "slurm"],
)
def test_a_file_that_stopped_early_still_counts_the_jobs_steps(names, slurm):
    early = "".join(f"step {n} | val_loss {9 - n}.25\n" for n in (1, 2, 3))
    record = the_job(dict(zip(names, (LOG, early), strict=True)), slurm=slurm).record
    assert (record.series["val/loss"].steps.tolist(), record.doubts) == ([1, 2, 3], ())


def test_the_files_that_slurm_names_for_a_job_are_joined_whatever_their_names():
    slurm = {"a.log": ("sft", "7"), "b.txt": ("sft", "7"), "a.err": ("sft", "8")}
    jobs = jobs_of({"a.log": LOG, "b.txt": ERROR, "a.err": ERROR}, slurm=slurm)
    assert [job.reasons for job in jobs] == [{}, {"b.txt": "Slurm names it as the job's output"}]


@pytest.mark.parametrize(
    ("name", "run_name"),
    [
        ("log_rank{}.txt", "job"),
        ("rank_{}/train.log", "job"),
        ("log.txt.rank{}", "job"),
        ("workerlog.{}", "job"),
        ("9_{}_log.out", "9"),
        ("logs/id/attempt_0/{}/stderr.log", "job"),
    ],
)
def test_ranks_are_one_job_that_is_named_without_the_rank(name, run_name):
    job = the_job({f"job/{name.format(rank)}": log_text(seed=rank) for rank in range(3)})
    assert (job.name, job.ranks) == (run_name, [0, 1, 2])
    assert set(job.reasons.values()) == {"it is another rank's file"}


@pytest.mark.parametrize(
    ("ranks", "joined"),
    [((0, 8), True), ((8, 9), True), ((8, 9, 10), True), ((1, 3), False), ((4, 16), False)],
)
def test_ranks_include_0_or_are_consecutive(ranks, joined):
    assert are_joined({f"rank{rank}.log": LOG for rank in ranks}) == joined


def test_a_launchers_own_layout_may_have_any_ranks():
    assert the_job({"9_4_log.out": LOG, "9_16_log.out": LOG}).ranks == [4, 16]


def test_a_number_that_is_no_rank_is_not_given_as_one():
    assert the_job({"rank8.out": LOG, "rank8.err": ERROR}).ranks == [None, None]


@pytest.mark.parametrize("others", [[1], [1, 2]])
def test_rank_0_may_write_the_file_without_a_mark(others):
    job = the_job({"log.txt": LOG} | {f"log.txt.rank{rank}": "hello\n" for rank in others})
    assert (job.main, job.ranks) == ("log.txt", [0, *others])


@pytest.mark.parametrize("ranks", [(0, 1), (2, 3)])
def test_a_file_without_a_mark_is_rank_0_only_if_rank_1_comes_next(ranks):
    names = [f"a_rank{rank}.log" for rank in ranks]
    assert file_lists({"a.log": OTHER_LOG} | dict.fromkeys(names, LOG)) == [
        "a.log",
        " ".join(names),
    ]


def test_the_letters_lora_in_exploration_name_no_adapter():
    assert are_joined({"exploration_rank0.log": LOG, "exploration_rank1.log": LOG})


def test_ranks_stay_apart_if_one_has_two_unrelated_logs():
    assert not are_joined({"a_rank0.log": LOG, "a_rank0.txt": OTHER_LOG, "a_rank1.log": LOG})


@pytest.mark.parametrize(
    "names",
    [
        ("lora_rank_1.log", "lora_rank_2.log"),
        ("task0.log", "task1.log"),
        ("Task0.log", "Task1.log"),
        ("slurm-6_0.out", "slurm-6_1.out"),
        ("a.log", "a.txt"),
        ("a.out", "b.log"),
        ("seed1/train.log", "seed2/train.log"),
    ],
)
def test_logs_that_each_start_from_the_beginning_stay_apart_even_with_equal_numbers(names):
    assert not are_joined(dict.fromkeys(names, LOG))


@pytest.mark.parametrize(
    ("second", "joined"),
    [
        (log_text(at=0, seed=1), True),
        (log_text(at=2, seed=1), True),
        (log_text(last=20, at=0, seed=1), True),
        (log_text(at=3, seed=1), False),
        (log_text(last=25, at=0, seed=1) + log_text(26, at=500, seed=1), False),
        (log_text(last=25, at=-500, seed=1) + log_text(26, at=0, seed=1), False),
    ],
    ids=["together", "2 s later", "behind", "3 s later", "only at first", "only at the end"],
)
def test_nodes_with_timestamps_are_one_job_only_in_lockstep(second, joined):
    assert are_joined({"node-gpu01.log": log_text(at=0), "node-gpu02.log": second}) == joined


@pytest.mark.parametrize(
    ("second", "joined"),
    [
        (OTHER_LOG, True),
        (log_text(last=39, seed=1), True),
        (log_text(last=38, seed=1), False),
        (log_text(total=200, seed=1), False),
    ],
    ids=["level", "a report behind", "two behind", "another total"],
)
def test_nodes_without_timestamps_must_be_at_the_same_step(second, joined):
    assert are_joined({"node0.log": LOG, "node1.log": second}) == joined


@pytest.mark.parametrize(("second", "joined"), [(LOG, True), (OTHER_LOG, False)], ids=range(2))
def test_workers_without_timestamps_must_report_the_same_loss(second, joined):
    assert are_joined({"worker0.log": LOG, "worker1.log": second}) == joined


def test_the_nodes_of_torchrun_need_not_report_the_same_loss():
    name = "logs/j7_{}/attempt_0/0/stdout.log".format
    assert are_joined({name("abcdefgh"): LOG, name("ijklmnop"): OTHER_LOG})


def test_tasks_are_one_job_if_only_one_has_metrics():
    job = the_job({"sft/task2.log": "hello\n", "sft/task10.log": ERROR, "sft/task0.log": LOG})
    assert (job.name, job.files) == ("sft", [f"sft/task{n}.log" for n in (0, 2, 10)])
    assert set(job.reasons.values()) == {"it is another node's or task's file"}


def test_nodes_stay_apart_if_one_has_two_unrelated_logs():
    assert not are_joined({"node0.log": LOG, "node0.txt": OTHER_LOG, "node1.log": LOG})


@pytest.mark.parametrize(
    "names", [("sft/attempt9.log", "sft/attempt10.log"), ("sft.log", "sft_retry1.log")]
)
def test_attempts_are_launches_in_the_order_of_their_numbers(names):
    job = the_job(dict(zip(names, (LOG + ERROR, log_text(last=5, seed=1)), strict=True)))
    assert (job.name, job.reasons) == ("sft", {names[1]: "it is a later attempt"})
    assert (job.record.step, job.record.launches) == (5, 2)


def test_attempts_stay_apart_if_one_has_two_unrelated_logs():
    assert not are_joined({"attempt0.log": LOG, "attempt0.txt": OTHER_LOG, "attempt1.log": LOG})


def test_the_final_trainer_state_joins_the_one_in_the_last_checkpoint():
    saved = "checkpoint-30/trainer_state.json"
    job = the_job({saved: state_text(30), "trainer_state.json": state_text(40)})
    assert job.reasons == {saved: "it is the same trainer's state"}


def test_a_trainer_state_with_other_losses_is_another_run():
    other = state_text(40).replace('"loss": ', '"loss": 1')
    contents = {"checkpoint-30/trainer_state.json": state_text(30), "trainer_state.json": other}
    assert not are_joined(contents)


@pytest.mark.parametrize(
    ("logged", "printed", "uses_the_console"),
    [(3, 40, False), (2, 2, False), (2, 40, True), (0, 40, True)],
)
def test_wandbs_copy_of_the_console_gives_series_only_if_little_was_logged(
    logged, printed, uses_the_console
):
    console = {f"{wandb_folder('ab12')}/files/output.log": log_text(last=printed)}
    job = the_job(wandb_file("ab12", curve(last=logged)) | console)
    assert ("train/lr" in job.record.series) == uses_the_console
    assert len(job.record.series["train/loss"]) == (printed if uses_the_console else logged)
    assert list(job.reasons.values()) == ["it lies in the same W&B run's folder"]


def test_wandbs_copy_of_the_console_gives_series_if_the_wandb_file_is_missing():
    folder = wandb_folder("ab12")
    contents = {f"{folder}/files/output.log": LOG, f"{folder}/files/config.yaml": "lr: 0.1\n"}
    assert len(the_job(contents).record.series["train/loss"]) == 40


def test_a_file_of_validation_results_joins_the_training_file_beside_it():
    job = the_job({"train.csv": table_text(), "val.csv": "step,loss,lr\n20,2.9,0.1\n40,2.4,0.2\n"})
    assert job.reasons == {"val.csv": "it holds the validation for train.csv"}
    assert set(job.record.series) == {"train/loss", "train/acc", "train/lr", "val/loss"}
    assert job.record.series["val/loss"].values.tolist() == [2.9, 2.4]


def test_each_validation_file_joins_its_own_training_file():
    contents = {"a_val.csv": VALIDATION}
    for seed, run in enumerate("bc"):
        contents |= {f"{run}_train.csv": table_text(seed=seed), f"{run}_val.csv": VALIDATION}
    assert file_lists(contents) == ["a_val.csv", "b_train.csv b_val.csv", "c_train.csv c_val.csv"]


def test_a_validation_file_that_repeats_the_training_loss_gives_no_validation_loss():
    rows = "".join(f"{step},{loss(step)}\n" for step in (10, 20, 30, 40))
    job = the_job({"train.csv": table_text(), "val.csv": "step,loss\n" + rows})
    assert "val/loss" not in job.record.series


def test_a_validation_file_keeps_the_names_that_it_has_for_both_splits():
    table = "step,train_loss,val_loss\n20,3.7,2.9\n40,3.1,2.4\n"
    job = the_job({"train.csv": table_text(), "val.csv": table})
    assert job.record.series["val/loss"].values.tolist() == [2.9, 2.4]


@pytest.mark.parametrize(
    "contents",
    [{"a.out": LOG, "a.err": ERROR}, {"train.csv": table_text(), "val.csv": VALIDATION}],
    ids=["streams", "splits"],
)
def test_names_that_the_user_gave_keep_files_apart(contents):
    first, second = contents
    assert [job.name for job in jobs_of(contents, f"x={first}", f"y={second}")] == ["x", "y"]
