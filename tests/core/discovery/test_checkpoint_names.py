import pytest

from support.jobs import files, summary
from trainwatch.core.discovery.checkpoint_names import parse_name


@pytest.mark.parametrize(
    ("name", "epoch", "step"),
    [
        ("epoch=3-step=500.ckpt", 3, 500),
        ("model_e3.pt", 3, None),
        ("model_3_epochs.pt", 3, None),
        ("model_3_epoch_0.95.pt", 3, None),
        ("3_epoch_1000_steps.pt", 3, 1000),
        ("resnet50_epoch_3.pt", 3, None),
        ("seed_42_epoch3.pt", 3, None),
        ("model_lr1e-5_epoch_3.pt", 3, None),
        ("model_lr1e-5_e3.pt", 3, None),
        ("model_100epochs_ep3.pt", 3, None),
        ("model_lr2e-5_step500.pt", None, 500),
        ("bs32_steps500.pt", None, 500),
        ("ppo_500_steps_0.95.zip", None, 500),
        ("epoch10.5_step500.pt", None, 500),
    ],
)
def test_other_numbers_in_a_name_are_not_its_epoch_or_step(name, epoch, step):
    parsed = parse_name(name)
    assert (parsed.epoch, parsed.step) == (epoch, step)


@pytest.mark.parametrize("prefix", ["model_lr1e-3", "resnet50", "seed_2"])
def test_the_best_checkpoint_is_found_whatever_comes_before_its_epoch(prefix):
    scores = dict(enumerate((0.9, 0.8, 0.7, 0.6, 0.5, 0.55), start=1))
    log = "".join(f"epoch {n}/6 | loss {1 / n:.3f} | val_loss {v}\n" for n, v in scores.items())
    files({"train.log": log} | {f"{prefix}_epoch_{n}.pt": "weights" for n in scores})
    assert summary()["best"]["path"].endswith(f"{prefix}_epoch_5.pt")
