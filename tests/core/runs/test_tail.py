"""The last lines of a log."""

from trainwatch.core.runs.tail import TAIL_BYTES, Tail


def tail_of(data, **fields):
    return Tail("train.log", b"", 0, 1, **fields).extended(data, data.count(b"\n") + 1)


def numbered(tail):
    return [(line.place.line, line.text) for line in tail.lines()]


def test_the_lines_begin_with_the_last_step_and_have_no_colour_codes():
    tail = tail_of(b"step 1\nstep 2\n\n\x1b[31mbye\x1b[0m\n", last_step=7)
    assert numbered(tail) == [(2, "step 2"), (4, "bye")]


def test_the_redraws_of_a_progress_bar_share_one_line_number():
    assert numbered(tail_of(b"start\n 10%\r 20%")) == [(1, "start"), (2, " 10%"), (2, " 20%")]


def test_a_line_whose_start_is_no_longer_kept_is_left_out():
    assert numbered(tail_of(b"x" * TAIL_BYTES + b"\nbye\n")) == [(2, "bye")]
