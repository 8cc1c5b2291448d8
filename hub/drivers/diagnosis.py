"""Types a failure from its text, for the CLIs that pass on whatever any provider said."""

import re
from datetime import UTC, datetime, timedelta

from hub.drivers.contract import Failure, Next

_SIGNS = {
    Next.WAIT_FOR_QUOTA: r"\b429\b|rate.?limit|too many requests|quota|usage.?limit|resource.?exhausted",
    Next.LOG_IN: r"\b401\b|unauthori[sz]ed|authenticat|api.?key|not logged in",
    Next.GIVE_UP: r"model[^.]*not (found|exist|supported)|(unknown|invalid) model",
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|[smhd])[a-z]*,? ?"


def diagnose(program: str, text: str, login: str, known: Next | None = None) -> Failure:
    found = known or next((kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.I)), Next.RETRY)
    quoted = re.search(r'"message": ?"((?:[^"\\]|\\.)+)"', text)  # a provider's JSON is no reading for a phone
    said = " ".join((quoted[1] if quoted else text).split())[:500]
    if found is Next.WAIT_FOR_QUOTA:
        return Failure(found, f"`{program}` is rate-limited or out of quota: {said}", _resets_at(text))
    if found is Next.LOG_IN:
        return Failure(found, f"`{program}` is not logged in ({said}). {login}")
    return Failure(found, f"`{program}` failed: {said}")


def _resets_at(text: str) -> datetime | None:
    if not (stated := re.search(rf"(?:again|retry|resets?) (?:in|after) ~?((?:{_DURATION})+)", text, re.I)):
        return None
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION, stated[1].lower()))
    return datetime.now(UTC) + timedelta(seconds=min(seconds, 31 * _SECONDS["d"]))
