"""Speaking to the owner during a turn, and reading the chat."""

import asyncio
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aiohttp import BodyPartReader
from aiohttp.http import HttpProcessingError

from agent_api.calls import DONE, Body, Call, Count, Text
from hub.api import (
    TEXT_LIMIT,
    File,
    Invalid,
    Json,
    Message,
    NotFound,
    Notice,
    Output,
    OverLimit,
    Record,
    Result,
    paged,
    reader,
    storing,
    unfolded,
)

FILE_LIMIT = 50_000_000  # the most that Telegram takes from a bot
MOST_FILES = 10
PAGE_LIMIT = 4 * TEXT_LIMIT


class Log(Body):
    text: Text


class Page(Body):
    limit: Count = 20
    before: str = ""


async def log(call: Call) -> Json:
    text = (await call.body(Log)).text
    call.rates.notices.take(call.root)
    await _tell(call, "log", text)
    return DONE


async def reply(call: Call) -> Json:
    """The files come as bytes: the hub opens no path that an agent names."""
    call.rates.notices.take(call.root)
    paths: list[Path] = []
    try:
        text = await _receive(call, paths)
        if not (text.strip() or paths):
            raise Invalid("There is nothing to send. Give a text or a file.")
        files = [await call.root.attachment(path) for path in paths]
    except BaseException:
        for path in paths:
            shutil.rmtree(path.parent, ignore_errors=True)
        raise
    await _tell(call, "reply", text, files)
    return DONE


async def _receive(call: Call, paths: list[Path]) -> str:
    text = b""
    malformed = Invalid('Send multipart/form-data, with a part "text" and parts "file".')
    if call.request.content_type != "multipart/form-data":
        raise malformed
    try:
        async for part in await call.request.multipart():
            call.rates.requests.take(call.root)
            if not isinstance(part, BodyPartReader) or part.name not in ("text", "file"):
                raise malformed
            if part.name == "file":
                if len(paths) == MOST_FILES:
                    raise OverLimit(f"One reply may have {MOST_FILES} files at most.")
                paths.append(await call.root.new_file(part.filename or ""))
                await _store(call, part, paths[-1])
            while not part.at_eof():
                text += await _chunk(call, part)
                if len(text) > TEXT_LIMIT:
                    raise OverLimit("A reply's text may be 1 MiB at most. Send it as a file.")
    except (ValueError, AssertionError, HttpProcessingError):  # aiohttp's ways to say that the body is broken
        raise malformed from None
    return text.decode(errors="replace")


async def _chunk(call: Call, part: BodyPartReader) -> bytes:
    chunk = await part.read_chunk(1 << 18)
    call.rates.bytes.take(call.root, len(chunk))
    return chunk


async def _store(call: Call, part: BodyPartReader, path: Path) -> None:
    with storing(path), path.open("wb") as file:
        while not part.at_eof():
            await asyncio.to_thread(file.write, await _chunk(call, part))
            if file.tell() > FILE_LIMIT:
                raise OverLimit(f"{path.name} is larger than 50 MB, so nothing was sent.")


async def _tell(call: Call, source: str, text: str, files: Sequence[File] = ()) -> None:
    if call.chat is not call.root:
        await call.chat.notify(Notice(text, source=source))
        text = f"Sub-agent `{call.chat.id}`:\n\n{text}"
    notice = Notice(text, source=source, files=tuple(files), agent_id=call.plan.agent.id)
    if turn := call.root.turn:
        notice = replace(notice, message_id=turn.id, reply_to=turn.reply_to)
    await call.root.notify(notice)


async def history(call: Call) -> list[Json]:
    wanted = await call.body(Page)
    return await asyncio.to_thread(read_page, call.chat.log.path, wanted.limit, wanted.before)


def read_page(path: Path, limit: int, before: str = "") -> list[Json]:
    """What was said, without the raw output, commands and paths that the log also holds."""
    mark = reader.find(path, before) if before else None
    if before and not mark:
        raise NotFound(f'There is no message "{before[:100]}" in this chat.')
    records = reader.backward(path, mark.start if mark else None)
    said = (stored for stored in records if _is_for_agents(stored.record))
    return [_entry(stored.record) for stored in paged(said, limit, PAGE_LIMIT)][::-1]


def _is_for_agents(record: Record) -> bool:
    """The answer to a command is for the owner: it may hold a webhook's address, or what /search found elsewhere."""
    if isinstance(record, Output) and record.source == "command":
        return False
    return bool(_text(record) or record.files)


def _text(record: Record) -> str:
    return record.text if isinstance(record, Message) else unfolded(record) or ""


def _entry(record: Record) -> Json:
    entry: Json = {"id": record.id, "timestamp": record.timestamp, "role": "log", "content": _text(record)}
    optional: Json = {"files": [file.name for file in record.files]}
    if isinstance(record, Message):
        optional |= {"role": "user", "forwardedFrom": record.forwarded_from}
    elif isinstance(record, Output):
        optional["source"] = record.source
    if isinstance(record, Result) and not record.source:
        entry["role"] = "agent"
    return entry | {name: value for name, value in optional.items() if value}
