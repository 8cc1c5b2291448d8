"""The one place that works out who runs a turn: the agent, its folder, its session, its limits and its model."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from hub.api.chat import Chat
from hub.api.hooks import Hooks
from hub.api.values import Draft, Pending, Plan
from hub.chatlog.records import Address, Message
from hub.engine.journal import Journal
from hub.runtime.errors import NotFound
from hub.workspace.agents import resolve
from hub.workspace.limits import Limits
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse
from hub.workspace.sessions import current_session, stand_in_id


def draft_of(chat: Chat, messages: Sequence[Message] = (), address: Address | None = None) -> Draft:
    """A message's own choice comes first, then where it was addressed, then what the chat has chosen."""
    last = messages[-1] if messages else Message()
    chosen = chat.settings
    address = address or Address(chosen.default_agent, chosen.agent_models.get(chosen.default_agent, ""))
    return Draft(
        chat.id,
        tuple(messages),
        agent_id=last.agent or address.agent,
        session_id=last.session or address.session,
        models=chosen.agent_models | {address.agent: address.model},
        limits=parse(Limits, last.limits) if last.limits else None,
    )


async def prepared(chat: Chat, journal: Journal, batch: Sequence[Pending], hooks: Hooks) -> Draft:
    """The draft of these messages, once every `prepare` hook has had it."""
    messages = await journal.read(batch)
    draft = draft_of(chat, messages, journal.queue.pending[batch[-1].id].address)
    for prepare in hooks.prepare:
        draft = await prepare(chat, draft)
        if draft.skipped:
            break
    return draft


def plan_of(chat: Chat, draft: Draft, hooks: Hooks) -> Plan:
    for adjust in hooks.adjust:
        draft = adjust(chat, draft)
    try:
        agent = resolve(chat.workspace, draft.agent_id)
    except NotFound as error:
        raise NotFound(f"{error} `/agent NAME` switches to one.") from None
    chosen = chat.settings
    changes = {
        "model": draft.models.get(agent.id),
        "env": dict(draft.env),
        "approvals": chosen.approvals,
        "hosts": chosen.hosts and [*agent.settings.hosts, *chosen.hosts],
    }
    changes = {key: value for key, value in changes.items() if value} | draft.overrides
    if directory := draft.overrides.get("directory") or chosen.directory:
        agent = replace(agent, directory=chat.workspace.path(directory))
    if changes:
        agent = agent.overlaid(changes)
    if draft.command:
        agent = agent.running(f"exec 2>&1; eval {shlex.quote(draft.command)}")
    agent = agent.within(draft.limits)
    session_id = draft.session_id or current_session(chat.workspace, chat.id, agent.id)
    return Plan(chat.id, agent, session_id, agent.id, session_id, draft.instructions, command=draft.command)


def fallback_plan(workspace: Workspace, first: Plan, draft: Draft, number: int) -> Plan:
    """The plan for one of the first agent's fallbacks, counting from 1. With 0, that agent's own."""
    if not number:
        return first
    base = first.agent
    fallback = base.settings.fallbacks[number - 1]
    agent = base
    if fallback.agent and fallback.agent != base.id:
        other = resolve(workspace, fallback.agent)
        steps = min(filter(None, (base.settings.max_turns, other.settings.max_turns)), default=None)
        # It carries on the same work, so in the same folder.
        hosts = [*other.settings.hosts, *base.settings.hosts]
        agent = other.overlaid({"env": dict(draft.env), "maxTurns": steps, "hosts": hosts})
        agent = replace(agent, directory=base.directory)
    changes = {key: value for key, value in fallback.to_json().items() if key in ("commands", "env", "model")}
    if fallback.model:  # which may lack the effort that was chosen for the other
        changes["effort"] = None
    agent = agent.overlaid(changes).within(Limits.of(base.settings)).within(draft.limits)
    is_stand_in = (agent.id, agent.cli) != (base.id, base.cli)
    session_id = stand_in_id(base.id, first.session_id) if is_stand_in else first.session_id
    return replace(first, agent=agent, session_id=session_id, fallback=number)
