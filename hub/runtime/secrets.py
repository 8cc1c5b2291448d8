"""The secrets this process holds, so that logs, records and children's environments can be kept free of them."""

from urllib.parse import quote

_SHORTEST = 8  # anything shorter would match ordinary text
_known: set[str] = set()


def protect(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.update((secret, quote(secret, safe="")))


def redact(text: str) -> str:
    for secret in tuple(_known):
        text = text.replace(secret, "[redacted]")
    return text
