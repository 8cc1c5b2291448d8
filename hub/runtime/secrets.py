"""The secrets this process holds, so that logs, records and children's environments can be kept free of them."""

from urllib.parse import quote

_SHORTEST = 8  # anything shorter would match ordinary text
_SHORTEST_KEY = 16  # a local service is given a word, such as "lm-studio", where no key is needed
_known: set[str] = set()
_protected: set[str] = set()


def protect(secret: str) -> None:
    """For what no child may inherit, such as a bot's token. It is redacted too."""
    if len(secret) >= _SHORTEST:
        _protected.update((secret, quote(secret, safe="")))
        _known.update(_protected)


def conceal(key: str) -> None:
    """For a service's key, which is redacted but which some children need."""
    if len(key) >= _SHORTEST_KEY:
        _known.update((key, quote(key, safe="")))


def is_protected(text: str) -> bool:
    return any(secret in text for secret in tuple(_protected))


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):  # one may be the start of another
        text = text.replace(secret, "[redacted]")
    return text
