import os

import pytest

from support.slurm import Cluster


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """A cluster whose squeue and sacct come first on the PATH."""
    cluster = Cluster(tmp_path_factory.mktemp("slurm"))
    monkeypatch.setenv("PATH", f"{cluster.folder}{os.pathsep}{os.environ['PATH']}")
    return cluster
