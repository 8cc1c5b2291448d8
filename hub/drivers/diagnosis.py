"""Types a failure from its text, for the CLIs that pass on whatever any provider said."""

import re
from datetime import UTC, datetime, timedelta

from hub.drivers.contract import Failure, Next

_SIGNS = {
    Next.WAIT_FOR_QUOTA: r"\b429\b|rate.?limit|too many requests|quota|usage.?limit|resource.?exhausted",
    Next.LOG_IN: r"\b401\b|unauthori[sz]ed|authenticat|api.?key|not logged in",
    Next.GIVE_UP: r"model[^.]*not (found|exist|supported)|(unknown|invalid) model",
}
# What providers say of a history that they will refuse again with every later message, and what the owner is told.
_BAD_HISTORY = {
    "The model's provider refuses a picture or a document in this session.": (
        r"\b(invalid|unsupported|process|valid|download(ing)?) (input |base64 )?(image|pdf)\b"
        r"|\b(image|pdf)(?!\w)[^.]{0,60}(exceed|too large|not valid|not supported|does not match|password.protected)"
        r"|image_parse_error|invalid_image|too many images|not support image|document has no pages"
    ),
    "This session has grown too long for the model.": (
        r"(prompt|input) is too long|request.too.large|context.?(length|window).?exceeded|maximum context length"
        r"|exceeds the (available )?context|input token count.*exceeds|too large to compact"
    ),
    "The model's provider no longer accepts this session's history.": (
        r"tool_use.{0,40}without.{0,5}tool_result|unexpected .?tool_use_id|tool use concurrency"
        r"|no tool (output|call) found for|must be followed by tool messages|number of function response parts"
        r"|invalid .?signature.? in .?thinking|thinking.{0,40}cannot be modified|thought.?signature"
        r"|encrypted.content|without its required .{0,12} item|content blocks must be non-empty|no low surrogate"
    ),
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|[smhd])[a-z]*,? ?"


def bad_history(text: str) -> Failure | None:
    for reason, sign in _BAD_HISTORY.items():
        if re.search(sign, text, re.I):
            return Failure(Next.NEW_SESSION, reason)
    return None


def readable(text: str) -> str:
    """A provider's JSON is no reading for a phone."""
    quoted = re.search(r'"message": ?"((?:[^"\\]|\\.)+)"', text)
    return " ".join((quoted[1] if quoted else text).split())[:500]


def diagnose(program: str, text: str, login: str, known: Next | None = None) -> Failure:
    found = known or next((kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.I)), Next.RETRY)
    said = readable(text)
    if found is Next.WAIT_FOR_QUOTA:
        return Failure(found, f"`{program}` is rate-limited or out of quota: {said}", _resets_at(text))
    if found is Next.LOG_IN:
        return Failure(found, f"`{program}` is not logged in ({said}). {login}")
    return bad_history(text) or Failure(found, f"`{program}` failed: {said}")


def _resets_at(text: str) -> datetime | None:
    stated = re.search(rf"(?:again|retry|resets?) (?:in|after) ~?((?:{_DURATION})+)", text, re.I)
    if not stated:
        return None
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION, stated[1].lower()))
    return datetime.now(UTC) + timedelta(seconds=min(seconds, 31 * _SECONDS["d"]))
