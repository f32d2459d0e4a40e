from support.receiver import SECRET
from trainwatch.core.alerts.webhook_url import WebhookUrl


def test_a_url_that_a_quote_cuts_short_is_hidden_too():
    url = f"https://chat.test/services/{SECRET}"
    text = f"in /services/a, {url[:-1]}… and {url[17:-3]}…"
    assert WebhookUrl(url).redact(text) == "in /services/a, (hidden) and (hidden)"
