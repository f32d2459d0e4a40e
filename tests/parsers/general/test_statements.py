from support.logs import run_of
from support.reading import three


def test_the_total_of_a_logged_bar():
    bar = "Progress on: {step}.0it/200kit rate:1.4it/s postfix:-\n"
    assert run_of(three(bar + "Step {step}: loss={loss}")).total_steps == 200_000
