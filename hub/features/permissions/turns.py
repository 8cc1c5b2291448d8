"""What holds for an agent's process: whose turn it is, and which walls it has."""

from hub.api import ActingTurn, Agent, Chat, Plan, is_sandboxed, traits_of


def acting_turn(chat: Chat, plan: Plan) -> ActingTurn | None:
    """The process's own turn. What the same agent left running in another session has none."""
    running = chat.turn and chat.turn.plan
    if not running or running.session_id != plan.session_id:
        return None
    return chat.acting(plan)


def in_hubs_sandbox(agent: Agent) -> bool:
    return is_sandboxed(agent, traits_of(agent))


def in_own_sandbox(agent: Agent) -> bool:
    """Its commands are confined by its CLI, which itself runs with the owner's rights."""
    return agent.settings.approvals == "auto" and traits_of(agent).own_sandbox and not in_hubs_sandbox(agent)
