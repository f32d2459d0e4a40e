"""Which files are consulted about one that the user named alone."""

import pytest

from support.jobs import files
from trainwatch.core.discovery.targets import Resolver


def consulted(named, *others):
    files(dict.fromkeys((named, *others), "x\n"))
    search = Resolver([named], connect=None).search()
    return [t.location.path for t in search.targets if t.origin == "consulted"], search.left_out


@pytest.mark.parametrize(
    ("named", "companion", "other"),
    [
        ("a.out", "a.err", "b.err"),
        ("a.log", "config.yaml", "data/raw/config.yaml"),
        ("a.log", "lightning_logs/version_0/metrics.csv", "scores.csv"),
        ("rank_0/train.log", "rank_1/train.log", "other/train.log"),
        ("a_attempt1.out", "a_attempt1.err", "a_attempt0.err"),
    ],
)
def test_the_files_of_the_same_launch_are_consulted(named, companion, other):
    crowd = ["c.log"] if other in ("b.err", "scores.csv") else []
    assert consulted(named, companion, other, *crowd) == ([companion], [])


def test_beside_other_jobs_logs_the_settings_are_not_consulted():
    assert consulted("a.log", "b.log", "config.yaml") == ([], [])


def test_an_error_log_is_not_taken_for_another_job():
    assert consulted("a.log", "error.log", "config.yaml") == (["error.log", "config.yaml"], [])


@pytest.mark.parametrize(("count", "read_count"), [(12, 12), (13, 0)])
def test_too_many_metrics_files_are_left_out_with_a_message(count, read_count):
    found, left_out = consulted("a.log", *(f"version_{n}/metrics.csv" for n in range(count)))
    assert len(found) == read_count
    assert ["13 files near a.log" in sentence for sentence in left_out] == [True] * (count == 13)
