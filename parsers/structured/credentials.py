"""Recognises the settings that are credentials, and so must not be shown or exported."""

from __future__ import annotations

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"\w*(?:passw(?:or)?d|passphrase|secret|credential|apikey|accesskey|privatekey)s?"
    r"|(?:access|auth|api|hf|bot)token|pwd|authorization|bearer|cookie|dsn|webhook"
)
#: These words can end a name without changing what it is: `aws_access_key_id`, `slack_webhook_url`.
_NEUTRAL_SUFFIXES = frozenset(
    {"id", "value", "string", "str", "url", "uri", "header", "prod", "dev"}
)
#: A `key` or `token` after one of these words is a credential, as in `hub_token`. Most other keys
#: are a dictionary's, and most other tokens a tokenizer's.
_ISSUERS = frozenset(
    """access account admin anthropic api app auth aws azure bearer bot client comet deploy discord
    encryption gcp gh github gitlab hf hub huggingface jwt kaggle license login master mlflow
    neptune oauth openai private refresh sas secret security service session signing slack ssh
    subscription telegram tracking wandb write""".split()  # noqa: SIM905
)
#: A `key` or `token` after one of these words is no credential, even if its value looks random.
_HARMLESS = frozenset({"cache", "hash", "public", "run", "metric", "sort", "config", "data"})
_EMPTY = frozenset({"", "none", "null", "true", "false", "[]", "{}", "???"})
_PLACEHOLDER = re.compile(r"<[^<>]*>|\$\{[^{},]*\}")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.\-]{16,}", re.ASCII)
_SECRET_VALUE = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"hf_[A-Za-z0-9]{30,}|sk-(?=[\w-]{0,80}\d)(?:[a-z0-9]{1,12}-){0,3}\w{20,}|sk-(?:ant|proj)-[\w-]{20,}"
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|wandb_v1_\w{30,}|dapi[0-9a-f]{32}|\d{8,10}:AA[\w-]{30,}"
    r"|eyJ[\w-]{10,}\.[\w-]{10,}\.|Bearer [\w.~+/-]{16,})"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY"
    r"|://[^\s/:@]{0,200}:[^\s/@]{1,500}@|://\w{24,200}@"
    r"|hooks\.slack\.com/\w+/\S|/api/webhooks/\S|webhook\.office\.com/\S|/bot/v2/hook/\S|/bot\d+:"
    r"|(?i:[?&](?:key|sig|signature|x-amz-signature|x-goog-signature|token)=[^\s&]{6})",
    re.ASCII,
)
#: A setting inside a value, as in a command line or the repr of a dictionary.
_INNER_SETTING = re.compile(
    r"""(?<![\w.-])(?:--([\w.-]{1,80})(?:['"]?,)? |([\w.-]{1,80})['"]? ?[=:] ?)"""
    r"""(?=['"]?([^\s'",;&)\]}]{1,200}))"""
)


@lru_cache(maxsize=1024)  # The runs of a sweep share most of their settings.
def is_credential(name: str, value: str) -> bool:
    """Whether the name or the value shows a credential. An empty value or a placeholder is none."""
    if _has_credential_name(name, value) or _SECRET_VALUE.search(value):
        return True
    inner = _INNER_SETTING.finditer(value)
    return any(_has_credential_name(m[1] or m[2], m[3]) for m in inner if not m[3].startswith("--"))


def _has_credential_name(name: str, value: str) -> bool:
    value = value.strip()
    if value.lower() in _EMPTY or _PLACEHOLDER.fullmatch(value):
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    if any(group in ("secrets", "credentials") for group in name.lower().split(".")[:-1]):
        return True
    while len(words) > 1 and words[-1] in _NEUTRAL_SUFFIXES:
        words.pop()
    before, last = ["", "", *words][-2:]
    if _SECRET_WORD.fullmatch(last):
        return True
    if last == "pass":
        return before in ("db", "smtp", "mail", "email", "user", "proxy", "admin", "auth")
    if last not in ("key", "token", "keys", "tokens", "auth", "pat"):
        return False
    if before in _ISSUERS and not value.isdigit():
        return True
    return before not in _HARMLESS and any(map(_looks_random, value.strip("[]").split(", ")))


def _looks_random(value: str) -> bool:
    """Whether it has a long stretch of mixed digits and letters, unlike `val/top5_accuracy`."""
    return any(_RANDOM.fullmatch(part) for part in re.split(r"[_/.]", value.replace("-", "")))
