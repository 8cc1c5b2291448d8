"""Sessions that a terminal may use too. Two programs in one session would each lose what the other did."""

import asyncio
from dataclasses import replace
from pathlib import Path

from hub.api import Chat, Draft, Hub, Notice, Settled, current_session, read_session, resolve
from hub.api.projects import sessions, store_of


async def fork_if_open(hub: Hub, agent_id: str, session_id: str) -> str:
    """What to tell the owner; empty if no terminal has the session."""
    session = read_session(hub.workspace, agent_id, session_id)
    if not (session and session.shared and session.native_id and session.directory):
        return ""
    store = store_of(replace(resolve(hub.workspace, agent_id), directory=Path(session.directory)))
    if not store:
        return ""
    is_open = await asyncio.to_thread(store.is_open, session.native_id)
    if not (is_open or session.is_handed_off):
        return ""
    await hub.sessions.discard(agent_id, session_id)
    stored = await asyncio.to_thread(store.find, session.native_id)
    if not stored:
        return ""
    totals = await asyncio.to_thread(store.totals, stored)
    await asyncio.to_thread(sessions.note_totals, hub.workspace, agent_id, session_id, totals)
    if not is_open:
        return ""
    native_id = await store.fork(stored, hub.workspace, hub.launcher)
    await asyncio.to_thread(sessions.continue_in_fork, hub.workspace, agent_id, session_id, native_id)
    return (
        f"{store.name} is open in a terminal, so this chat goes on in a fork of the session. "
        "Neither sees what the other does from here on. /sessions lists both."
    )


async def before_turn(hub: Hub, chat: Chat, draft: Draft) -> Draft:
    session_id = draft.session_id or current_session(hub.workspace, chat.id, draft.agent_id)
    told = await fork_if_open(hub, draft.agent_id, session_id)
    if told:
        await chat.notify_or_wait(draft.about(Notice(told, silent=True)))
    return draft


async def after_turn(hub: Hub, chat: Chat, settled: Settled) -> None:
    plan = settled.plan
    if not plan:
        return
    session = read_session(hub.workspace, plan.agent.id, plan.session_id)
    if session and session.is_handed_off:
        await hub.sessions.discard(plan.agent.id, plan.session_id)
