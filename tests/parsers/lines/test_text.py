from support import logs
from support.logs import points, run_of
from support.reading import LOSSES, three


def test_a_log_in_a_windows_encoding():
    assert points(run_of(three("当前step：{step} | 当前损失值：{loss}").encode("gbk"))) == LOSSES


def test_no_break_spaces_read_like_spaces():
    run = logs.run_of(logs.megatron_line(10, 2.5).replace(" ", "\xa0"))
    assert (run.reading.format.name, logs.points(run)) == ("megatron", [(10, 2.5)])
