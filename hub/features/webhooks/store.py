"""`.clawmini/webhooks.json`, which git ignores. It holds only a hash of each address's secret."""

import hashlib
import secrets
from pathlib import Path

from pydantic import Field

from hub.api import Conflict, Id, Model, NotFound, OverLimit, Workspace, check_id, editing, load

MOST_HOOKS = 100


class Webhook(Model):
    chat: Id
    digest: str
    instruction: str = ""  # with one, the agent is woken
    signing_secret: str = Field("", repr=False)


class _File(Model):
    hooks: dict[Id, Webhook] = {}


def _path(workspace: Workspace) -> Path:
    return workspace.home / "webhooks.json"


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def all_hooks(workspace: Workspace) -> dict[str, Webhook]:
    return load(_File, _path(workspace)).hooks


def add(workspace: Workspace, name: str, chat_id: str, instruction: str, signing_secret: str) -> str:
    """Returns the secret for its address."""
    check_id("webhook", name)
    token = secrets.token_urlsafe(24)
    all_hooks(workspace)  # a broken file is reported, and left as it is
    with editing(_path(workspace)) as file:
        hooks = file.setdefault("hooks", {})
        if name in hooks:
            raise Conflict(f'There is already a webhook "{name}". Delete it first, which ends its address.')
        if len(hooks) >= MOST_HOOKS:
            raise OverLimit(f"There can be {MOST_HOOKS} webhooks at most. Delete one first.")
        given = {"instruction": instruction, "signingSecret": signing_secret}
        hooks[name] = {"chat": chat_id, "digest": digest(token)} | {key: text for key, text in given.items() if text}
    return token


def delete(workspace: Workspace, name: str) -> None:
    if name not in all_hooks(workspace):
        raise NotFound(f'There is no webhook "{name[:140]}".')
    with editing(_path(workspace)) as file:
        file["hooks"].pop(name, None)
