"""Which metric the runs are ranked by, and which test score is shown."""

from pathlib import Path

from support.logs import append, write
from support.sweeps import all_text, board, rising, trial


def test_runs_with_no_metric_in_common():
    write(Path("a.csv"), "step,val_bleu\n1,20\n2,25\n")
    write(Path("b.csv"), "step,val_wer\n1,0.4\n2,0.3\n")
    result = board()
    assert (result.metric, result.outcome, result.ranked) == (None, None, [])
    assert "no metric in common" in result.headline and "b has val/wer" in result.headline


def test_the_training_loss_serves_where_the_scores_differ():
    trial("a", rising(0.5), label="val_bleu")
    trial("b", rising(0.5), label="val_acc")
    assert board().metric == ("train/loss", "min")
    assert "measured on training data" in all_text(board())


def test_a_test_score_is_taken_at_the_best_validation():
    write(Path("a.csv"), "epoch,val_acc,test_acc\n1,0.5,0.4\n2,0.8,0.7\n3,0.6,0.9\n")
    append(trial("b", rising(0.6)), "Test acc: 0.55\n")
    assert [group.test.mean for group in board().groups] == [0.7, 0.55]
