"""A request's body as text, whether it is JSON, a form or anything else."""

import contextlib
import json
from typing import Any
from urllib.parse import parse_qsl

# Where GitHub and most monitors put what happened, the most telling first.
_HEADLINES = ("title", "text", "message", "msg", "content")
_SUBJECTS = ("workflow_run", "check_run", "pull_request", "issue", "release", "head_commit", "deployment_status")


def parsed(body: bytes, content_type: str) -> Any:
    """JSON if it is that, whatever it is called: `curl -d` calls everything a form."""
    text = body.decode("utf-8-sig", "replace")
    if text.lstrip().startswith(("{", "[", '"')):  # a bare 1.10 is more likely a version than the number 1.1
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    if content_type != "application/x-www-form-urlencoded" or "=" not in text or " " in text.strip():
        return text
    fields = dict(parse_qsl(text.strip(), keep_blank_values=True))
    if fields.keys() == {"payload"}:  # GitHub's and Slack's way to put JSON in a form
        return parsed(fields["payload"].encode(), "")
    return fields


def as_text(payload: Any) -> str:
    return payload if isinstance(payload, str) else json.dumps(payload, indent=1, ensure_ascii=False)


def summary(payload: Any, event: str) -> str:
    """The little that a notification needs. `event` is GitHub's name for what happened, if it is from there."""
    if not isinstance(payload, dict):
        return as_text(payload)
    if not event:
        headlines = [as_text(payload[key]) for key in _HEADLINES if payload.get(key) not in (None, "")]
        rest = {key: value for key, value in payload.items() if key not in _HEADLINES}
        return "\n".join([*headlines, as_text(rest)] if rest else headlines)
    subject: dict[str, Any] = next((payload[key] for key in _SUBJECTS if isinstance(payload.get(key), dict)), {})
    repository = payload["repository"] if isinstance(payload.get("repository"), dict) else {}
    what = (event, payload.get("action"), subject.get("conclusion") or subject.get("state"))
    lines = (
        " ".join(map(str, filter(None, what))),
        repository.get("full_name"),
        subject.get("title") or subject.get("name") or subject.get("message"),
        subject.get("html_url") or subject.get("url"),
    )
    return "\n".join(map(str, filter(None, lines)))
