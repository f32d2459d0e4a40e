"""How a stream withdraws points that have turned out to be wrong."""

from support.logs import append, megatron_line


def test_records_that_wait_for_a_bar_come_after_a_pause_and_then_stay(log, stream):
    def records(*numbers):
        return "".join(f"{{'loss': 1.{n}, 'epoch': 0.{n}}}\n" for n in numbers)

    append(log, "  0%|          | 0/100 [00:00<?, ?it/s]\n" + records(1, 2, 3))
    assert (stream.new_steps(), stream.new_steps(after=6)) == ([], [1, 2, 3])
    append(log, records(4))
    assert stream.new_steps() == [4]
    append(log, "{'train_runtime': 9.0, 'train_loss': 1.2, 'epoch': 1.0}\n")
    assert stream.new_steps() == ["discard 1", 25, 50, 75, 100]


def test_a_restart_discards_the_abandoned_steps_and_equal_values_come_again(log, stream):
    append(log, "".join(map(megatron_line, (10, 20, 30, 40))))
    assert stream.new_steps() == [10, 20, 30, 40]
    append(log, megatron_line(20))
    assert stream.new_rows() == [{"step": 30, "discard_from": 30}]
    append(log, megatron_line(30))
    assert stream.new_steps() == [30]
