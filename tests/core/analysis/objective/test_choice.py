"""What a run is judged by if its trainer does not say, and what the user can change."""

import json
from pathlib import Path

import pytest

from support import jobs
from support.logs import write
from support.objectives import DIP, described, objective, ranking, table
from trainwatch.core.analysis.objective.choice import score_names


def test_a_known_name_gives_the_direction_whatever_the_trend():
    table(val_eer=DIP)
    assert (ranking(), jobs.summary()["doubts"]) == (("val/eer", "min", 20), [])


def test_an_unknown_name_goes_by_the_trend_with_a_doubt():
    table(loss=DIP, val_wobble=DIP)
    assert ranking() == ("val/wobble", "max", 40)
    (doubt,) = jobs.summary()["doubts"]
    assert "--direction min" in doubt


def test_a_score_that_prefers_another_step_is_named_beside_the_loss():
    table(val_loss=DIP, val_acc=DIP)
    assert "val/acc prefers step 40" in jobs.summary()["objective"]["second_opinion"]
    table(val_loss=DIP, val_acc=[1 - value for value in DIP])
    assert jobs.summary()["objective"]["second_opinion"] is None


def test_the_last_of_numbered_sets_comes_first():
    table(validation_0_auc=sorted(DIP), validation_1_auc=DIP)
    assert ranking()[1:] == ("max", 40)


def test_the_evaluation_reward_ranks_policies():
    table(reward=sorted(DIP), kl=[0.01] * 5, eval_loss=range(5), eval_reward=DIP)
    assert ranking() == ("val/reward", "max", 40)


def test_cleanrls_own_output(log):
    write(log, "".join(f"global_step={n * n}, episodic_return=[{n}.]\n" for n in range(9, 40)))
    assert jobs.summary(log)["objective"]["metric"] == "train/episodic_return"


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("loss val_acc val_loss", ("val/loss", "min", "the validation loss", True)),
        ("loss val_precision val_map", ("val/map", "max", "the main held-out metric", True)),
        ("acc loss", ("train/loss", "min", "the training loss, as nothing is held out", False)),
        ("precision acc", ("train/acc", "max", "the main metric in the log", False)),
        ("acc f1 wobble", ("train/f1", "max", "the main metric in the log", False)),
        ("reward kl eval_reward", ("val/reward", "max", "the evaluation reward", True)),
        ("reward kl eval_loss", ("train/reward", "max", "the training reward", False)),
        ("reward kl eval_acc", ("val/acc", "max", "the main held-out metric", True)),
    ],
)
def test_without_a_choice_the_field_decides(columns, expected):
    # No two columns are equal, as a series that repeats another is no score of its own.
    table(**{name: [v + n / 100 for v in DIP] for n, name in enumerate(columns.split())})
    assert described() == (*expected, False)


@pytest.mark.parametrize(
    ("values", "direction", "better", "reason"),
    [
        ((9, 1, 1, 5, 0, 2), "min", "lower", "going by its trend"),
        ((1, 2, 9, 0, 3, 1), "max", "higher", "going by its trend"),
        ((2, 1), "min", "lower", "going by its trend"),
        ((1, 2, 1), "max", "higher", "going by its trend"),
        ((2, "nan"), "max", "higher", "though nothing tells"),
    ],
)
def test_a_trend_compares_the_first_third_with_the_last(values, direction, better, reason):
    table(loss=range(len(values)), val_wobble=values)
    other = "max" if direction == "min" else "min"
    assert described()[1:4] == (direction, "the main held-out metric", True)
    doubt = f"{better} is taken to be better for val/wobble, {reason}"
    assert objective().doubts == (f"{doubt}; if not, give --direction {other}",)


def test_the_users_metric_ranks_even_on_training_data():
    table(loss=DIP, acc=DIP)
    assert described(metric="loss") == ("train/loss", "min", "you chose it", True, False)
    assert described(metric="acc") == ("train/acc", "max", "you chose it", True, False)


def test_choosing_the_trainers_metric_keeps_the_trainers_direction():
    table(val_loss=DIP, val_wobble=sorted(DIP))
    write(Path("config.yaml"), "monitor: val_wobble\nmode: min\n")
    assert described(metric="wobble") == ("val/wobble", "min", "you chose it", True, True)


def test_a_metric_that_is_missing_gives_a_doubt_and_its_direction_is_not_used():
    table(val_loss=DIP, val_bleu=DIP)
    found = objective(metric="blue", direction="max")
    assert (found.series.name, found.direction) == ("val/loss", "min")
    assert found.doubts == ("no series is called 'blue'; give --metric one of val/bleu, val/loss",)


def test_a_given_direction_ends_the_doubt_about_it():
    table(loss=DIP, val_wobble=DIP)
    for direction in ("min", "max"):
        found = objective(direction=direction)
        assert (found.direction, found.doubts) == (direction, ())


@pytest.mark.parametrize(
    ("other", "values", "opinion"),
    [
        (
            "val_acc",
            DIP,
            "val/acc prefers step 40 (0.900 against 0.200); --metric val/acc ranks by it",
        ),
        ("val_acc", (0.1, 0.49, 0.3, 0.495, 0.2), None),
        ("val_acc", (0.1, "", 0.3, 0.9, 0.2), None),
        ("val_precision", DIP, None),
        ("val_ece", DIP[::-1], None),
        ("val_acc", (10, 49, 30, 49.5, 20), None),
        ("val_box_loss", DIP[::-1], None),
    ],
)
def test_a_second_opinion_takes_a_trusted_score_that_clearly_differs(other, values, opinion):
    table(val_loss=[1 + value for value in DIP], **{other: values})
    assert jobs.summary()["objective"]["second_opinion"] == opinion
    assert jobs.summary(metric="val_loss")["objective"]["second_opinion"] is None


@pytest.mark.parametrize(
    ("first", "expected"), [(0, "train/episodic_return"), (1, "val/episodic_return")]
)
def test_the_episodes_of_a_final_evaluation_are_no_steps(first, expected):
    rows = [{"step": 1000 * n, "episodic_return": n} for n in range(1, 9)]
    write(Path("run/train.jsonl"), "".join(json.dumps(row) + "\n" for row in rows))
    rows = [{"step": first + n, "eval_episodic_return": 9 - n} for n in range(5)]
    write(Path("run/val.jsonl"), "".join(json.dumps(row) + "\n" for row in rows))
    assert described("run")[0] == expected


@pytest.mark.parametrize("columns", ["wobble lr", "policy_loss value_loss"])
def test_a_run_without_a_known_result_has_no_objective(columns):
    table(**dict(zip(columns.split(), (DIP, DIP[::-1]), strict=True)))
    assert objective() is None


def test_equally_trusted_scores_keep_the_order_of_the_log():
    table(val_top_acc=DIP, val_all_acc=DIP[::-1], val_recall=sorted(DIP), val_loss=range(5))
    ranked = score_names(jobs.the_run().series)
    assert ranked == ["val/loss", "val/top_acc", "val/all_acc", "val/recall"]


def test_a_second_opinion_is_the_lowest_value_of_an_error_rate():
    table(val_loss=[1 + value for value in DIP], val_wer=DIP[::-1])
    opinion = jobs.summary()["objective"]["second_opinion"]
    assert opinion.startswith("val/wer prefers step 40 (0.200 against 0.900)")
