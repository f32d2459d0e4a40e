"""Names for runs, from their paths."""

import pytest

from trainwatch.core.discovery.naming import run_names


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/x/run/train.log"], ["run"]),
        (["/x/lr3.log"], ["lr3"]),
        (["/x/a/logs/out.txt", "/x/b/logs/out.txt"], ["a", "b"]),
        (["/x/a/s1/train.log", "/x/a/s2/train.log", "/x/b/s1/train.log"], ["a/s1", "a/s2", "b/s1"]),
        (["gpu1:run/train.log", "gpu2:run/train.log"], ["gpu1", "gpu2"]),
        (["/x/train.log", "/x/output.log"], ["train", "output"]),
        (["/x/a.log", "/x/a.csv"], ["a.log", "a.csv"]),
    ],
)
def test_names_are_the_shortest_part_that_tells_runs_apart(paths, expected):
    assert run_names(paths) == expected
