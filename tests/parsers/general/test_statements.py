from support.logs import run_of
from support.reading import three


def test_the_total_of_a_logged_bar():
    bar = "Progress on: {step}.0it/200kit rate:1.4it/s postfix:-\n"
    assert run_of(three(bar + "Step {step}: loss={loss}")).total_steps == 200_000


def test_the_current_epoch_in_an_mlperf_event_is_not_the_number_of_epochs():
    event = (
        ':::MLLOG {{"key": "eval_accuracy", "value": 0.{0}, "metadata": {{"epoch_num": {0}}}}}\n'
    )
    run = run_of("".join(map(event.format, (1, 2, 3))))
    assert (run.step, run.total_steps, run.record.outcome) == (3, None, None)


def test_a_setting_called_epoch_num_is_the_number_of_epochs():
    assert run_of("epoch_num : 90\n" + three("epoch {step} loss {loss}")).total_steps == 90
