"""Series that a run has under a second name, or that follow from its others."""

from support import logs
from support.jobs import files, the_run
from support.logs import points, run_of


def test_lightnings_columns_for_steps_and_epochs():
    rows = [f"{1 / n},{9 - n}.5,0,{10 * n},,\n,,0,{10 * n},{8 - n}.25,0.{n}\n" for n in range(1, 5)]
    files(
        {
            "metrics.csv": "train_kl_step,train_loss_step,epoch,step,val_loss_epoch,val_acc_epoch\n"
            + "".join(rows)
        }
    )
    run = the_run()
    assert (points(run)[-1], points(run, "val/loss")[-1]) == ((40, 5.5), (40, 4.25))


def test_a_final_test_is_no_training_loss():
    text = (logs.CAPTURED / "huggingface-buffered.log").read_bytes()
    run = run_of(
        text
        + b"{'test_loss': 9.5, 'test_runtime': 0.1, 'test_samples_per_second': 7.0, 'epoch': 1.0}\n"
    )
    assert (points(run), run.series["test/loss"].last) == (points(run_of(text)), 9.5)
    assert "speed/samples_per_s" not in run.series
