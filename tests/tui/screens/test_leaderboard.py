from pathlib import Path

from support.demo import SWEEP, TRAINERS, optimiser_sweep, staged
from support.logs import append, write
from support.screen import watch
from support.sweeps import rising, trial


def labels(user):
    return [" ".join(row.labels) for row in user.app.view.query_one("BoardTable").listed]


async def test_a_sweep_opens_on_its_winner_and_groups_open_into_runs():
    async with watch(optimiser_sweep()) as user:
        await user.sees("lr=0.01 optim=adam wins", "0.915 ± 0.007 (n=2)")
        await user.sees("Winner's checkpoint: adam0.01_s2/step_40.pt", "sgd0.1_s2: diverged")
        await user.press("enter", "down", "down", "c")
        assert user.app.clipboard == "adam0.01_s1/step_40.pt"
        await user.press("enter")
        await user.sees(" adam0.01_s1  ✔ finished")
        await user.press("escape", "left")
        await user.sees(lambda: len(labels(user)) == 6, lambda: "0.915" in user.highlighted)


async def test_filter_group_and_sort_with_trouble_still_in_view():
    async with watch(optimiser_sweep()) as user:
        await user.sees("wins")
        await user.press("/", *"lr<")
        await user.sees("'lr<' is no condition", lambda: len(labels(user)) == 6)
        await user.press(*" 0.05 optim=sgd", "enter")
        await user.sees("leaves 4 of 12", "sgd0.1_s2: diverged")
        assert labels(user) == ["0.01", "0.001"]
        await user.press("escape", "b", *"lr", "enter")
        await user.sees("also differ in optim", lambda: labels(user) == ["0.01", "0.001", "0.1"])
        await user.press("s", *"lr", "enter", "S")
        await user.sees("sorted by lr, reversed", lambda: labels(user) == ["0.1", "0.01", "0.001"])
        await user.sees("lr=0.01 is first, but not clearly")


async def test_a_live_sweep_has_a_leader_and_names_the_job_that_is_far_behind():
    for job, (lr, top) in enumerate(((0.1, 0.9), (0.2, 0.8), (0.3, 0.1)), start=71):
        log = trial(f"lr{lr}", rising(top), total=100, lr=lr)
        log.rename(log.with_name(f"slurm-{job}.out"))
    async with watch(".") as user:
        await user.sees("is ahead at step 40", "far behind (job 73)", "one seed")
        for job, lr, score in ((71, 0.1, 0.9), (72, 0.2, 0.97), (73, 0.3, 0.1)):
            lines = f"step 50/100 | loss 1.1\nstep 50/100 | val_acc {score}\n"
            append(Path(f"lr{lr}/slurm-{job}.out"), lines)
        await user.sees("lr=0.2 is ahead at step 50")


async def test_runs_with_no_metric_in_common_get_a_message():
    write(Path("a.csv"), "step,val_bleu\n1,20\n2,30\n")
    write(Path("b.csv"), "step,val_wer\n1,20\n2,10\n")
    async with watch("a.csv", "b.csv") as user:
        await user.press("B")
        await user.sees("no metric in common")
        await user.press("v")
        await user.sees("no setting that differs")


async def test_unlike_runs_open_as_a_table_and_are_ranked_with_a_warning():
    staged(Path(), *SWEEP[:4], *TRAINERS[2:4], "pretrain-7b", "math-grpo")
    async with watch(".") as user:
        await user.sees("state↓")
        await user.press("B")
        await user.sees("differ in their trainers")
        await user.press("/", *"bert", "enter")
        await user.sees("lr=2e-5 wins", lambda: "differ in their" not in user.screen)
