"""What a followed export holds back, and for how long."""

from pathlib import Path

from support import jobs
from support.exports import Stream
from support.logs import append, write


def test_the_first_lines_of_an_unknown_log_wait_for_more(log, stream):
    append(log, jobs.log_text(1, 2))
    assert stream.new_steps() == []
    append(log, jobs.log_text(3, 4))
    assert stream.new_steps() == [1, 2, 3, 4]


def test_after_a_pause_they_are_sent_but_half_a_line_is_not(log, stream):
    append(log, jobs.log_text(1, 2) + "step 3/100 | loss 4.5 | ")
    assert (stream.new_steps(), stream.new_steps(after=6)) == ([], [1, 2])


def test_a_table_that_its_trainer_writes_anew_is_not_discarded_meanwhile():
    stream = Stream(table := write(Path("metrics.csv"), jobs.table_text(1, 5)))
    assert stream.new_steps() == [1, 2, 3, 4, 5]
    write(table, "step,other")
    assert stream.new_steps() == []
    append(table, ",train_loss,train_acc\n")
    append(
        table,
        "".join(row.replace(",", ",,", 1) for row in jobs.table_text(1, 6).splitlines(True)[1:]),
    )
    assert stream.new_steps() == [6]
    stream.watcher.close()
