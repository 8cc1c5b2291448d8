"""What the CLI can ask of the engine."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from hub.api.chat import Chat
from hub.api.commands import follow_up_key
from hub.api.hooks import ControlCall
from hub.api.hub import Hub
from hub.api.summary import overview
from hub.chatlog import reader
from hub.chatlog.display import passages, shown
from hub.chatlog.encoding import encode
from hub.chatlog.reader import Stored
from hub.chatlog.records import File, Message, Notice, Output, Result
from hub.drivers.stored_sessions.lookup import session_named
from hub.runtime.errors import ClawError, NotFound
from hub.workspace import chats
from hub.workspace.files import Json
from hub.workspace.settings import settings

PROGRESS_EVERY = 0.2


def table(hub: Hub) -> list[ControlCall]:
    handlers = {
        "status": _status,
        "send": _send,
        "watch": _watch,
        "follow": _follow,
        "notify": _notify,
        "chats.delete": _delete,
    }
    return [ControlCall(name, partial(handler, hub)) for name, handler in handlers.items()]


def _chat(hub: Hub, body: Json) -> Chat:
    return hub.chat(body.get("chat") or settings(hub.workspace).chats.default_id)


async def _status(hub: Hub, body: Json) -> AsyncIterator[Json]:
    yield overview(hub)


async def _notify(hub: Hub, body: Json) -> AsyncIterator[Json]:
    stored = await _chat(hub, body).notify(Notice(body["text"]))
    yield {"record": stored and encode(stored)}


async def _delete(hub: Hub, body: Json) -> AsyncIterator[Json]:
    await hub.delete_chat(body["chat"])
    yield {}


async def _follow(hub: Hub, body: Json) -> AsyncIterator[Json]:
    async for stored in _chat(hub, body).log.follow(body["offset"]):
        yield {"record": stored.raw}


async def _attach(chat: Chat, source: Path) -> File:
    target = await chat.new_file(source.name)
    try:
        await asyncio.to_thread(shutil.copyfile, source, target)
    except OSError as error:
        raise ClawError(f"Can't attach {source}: {error.strerror or error}.") from error
    return await chat.attachment(target)


async def _send(hub: Hub, body: Json) -> AsyncIterator[Json]:
    """Yields `stored`; with `wait`, each `notice` and then the `result`; with `progress`, that too.

    With `wait: "command"` it waits only for a command, which is quick. `watch` then waits for anything else.
    """
    chat = _chat(hub, body)
    agent_id = body.get("agent") or ""
    session_id = body.get("session") or ""
    if agent_id:
        await chat.switch_agent(agent_id)
    if session_id:
        session_id = await asyncio.to_thread(session_named, hub.workspace, chat.plan().agent, session_id)
        await chat.keep_addresses(session=True)
        await asyncio.to_thread(chats.choose, hub.workspace, chat.id, chat.settings.default_agent, session_id)
    files = tuple([await _attach(chat, Path(path)) for path in body.get("files", ())])
    offset = chat.log.end
    message = await chat.submit(
        Message(
            body["text"],
            typed=True,
            live=body.get("live", False),
            answerable=hub.requests.open_in(chat.id),
            files=files,
            agent=agent_id,
            session=session_id,
        )
    )
    assert message
    place = {"chat": chat.id, "id": message.id, "offset": offset}
    is_for_agent = any(each.id == message.id and not hub.commands.immediate(each.command) for each in chat.pending)
    if body.get("wait") == "command" and is_for_agent:
        yield {"stored": message.id, "watch": place}
        return
    yield {"stored": message.id}
    if body.get("wait"):
        async for update in _watch(hub, body | place):
            yield update


async def _watch(hub: Hub, body: Json) -> AsyncIterator[Json]:
    """What comes of a stored message. If a command has sent one on, `watch` in its result says where that is."""
    chat = _chat(hub, body)
    async for update in _updates(chat, body["id"], body["offset"], body.get("progress", False)):
        key = follow_up_key(body["id"])
        if "result" in update and hub.has_seen(key):
            there = hub.chat(update["view"]["opens_chat"] or chat.id)
            update["watch"] = await asyncio.to_thread(_place_of, there, key)
        yield update


def _place_of(chat: Chat, key: str) -> Json | None:
    for stored in reader.backward(chat.log.path, holding=key):
        if stored.record.key == key:
            return {"chat": chat.id, "id": stored.record.id, "offset": stored.end}
    return None


async def _updates(chat: Chat, message_id: str, offset: int, progress: bool) -> AsyncIterator[Json]:
    shown_at = 0.0
    while not chat.log.closed:
        start = offset
        offset = chat.log.end
        for stored in reader.forward(chat.log.path, start, offset):
            match record := stored.record:
                case Result() if message_id in record.message_ids:
                    yield {"result": stored.raw, "view": _view(stored)}
                    return
                # A request holds up this message too, whichever turn made it.
                case Notice() if (
                    record.request or record.message_id in ("", message_id) or message_id in record.waiting
                ):
                    yield {"notice": stored.raw, "view": _view(stored)}
        if progress and (turn := chat.turn) and turn.id == message_id and time.time() - shown_at >= PROGRESS_EVERY:
            shown_at = time.time()
            yield {"progress": {"seconds": int(shown_at - turn.began), "tool": turn.tool, "text": turn.text[-200:]}}
        if offset == chat.log.end:
            await chat.changed.wait(PROGRESS_EVERY if progress else None)
    raise NotFound("The chat was deleted.")


def _view(stored: Stored) -> Json:
    """The fields of `hub.control.terminal.View`. A command that had to load the records would start too slowly."""
    record = stored.record
    assert isinstance(record, Output)
    closing = replace(record, earlier=())
    view: Json = {"buttons": [[button.label, button.command] for button in record.buttons]}
    if isinstance(closing, Result):
        closing = replace(closing, already_sent=False, footer="")  # a script reads the last passage on stdout
        view |= {"outcome": closing.outcome, "is_answer": closing.outcome == "answered" and bool(closing.text.strip())}
    elif isinstance(closing, Notice):
        view["asks"] = bool(closing.request)
    view["opens_chat"] = record.opens_chat
    view["footer"] = record.footer if isinstance(record, Result) else ""
    return view | {"earlier": list(passages(record)), "text": shown(closing) or ""}
