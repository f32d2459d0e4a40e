import pytest

from support.adapters import with_adapters
from support.logs import trainwatch


@pytest.mark.parametrize("command", ["summary", "check"])
def test_a_metric_that_the_run_lacks_is_named_and_changes_no_exit_status(command):
    done = trainwatch(command, with_adapters(), "--metric", "val/los")
    assert (done.returncode, "The nearest are: val/loss" in done.stderr) == (0, True)
    assert trainwatch(command, with_adapters(), "--metric", "val/loss").stderr == ""
