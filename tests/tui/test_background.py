import threading

from support.logs import eventually
from trainwatch.tui.background import Background


def test_of_the_queries_that_come_during_slow_work_only_the_last_is_run():
    background, started, may_finish = Background(lambda: None), threading.Event(), threading.Event()
    done = []

    def work(query):
        started.set()
        assert may_finish.wait(60)
        done.append(query)
        return query

    for query in ("l", "lr", "lr<1"):
        background.submit(query, None, lambda query=query: work(query))
        assert started.wait(60)
    assert background.is_waiting
    may_finish.set()
    eventually(lambda: not background.is_waiting)
    assert (done, background.result) == (["l", "lr<1"], "lr<1")


def test_a_fault_is_kept_until_later_work_succeeds():
    background = Background(lambda: None)
    background.submit("first", None, lambda: 1 / 0)
    assert isinstance(eventually(lambda: background.fault), ZeroDivisionError)
    background.submit("second", None, lambda: "ranked")
    eventually(lambda: not background.is_waiting)
    assert (background.result, background.fault) == ("ranked", None)
