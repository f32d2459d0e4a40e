import pytest

from support.logs import last_values, points, run_of
from support.reading import LOSSES, three


@pytest.mark.parametrize(
    "template",
    [
        "epoch-{step}, train_loss-{loss}00, valid_loss-9.{step}1",
        "- epoch `{step}`, train loss `{loss}`, valid loss `9.{step}1`",
        "Epoch <{step}/90> trainingloss <{loss}> validationloss <9.{step}1>",
        "Epoch_{step}|Train Loss|{loss}|Val Loss|9.{step}1",
        "epoch_idx {step} loss (train/val): {loss} / 9.{step}1",
        "ep{step} t_loss {loss} v_loss 9.{step}1",
        "Epoch {step} loss: {loss} (train) 9.{step}1 (val)",
        "Epoch {step} loss: {loss} [train]\nEpoch {step} loss: 9.{step}1 [val]",
        "epoch: {step}, loss: {loss}, mode: train\nepoch: {step}, loss: 9.{step}1, mode: val",
        "Epoch {step} Train\nLoss: {loss}\nEpoch {step} Val\nLoss: 9.{step}1",
        "train_ep: {step} loss {loss}\nval_ep: {step} loss 9.{step}1",
        "EP{step}_train, avg_loss= {loss}\nEP{step}_test, avg_loss= 9.{step}1",
    ],
)
def test_ways_to_tell_training_from_validation(template):
    run = run_of(three(template))
    assert (points(run), points(run, "val/loss")[-1]) == (LOSSES, (30, 9.301))


@pytest.mark.parametrize(
    "template",
    [
        "step {step} loss {loss} (val 9.{step}) acc 0.5 (val 0.25)",
        "step {step} train: {{'loss': {loss}, 'acc': 0.5}} val: {{'loss': 9.{step}, 'acc': 0.25}}",
        "step {step} loss {loss} acc 0.5\nheld-out loss: 9.{step} acc: 0.25",
    ],
)
def test_more_ways_to_mark_validation(template):
    values = {"train/loss": 1.25, "train/acc": 0.5, "val/loss": 9.3, "val/acc": 0.25}
    assert last_values(run_of(three(template))) == values


def test_a_bare_counter_before_both_losses_starts_over_with_the_next_model():
    run = run_of(2 * three("[{step}/30] Training loss: {loss} Validation loss: 9.{step}"))
    assert (points(run), len(run.record.restarts)) == (LOSSES, 1)


def test_words_glued_to_a_line_do_not_make_it_another_kind():
    assert (
        len(
            run_of(
                three("iter {step} || Loss: {loss}") + "iter 40 || Loss: 1.0 || Saving, iter: 40\n"
            ).series["train/loss"]
        )
        == 4
    )
