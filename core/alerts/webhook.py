"""Posts alerts to a URL.

The text of urllib3's errors contains that URL, which is a secret. So it is never passed on, and
each type of error has a fixed sentence instead.
"""

from __future__ import annotations

import json
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

from trainwatch.core.alerts.message import Message
from trainwatch.core.alerts.sender import Failure
from trainwatch.core.alerts.slack import payload
from trainwatch.core.alerts.webhook_url import WebhookUrl

TIMEOUT_SECONDS = 10.0
_MAX_RETRY_AFTER_SECONDS = 3600.0
_BUSY_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
#: The first match is used. The order matters, because some classes inherit from later ones.
_REASONS = (
    (exceptions.ProxyError, "the proxy cannot be reached"),
    (exceptions.NameResolutionError, "its host name is not known"),
    (exceptions.NewConnectionError, "no connection could be made"),
    (exceptions.TimeoutError, "it did not answer in time"),
    (exceptions.SSLError, "the secure connection failed; its certificate may not be trusted"),
    (exceptions.LocationValueError, "its URL, or the proxy's, is not valid"),
)


class Webhook:
    name = "the webhook"
    #: Posting one message at a time keeps them in order in the channel.
    max_concurrency = 1

    def __init__(self, url: WebhookUrl) -> None:
        self._url = url

    def deliver(self, message: Message) -> Failure | None:
        try:
            response = self._post(json.dumps(payload(message)).encode())
        except (exceptions.HTTPError, OSError) as error:
            known = (reason for kind, reason in _REASONS if isinstance(error, kind))
            return Failure(next(known, "the connection was lost"), is_temporary=True)
        if HTTPStatus.OK <= response.status < HTTPStatus.MULTIPLE_CHOICES:
            return None
        reason = f"it answered {response.status}"
        with suppress(ValueError):
            reason += f" {HTTPStatus(response.status).phrase}"
        if response.status in _BUSY_STATUSES or response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return Failure(reason, is_temporary=True, retry_after=_retry_after(response))
        return Failure(f"{reason}. Check its URL")

    def _post(self, body: bytes) -> urllib3.BaseHTTPResponse:
        url = self._url.secret
        headers = urllib3.make_headers(user_agent="trainwatch", basic_auth=_credentials_in(url))
        with _pool_for(url) as pool:
            response = pool.request(
                "POST",
                url,
                body=body,
                headers={"Content-Type": "application/json", **headers},
                timeout=urllib3.Timeout(total=TIMEOUT_SECONDS),
                # The sender does the retrying, because it can be interrupted and can keep a message
                # for a later check.
                retries=False,
                redirect=False,
                preload_content=False,
            )
            response.close()
        return response


def _pool_for(url: str) -> urllib3.PoolManager:
    """Honours `https_proxy` and `no_proxy`, since many clusters reach out only by a proxy."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    headers = urllib3.make_headers(proxy_basic_auth=_credentials_in(proxy))
    return urllib3.ProxyManager(proxy, proxy_headers=headers)


def _credentials_in(url: str) -> str | None:
    """Returns the `user:password` before the URL's host, if there is one."""
    return unquote(urlsplit(url).netloc.rpartition("@")[0]) or None


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    try:
        seconds = urllib3.Retry().get_retry_after(response) or 0
    except exceptions.InvalidHeader:
        return 0
    return min(seconds, _MAX_RETRY_AFTER_SECONDS)
