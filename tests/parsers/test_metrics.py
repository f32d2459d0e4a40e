import pytest

from trainwatch.parsers import metrics

LOWER = (
    "eer der per hd95 hausdorff chamfer smape mase rmsle nmse nrmse fvd kid mpjpe epe ade fde ece "
    "brier crps abs_rel bpd bits_per_byte edit_distance kld valMAE valWER fid_score top1_error "
    "dice_loss word_error_rate negative_log_likelihood"
)


HIGHER = (
    "gloss_acc error_detection_f1 mIoU sacrebleu rougeL exact_match ndcg@10 si_sdr pass@1 "
    "neg_mean_squared_error mAP50-95(B) pearson"
)


@pytest.mark.parametrize(("direction", "labels"), [("min", LOWER), ("max", HIGHER)])
def test_directions(direction, labels):
    found = {label: metrics.direction_of(f"val/{label}") for label in labels.split()}
    assert found == dict.fromkeys(found, direction)


@pytest.mark.parametrize("label", ["wobble", "tokens_per_s", "order", "speech", "kidney", "gloss"])
def test_a_part_of_a_word_tells_no_direction(label):
    assert metrics.direction_of(f"val/{label}") is None


@pytest.mark.parametrize(
    "order",
    [
        ("metrics/mAP50-95(B)", "metrics/mAP50(B)", "metrics/precision(B)"),
        ("val/top1_acc", "val/top5_acc"),
        ("val/wer", "val/cer", "val/ctc_loss"),
        ("val/psnr", "val/ssim"),
        ("val/f1", "val/wobble", "val/recall"),
    ],
)
def test_a_field_ranks_by_its_main_metric(order):
    ranks = [metrics.rank_of(name) for name in order]
    assert ranks == sorted(set(ranks))


def test_what_is_held_out():
    names = ["train/acc", "val/runtime", "val/acc_std", "val/best_acc", "test/acc"]
    assert metrics.held_out(names) == ["test/acc"]
    assert metrics.held_out([*names, "train/valMAE", "loss/dev"]) == ["train/valMAE"]
