from support.logs import last_values, points, run_of
from support.reading import LOSSES, three


def test_a_heading_gives_the_lines_under_it_their_split():
    run = run_of(three("step {step} loss {loss}\nEvaluation results:\n  Loss: 7.{step}"))
    assert (points(run), points(run, "val/loss")) == (LOSSES, [(10, 7.1), (20, 7.2), (30, 7.3)])


def test_a_heading_tells_validation_from_a_training_line_that_looks_the_same():
    run = run_of(
        three("epoch: {step}, loss is: {loss}\ntesting now\nepoch: {step}, loss is: 7.{step}")
    )
    assert (points(run), points(run, "val/loss")[-1]) == (LOSSES, (30, 7.3))


def test_a_heading_tells_a_tests_batches_from_a_validations():
    one_pass = "on the {0} set\nVal [1/2] Loss 5.0 (5.0)\nVal [2/2] Loss 1.0 ({1}.{{step}})".format
    run = run_of(three(f"step {{step}} loss {{loss}}\n{one_pass('val', 3)}\n{one_pass('test', 4)}"))
    assert (last_values(run)["val/loss"], last_values(run)["test/loss"]) == (3.3, 4.3)


def test_a_validation_that_prints_the_trainings_line_towards_another_total():
    epoch = "Epoch {step}\nstep 20/20 - loss: {loss}\nEval begin...\n"
    run = run_of(three(epoch + "step 1/2 - loss: 7.5\nstep 2/2 - loss: 9.{step}"))
    assert [run.series[name].values.tolist() for name in ("train/loss", "val/loss")] == [
        [2.5, 1.5, 1.25],
        [9.1, 9.2, 9.3],
    ]


def test_a_final_test_through_the_validations_own_function():
    text = three("step {step} loss {loss}\nval_loss 9.{step}") + "Testing the best model\n"
    values = last_values(run_of(text + "val_loss 0.5\n"))
    assert (values["val/loss"], values["test/loss"]) == (9.3, 0.5)
