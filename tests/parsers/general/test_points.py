from support.logs import points, run_of
from support.reading import LOSSES


def test_a_validation_pass_is_one_point_its_closing_average():
    one_pass = "Test: [0/2] Loss: 5.0 (5.0)\nTest: [1/2] Loss: 1.0 (3.{0})\n"
    text = "".join(f"step {step} loss {loss}\n" + one_pass.format(step) for step, loss in LOSSES)
    assert points(run_of(text), "val/loss") == [(10, 3.1), (20, 3.2), (30, 3.3)]


def test_a_postfix_that_is_set_before_the_bar_moves_keeps_its_first_value():
    bar = "\r 1%|  | {}/9 [00:01<00:28, 1.07s/it, loss={}]".format
    assert points(run_of(bar(0, 3.5) + bar(1, 3.5) + bar(1, 2.5) + bar(2, 2.5)))[:2] == [
        (0, 3.5),
        (1, 2.5),
    ]
