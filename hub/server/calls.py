"""What the CLI can ask of the engine."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import is_result, settled_ids
from hub.engine.chat import Chat
from hub.engine.hooks import Call
from hub.engine.hub import Hub
from hub.engine.messages import File, Incoming
from hub.features.commands.reports import overview
from hub.runtime.errors import ClawError, NotFound
from hub.workspace import chats
from hub.workspace.files import Json
from hub.workspace.settings import settings

PROGRESS_EVERY = 0.2


def table(hub: Hub) -> list[Call]:
    handlers = {"status": _status, "send": _send, "follow": _follow, "notify": _notify, "chats.delete": _delete}
    return [Call(name, partial(handler, hub)) for name, handler in handlers.items()]


def _chat(hub: Hub, body: Json) -> Chat:
    return hub.chat(body.get("chat") or settings(hub.workspace).chats.default_id)


async def _status(hub: Hub, body: Json) -> AsyncIterator[Json]:
    yield overview(hub)


async def _notify(hub: Hub, body: Json) -> AsyncIterator[Json]:
    yield {"record": await _chat(hub, body).notify(body["text"])}


async def _delete(hub: Hub, body: Json) -> AsyncIterator[Json]:
    await hub.delete_chat(body["chat"])
    yield {}


async def _follow(hub: Hub, body: Json) -> AsyncIterator[Json]:
    async for stored in _chat(hub, body).log.follow(body["offset"]):
        yield {"record": stored.record}


async def _attach(chat: Chat, source: Path) -> File:
    target = await chat.new_file(source.name)
    try:
        await asyncio.to_thread(shutil.copyfile, source, target)
    except OSError as error:
        raise ClawError(f"Can't attach {source}: {error.strerror or error}.") from error
    return await chat.attachment(target)


async def _send(hub: Hub, body: Json) -> AsyncIterator[Json]:
    """Yields `stored`; with `wait`, each `notice` and then the `result`; with `progress`, that too."""
    chat, agent_id, session_id = _chat(hub, body), body.get("agent") or "", body.get("session") or ""
    if agent_id:
        await chat.switch_agent(agent_id)
    if session_id:
        await asyncio.to_thread(chats.choose, hub.workspace, chat.id, chat.settings.default_agent, session_id)
    files = [await _attach(chat, Path(path)) for path in body.get("files", ())]
    incoming, offset = Incoming(body["text"], typed=True, files=files, agent=agent_id, session=session_id), chat.log.end
    message = await hub.submit(chat.id, incoming)
    assert message
    yield {"stored": message["id"]}
    if body.get("wait"):
        async for update in _updates(chat, message["id"], offset, body.get("progress", False)):
            yield update


async def _updates(chat: Chat, message_id: str, offset: int, progress: bool) -> AsyncIterator[Json]:
    shown_at = 0.0
    while not chat.log.closed:
        start, offset = offset, chat.log.end
        for record, _, _ in reader.forward(chat.log.path, start, offset):
            if message_id in settled_ids(record):
                yield {"result": record}
                return
            # A request holds up this message too, whichever turn made it.
            ours = "request" in record or record.get("messageId", message_id) == message_id
            if ours and record["role"] != "user" and not is_result(record):
                yield {"notice": record}
        if progress and (turn := chat.turn) and turn.id == message_id and time.time() - shown_at >= PROGRESS_EVERY:
            shown_at = time.time()
            yield {"progress": {"seconds": int(shown_at - turn.began), "tool": turn.tool, "text": turn.text[-200:]}}
        if offset == chat.log.end:
            await chat.changed.wait(PROGRESS_EVERY if progress else None)
    raise NotFound("The chat was deleted.")
