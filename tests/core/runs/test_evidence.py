"""Exceptions in the context of their tracebacks."""

from support.failures import BAD, CHAINED, LOST_PEER, OOM, caught, chatter, incident, raised


def test_the_last_exception_of_a_chain_matters_unless_it_only_wraps():
    assert incident(caught("KeyError: 3") + CHAINED + raised(None, BAD)).text == BAD
    assert incident(caught(OOM) + CHAINED + raised(None, BAD)).text == OOM
    assert incident(caught(BAD) + CHAINED + raised(None, "CalledProcessError: 1")).text == BAD
    wrapped = raised(None, "ValueError: Caught ValueError in DataLoader worker process 0.")
    assert incident(wrapped + "Original " + caught(BAD)).text == BAD


def test_python_survives_some_exceptions():
    ignored = "Exception ignored in: <function Loader.__del__>\n" + caught("AssertionError: child")
    assert incident(ignored * 3) is None
    assert incident(ignored + raised(None, BAD)).text == BAD
    assert incident(caught("OSError: skipped a file") + chatter(400)) is None
    assert incident(caught("OSError: skipped a file") + chatter(20) + raised(None, BAD)).text == BAD


def test_an_exception_without_a_traceback_counts_only_if_it_is_always_fatal():
    assert incident(f"{BAD}\n") is None
    assert incident(f"{OOM}\n").kind == "gpu-memory"


def test_the_tracebacks_of_two_ranks_may_be_interleaved():
    lines = zip(raised(0, LOST_PEER).splitlines(), raised(1, BAD).splitlines(), strict=True)
    found = incident("".join(f"{victim}\n{culprit}\n" for victim, culprit in lines))
    assert (found.text, found.rank, found.followed) == (BAD, 1, (0,))
