from support.logs import points, run_of
from support.reading import LOSSES, three


def test_a_table_under_a_header_row():
    run = run_of("  step   train loss   val loss\n" + three("    {step}     {loss}     9.{step}"))
    assert (points(run), points(run, "val/loss")[0]) == (LOSSES, (10, 9.1))


def test_a_detectors_row_does_not_fit_the_other_tables_header():
    header = "Epoch  GPU_mem  box_loss  Size\n1/9  2.3G  0.9  640\nClass  Images  P  mAP50\n"
    run = run_of(header + "all  50  0.3  0.4\n2/9  2.3G  0.8  640\nall  50  0.3  0.5\n")
    assert run.series["val/map50"].values.tolist() == [0.4, 0.5]
