"""Takes the tokens and passwords out of a settings file's text."""

import re

_SECRET_LINE = re.compile(
    r"(?im)^[^=\n\[]*(_auth|token|password|secret|extraheader|proxy)\w*[ \t]*=.*\n?|^[ \t]*key[ \t]*=.*\n?"
)
_LOGIN_IN_URL = re.compile(r"(?i)(https?://)[^/\s]*@")


def without_logins(text: str) -> str:
    return _LOGIN_IN_URL.sub(r"\1", text)


def without_secrets(text: str) -> str:
    return without_logins(_SECRET_LINE.sub("", text))
