from support.tracker_stores import connect, contents, reached, record, store


def test_a_log_is_followed_without_a_trace(follow):
    follower = follow(path := store("trackio"))
    follower.poll()
    with connect(path) as writer:
        writer.execute(record(31))
        writer.execute("UPDATE metrics SET run_name = 'renamed' WHERE run_name = 'steady'")
        before = contents()
        assert len(before) == 3
        assert follower.until(reached(31)).by_name["renamed"].ticks == list(range(1, 32))
        assert contents() == before
    assert len(contents()) == 1
