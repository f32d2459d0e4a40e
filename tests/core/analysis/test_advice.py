"""The checkpoint that `trainwatch best` names, and what it says about it."""

import pytest

from support import jobs, weights
from support.checkpoints import mlx_run, offered
from support.logs import mlx_line
from trainwatch.core.analysis.advice import advise, last_before_divergence, steps_lost

NO_VALIDATION = "the log has no validation, so this is "


def diverging(validation=""):
    """The loss is NaN from step 26 on. `validation` is a template for one more value."""
    return "".join(
        f"step {n} | loss {'nan' if n > 25 else 3 - n / 20}{validation.format(3 - n / 20)}\n"
        for n in range(1, 41)
    )


def test_mlxs_file_is_one_update_past_its_score():
    run = mlx_run((20, 40, 60, 80))
    checkpoint, caveats = advise(run)
    assert checkpoint.path == "run/adapters/0000040_adapters.safetensors"
    assert caveats == ["MLX validates before it updates, so the file is one update past its score"]
    assert (run.best.validations_since, last_before_divergence(run)) == (2, None)


def test_a_stand_in_for_the_best_says_where_its_score_comes_from():
    assert advise(mlx_run((50, 80))).caveats == [
        "the best step, 40, was never saved; this is the best that exists, of step 50",
        "its score comes from nearby step 40",
    ]


def test_a_save_after_a_divergence_does_not_borrow_the_last_score():
    saved = "Iter 90: Saved adapter weights to adapters/0000090_adapters.safetensors.\n"
    run = mlx_run((60,), on_disk=(60, 90), after=mlx_line(90, float("nan")) + saved)
    assert last_before_divergence(run).step == advise(run).checkpoint.step == 60


def test_the_best_checkpoint_from_after_a_divergence_says_so():
    found = offered(diverging(" | val_loss {}"), ["step_20.pt", "step_40.pt"])
    assert found == ("step_40.pt", "it is from after step 26, where the run went wrong")


@pytest.mark.parametrize(
    ("files", "path", "caveat"),
    [
        (["step_20.pt", "best.pt"], "best.pt", "the trainer's own best"),
        (["step_20.pt", "step_30.pt"], "step_20.pt", "the last checkpoint before the run went"),
        (["step_30.pt"], "step_30.pt", "the latest checkpoint; the run had diverged by then"),
    ],
)
def test_without_validation_the_trainers_best_or_a_sound_checkpoint_is_shipped(files, path, caveat):
    found, caveats = offered(diverging(), files)
    assert found == path
    assert caveats.startswith(NO_VALIDATION + caveat)


def test_resuming_goes_back_to_before_a_divergence():
    assert offered(diverging(), ["step_26.pt", "step_30.pt"], resume=True)[0] is None
    path, caveats = offered(diverging(), ["step_10.pt", "step_25.pt"], resume=True)
    assert path == "step_25.pt"
    assert caveats.startswith("this is from before step 26, where ")
    assert steps_lost(jobs.the_run()) == 15


@pytest.mark.parametrize(
    ("cut", "caveats"),
    [("step_30.pt", "step_30.pt is incomplete: the file ends early"), ("step_10.pt", "")],
)
def test_resuming_mentions_an_incomplete_checkpoint_only_if_it_is_later(cut, caveats):
    jobs.files({cut: weights.zipped()[:-1]})
    assert offered(jobs.log_text(), ["step_20.pt"], resume=True) == ("step_20.pt", caveats)
