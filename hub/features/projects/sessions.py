"""`/sessions`: the conversations of a chat's folder, and continuing one."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from weakref import WeakKeyDictionary

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    Hub,
    Invocation,
    Record,
    Reply,
    Result,
    Workspace,
    agent_ids,
    chats,
    counted,
    history,
    is_id,
    page_of,
    paragraphs,
    quoted,
    read_session,
    reader,
    resolve,
)
from hub.api.projects import session_named, sessions, store_of
from hub.features.projects import sharing, state

PAGE = 8
LONGEST_SHOWN = 1200  # characters of each side of the last exchange


@dataclass(frozen=True)
class Entry:
    agent_id: str
    name: str  # the hub's id for it or, if a terminal began it, the CLI's
    title: str
    updated_at: float
    terminal: str = ""  # the CLI, if a terminal began it or was handed it


# For each chat's log: how far it has been read, and the sessions up to there. The web page asks every few seconds.
_READ_SO_FAR: WeakKeyDictionary[object, tuple[int, dict[tuple[str, str], Entry]]] = WeakKeyDictionary()


async def command(hub: Hub, call: Invocation) -> Reply | str:
    """Its buttons send `AGENT SESSION` or `page NUMBER`."""
    match call.args.split():
        case []:
            return await _offer(hub, call.chat, 1)
        case ["page", page] if page.isdecimal():
            return await _offer(hub, call.chat, int(page[:6]))
        case [name]:
            return await _continue(hub, call, call.chat.settings.default_agent, name)
        case [agent_id, name]:
            return await _continue(hub, call, agent_id, name)
    raise ClawError("Send /sessions for the list, or `/sessions ID` to continue one.")


async def _offer(hub: Hub, chat: Chat, page: int) -> Reply | str:
    plan = chat.plan()
    entries = await asyncio.to_thread(entries_of, chat, plan.agent)
    if not entries:
        return f"There is no session in {state.shown(plan.agent.directory)} yet."
    number, pages, part = page_of(len(entries), PAGE, page)
    lines: list[str] = []
    buttons = []
    for entry in entries[part]:
        facts = [age(entry.updated_at)]
        if entry.terminal:
            facts.append(f"{entry.terminal} in a terminal")
        elif entry.agent_id != plan.agent.id:
            facts.append(f"`{entry.agent_id}`")
        if (entry.agent_id, entry.name) == (plan.agent.id, plan.session_id):
            facts.append("this one")
        else:
            label = f"{len(lines) + 1}. {' '.join(entry.title[:200].split())}"[:40]
            buttons.append(Button(label, f"/sessions {entry.agent_id} {entry.name}"))
        lines.append(f"{len(lines) + 1}. {quoted(entry.title, 60)} {', '.join(facts)}")
    if number < pages:
        buttons.append(Button("Older…", f"/sessions page {number + 1}"))
    return Reply(paragraphs(f"Sessions in {state.shown(plan.agent.directory)}:", "\n".join(lines)), buttons)


def entries_of(chat: Chat, agent: Agent) -> list[Entry]:
    """Newest first."""
    workspace = chat.workspace
    found = {(entry.agent_id, entry.name): entry for entry in _of_chat(chat, agent.directory)}
    held = {
        session.native_id: (agent_id, session_id, session.shared)
        for agent_id in agent_ids(workspace)
        for session_id, session in sessions.of_agent(workspace, agent_id).items()
    }
    for each in _one_agent_for_each_cli(workspace, agent):
        store = store_of(each)
        if not store:
            continue
        for stored in store.sessions(agent.directory.resolve()):
            agent_id, name, shared = held.get(stored.id, (each.id, stored.id, True))
            if shared and is_id(name):  # any other is listed already, or is another chat's or a job's
                found[agent_id, name] = Entry(agent_id, name, stored.title, stored.updated_at, store.name)
    return sorted(found.values(), key=lambda entry: entry.updated_at, reverse=True)


def _of_chat(chat: Chat, directory: Path) -> list[Entry]:
    """The sessions in which the owner has talked, each under its first message. No turn is read twice."""
    end = chat.log.end
    start, known = _READ_SO_FAR.get(chat.log, (0, {}))
    if end < start:  # someone has shortened the log
        start = 0
        known = {}
    found = dict(known)
    for turn in reversed(_turns_since(chat.log.path, start)):
        key = (turn.result.agent_id, turn.result.session_id)
        if any(message.from_owner for message in turn.messages):
            title = found[key].title if key in found else ""
            title = title or turn.asked.removeprefix("/new").strip()[:LONGEST_SHOWN]
            found[key] = Entry(*key, title, turn.result.stored_at)
    _READ_SO_FAR[chat.log] = (end, found)
    here = (entry for entry in found.values() if _works_in(chat.workspace, entry, directory))
    return [replace(entry, title=entry.title or "A file") for entry in here]


def _turns_since(log: Path, start: int) -> list[history.PastTurn]:
    """Newest first."""

    def has_session(record: Record) -> bool:
        return isinstance(record, Result) and bool(record.agent_id and record.session_id)

    if start and not any(has_session(stored.record) for stored in reader.forward(log, start)):
        return []  # a search for the latest turn could go far back
    return list(takewhile(lambda turn: turn.end > start, history.turns(log, has_session)))


def _works_in(workspace: Workspace, entry: Entry, directory: Path) -> bool:
    session = read_session(workspace, entry.agent_id, entry.name)
    return session is not None and session.directory in (None, str(directory))


def _one_agent_for_each_cli(workspace: Workspace, own: Agent) -> list[Agent]:
    """The chat's own agent comes first."""
    found = {own.cli: own}
    for agent_id in agent_ids(workspace):
        with contextlib.suppress(ClawError):  # a broken agent can continue nothing
            agent = resolve(workspace, agent_id)
            found.setdefault(agent.cli, replace(agent, directory=own.directory))
    return list(found.values())


