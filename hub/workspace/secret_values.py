"""Says which values in a settings file are secrets. One that is not plainly ordinary counts as a secret."""

import os
import re
from collections.abc import Iterator
from typing import Any

from hub.runtime.secrets import conceal
from hub.workspace.files import Json
from hub.workspace.paths import Workspace
from hub.workspace.references import REFERENCE, filled
from hub.workspace.settings import last_good_settings

_SERVICES = ("voice", "models", "embeddings")
_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASS|PWD|AUTH(?!OR_)|CRED|COOKIE|HOOK|(^|_)(PIN|PW|OTP)(_|$)", re.I)
_SWITCH_OR_COUNT = re.compile(r"\d{1,7}|true|false|yes|no|on|off", re.I)
_ORDINARY_NAME = re.compile(
    r"\w*PATH|LANG|LC_\w+|TZ|TERM|EDITOR|PAGER|SHELL|TMPDIR|NO_PROXY|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|(\w+_)?(HOME|DIR|MODEL|REGION|PROFILE|LEVEL)|(NODE|RAILS|APP)_ENV",
    re.I,
)
_ADDRESS_NAME = re.compile(r"\w*(BASE_URL|API_BASE|_PROXY)", re.I)
_BARE_ADDRESS = re.compile(r"\w+://(localhost|127\.0\.0\.1|api\.[a-z.]+|openrouter\.ai)(:\d+)?(/api)?(/v\d)?/?")


def is_secret(name: str, value: object) -> bool:
    """A value that is no valid setting is left for the check of the settings to report."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text = str(value)
    if not text or "\0" in text or REFERENCE.fullmatch(text):
        return False
    if _SECRET_NAME.search(name):
        return True
    if _ADDRESS_NAME.fullmatch(name):
        return not _BARE_ADDRESS.fullmatch(text)
    if _ORDINARY_NAME.fullmatch(name):
        return "://" in text
    return not _SWITCH_OR_COUNT.fullmatch(text)


def secret_places(settings: Json) -> Iterator[tuple[Json, str]]:
    """Each secret in an agent's, a template's or the workspace's settings, as the object that has it and its key."""
    for agent in _objects(settings, settings.get("defaultAgent")):
        fallbacks = agent.get("fallbacks")
        holders = _objects(agent, *fallbacks) if isinstance(fallbacks, list) else [agent]
        for env in _objects(*(holder.get("env") for holder in holders)):
            yield from ((env, name) for name in list(env) if is_secret(str(name), env[name]))
    for service in _services(settings):
        if is_secret("apiKey", service.get("apiKey")):
            yield service, "apiKey"


def own_key_names(workspace: Workspace) -> frozenset[str]:
    """The variables that hold the hub's keys for voice, models and embeddings. An agent gets one only if it asks."""
    names = set()
    for service in _services(last_good_settings(workspace).model_extra or {}):
        names.add(str(service.get("apiKeyEnv") or ""))
        reference = REFERENCE.fullmatch(str(service.get("apiKey")))
        if reference and reference["kind"] == "env":
            names.add(reference["name"])
    return frozenset(names - {""})


def conceal_own_keys(workspace: Workspace) -> None:
    """From now on those keys are redacted in logs and records."""
    for name in own_key_names(workspace):
        conceal(os.environ.get(name, "").strip())
    for service in _services(last_good_settings(workspace).model_extra or {}):
        key = filled(str(service.get("apiKey") or ""), workspace.secrets)
        if not REFERENCE.fullmatch(key):
            conceal(key.strip())


def _services(settings: Json) -> Iterator[Json]:
    pending = _objects(*(settings.get(key) for key in _SERVICES))
    while pending:
        found = pending.pop()
        yield found
        pending += _objects(*found.values())


def _objects(*values: Any) -> list[Json]:
    return [value for value in values if isinstance(value, dict)]
