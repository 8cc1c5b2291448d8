"""What a router reads, and what it may change."""

from dataclasses import dataclass

from hub.api import Env, Id, Model


@dataclass(frozen=True)
class Routed:
    message: str
    chat_id: str
    agent_id: str
    session_id: str
    env: dict[str, str]
    message_id: str  # for the built-in routers only


class Change(Model):
    message: str | None = None
    agent: Id | None = None
    session: Id | None = None
    env: Env = {}
    reply: str = ""