async def _continue(hub: Hub, call: Invocation, agent_id: str, name: str) -> str:
    chat = call.chat
    workspace = hub.workspace
    before = chat.plan().agent
    agent = replace(resolve(workspace, agent_id), directory=before.directory)
    session_id = await asyncio.to_thread(session_named, workspace, agent, name)
    session = read_session(workspace, agent_id, session_id)
    if not session:
        raise ClawError(f"There is no session {quoted(name)} here. /sessions lists them.")
    asked, said = await asyncio.to_thread(_last_exchange, chat, agent, session_id)
    await chat.keep_addresses(call.message, session=True)
    await chat.switch_agent(agent_id, call.message)
    await asyncio.to_thread(chats.choose, workspace, chat.id, agent_id, session_id)
    if session.directory and not chat.settings.directory and chat.plan().agent.directory != Path(session.directory):
        joined = {"session": session_id, "directory": workspace.portable(Path(session.directory))}
        await asyncio.to_thread(chats.update, workspace, chat.id, {"joined": {agent_id: joined}})
    call.step_aside()
    # A running turn holds its session, and the next one looks for a terminal anyway.
    forked = "" if chat.turn else await sharing.fork_if_open(hub, agent_id, session_id)
    opening = "Continuing that session." if agent_id == before.id else f"Continuing that session, with `{agent_id}`."
    question = "\n".join(f"> {line}" for line in _clipped(asked).splitlines())
    return paragraphs(opening, forked, question, _clipped(said))


def _last_exchange(chat: Chat, agent: Agent, session_id: str) -> tuple[str, str]:
    session = read_session(chat.workspace, agent.id, session_id)
    store = store_of(agent)
    if store and session and session.shared and session.native_id:
        stored = store.find(session.native_id)
        if stored:
            return store.last_exchange(stored)
    turn = next(history.of_sessions(chat.log.path, agent.id, [session_id]), None)
    return (turn.asked, turn.said) if turn else ("", "")


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"


def age(instant: float) -> str:
    seconds = time.time() - instant
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
