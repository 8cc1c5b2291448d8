"""Sub-agents, for the agent API: `hub.get(Subagents)`."""

from hub.features.subagents.delegation import Subagents
from hub.features.subagents.reports import Outcome
from hub.features.subagents.terms import Wishes

__all__ = ["Outcome", "Subagents", "Wishes"]
