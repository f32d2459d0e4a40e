import pytest

from trainwatch.core.alerts import sender


@pytest.fixture(params=["following", "cron"])
def manner(request):
    return request.param


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(sender, "QUICK_RETRY_SECONDS", (0.01, 0.01, 0.01))
