from support.logs import points, run_of


def test_batches_that_were_printed_in_the_first_epoch_only_are_not_the_run():
    epochs = "".join(f"epoch {epoch} loss {epoch}.5\n" for epoch in range(1, 13))
    batches = "".join(f"epoch 1 iter {n} loss {n}.25\n" for n in range(1, 40))
    assert points(run_of(batches + epochs))[-1] == (12, 12.5)
