from support.logs import points, run_of


def test_epochs_alone_and_records_alone():
    by_epoch = run_of(
        "".join(
            f"Epoch {e}/9 Train Loss: {e}.5 Acc: 0.1 | Val Loss: {e}.6 Acc: 0.{e}\n" for e in (1, 2)
        )
    )
    assert (by_epoch.record.axis, by_epoch.total_steps) == ("epoch", 9)
    assert points(by_epoch, "val/acc") == [(1, 0.1), (2, 0.2)]
    by_record = run_of("loss 3.5\nloss 2.5\nloss 1.5\n")
    assert (by_record.record.axis, points(by_record)[-1]) == ("record", (3, 1.5))


def test_values_that_are_printed_before_their_epoch():
    text = "".join(f"loss: 0.{9 - n}\nval loss: {n}.5\nEpoch {n}/9 done\n" for n in (1, 2, 3))
    run = run_of(text)
    assert (run.record.axis, points(run, "val/loss")) == ("epoch", [(1, 1.5), (2, 2.5), (3, 3.5)])
