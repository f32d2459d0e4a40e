from support.alerts import MINUTE, Pager


def test_warnings_without_steps_are_a_stall_and_no_recovery(manner):
    pager = Pager(manner)
    raised = [pager.after("WARNING: the data loader is slow\n", MINUTE) for _ in range(12)]
    assert [one for one in raised if one] == [["stall"]]
