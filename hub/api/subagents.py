"""Sub-agents, for the agent API: `hub.get(Subagents)`."""

from hub.subagents.delegation import Subagents
from hub.subagents.reports import Outcome
from hub.subagents.terms import Wishes

__all__ = ["Outcome", "Subagents", "Wishes"]
