import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from support.receiver import receiving

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Keeps the garbage collector from walking the modules and the tests again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "TRAINWATCH_SSH", "TRAINWATCH_THEME", "TRAINWATCH_WEBHOOK"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "train.log"


@pytest.fixture
def slack(monkeypatch):
    """A real HTTP server on loopback that records what is posted to it."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with receiving() as server:
        yield server
