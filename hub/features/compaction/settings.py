"""An agent's `compaction` settings."""

from pydantic import Field

from hub.api import Agent, Id, Model, parse

DEFAULT_TOKENS = 200_000
WINDOW_SHARE = 0.6


class Compaction(Model):
    enabled: bool = True
    max_bytes: int = Field(2_000_000, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    keep_turns: int = Field(20, ge=0)
    min_entries: int = Field(30, ge=0)
    timeout_ms: float = Field(120_000, gt=0)
    agent: Id | None = None

    def token_limit(self, window: int | None) -> int:
        return self.max_tokens or (int(window * WINDOW_SHARE) if window else DEFAULT_TOKENS)


class _OfAgent(Model):
    compaction: Compaction = Field(default_factory=Compaction)


def compaction_of(agent: Agent) -> Compaction:
    return parse(_OfAgent, agent.settings.model_extra or {}, f'The settings of agent "{agent.id}"').compaction
