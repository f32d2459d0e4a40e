"""What `trainwatch best` prints when a checkpoint was cut short."""

from support import jobs, weights
from support.logs import trainwatch


def test_best_says_why_it_has_nothing_to_print():
    jobs.files({"train.log": jobs.log_text(), "step_30.pt": weights.zipped()[:-1]})
    for options in ([], ["--resume"]):
        refused = trainwatch("best", ".", *options)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "step_30.pt: the file ends early" in refused.stderr


def test_the_path_stands_alone_on_stdout_and_the_caveat_on_stderr():
    whole = weights.zipped()
    jobs.files({"train.log": jobs.log_text(), "step_20.pt": whole, "step_30.pt": whole[:-1]})
    done = trainwatch("best", "train.log", "--resume")
    assert (done.returncode, done.stdout) == (0, "step_20.pt\n")
    assert "step_30.pt is incomplete" in done.stderr
