"""The page of a chat, and the pieces that it loads later. None reads more of the log than it shows."""

import asyncio
from collections.abc import Iterable

from aiohttp import web

from adapters.web import entries
from adapters.web.files import FILE_LIMIT, MOST_FILES
from adapters.web.incoming import HUB, existing_chat, number
from adapters.web.pages import page
from adapters.web.rendering import off_loop
from hub.api import Chat, NotFound, Stored, paged, reader, settings

PAGE_RECORDS = 40
PAGE_BYTES = 200_000
routes = web.RouteTableDef()


def _pageful(records: Iterable[Stored]) -> list[Stored]:
    return list(paged(records, PAGE_RECORDS, PAGE_BYTES))


def _before(
    chat: Chat, end: int, open_requests: list[str], then: Iterable[Stored] = (), found: int | None = None
) -> str:
    records = _pageful(reader.backward(chat.log.path, end))[::-1]
    return entries.html(chat, [*records, *then], open_requests, older=records[0].start if records else 0, found=found)


def _around(chat: Chat, found: int, end: int, open_requests: list[str]) -> tuple[str, int | None]:
    """A record among its neighbours, and where the rest begins if they stop short of the end."""
    later = _pageful(reader.forward(chat.log.path, found, end))
    rest = later[-1].end if later and later[-1].end < end else None
    return _before(chat, min(found, end), open_requests, later, found), rest


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    raise web.HTTPFound(f"/chats/{settings(request.app[HUB].workspace).chats.default_id}")


@routes.get("/chats/{chat}")
async def conversation(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    chat = existing_chat(request)
    end = chat.log.end
    open_requests = list(hub.requests.open)
    if "at" in request.query:
        records, newer = await off_loop(_around, chat, number(request, "at", 0), end, open_requests)
    else:
        records = await off_loop(_before, chat, end, open_requests)
        newer = None
    return await page(
        request,
        "chat.html",
        chat_id=chat.id,
        agent_id=chat.settings.default_agent,
        records=records,
        newer=newer,
        cursor=end,
        commands=hub.commands.menu(chat.id),
        stop=hub.commands.spelled("/stop"),
        most_files=MOST_FILES,
        file_limit=FILE_LIMIT,
    )


@routes.get("/chats/{chat}/records")
async def earlier(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    open_requests = list(request.app[HUB].requests.open)
    html = await off_loop(_before, chat, number(request, "before", chat.log.end), open_requests)
    return web.Response(text=str(html), content_type="text/html")


@routes.get("/chats/{chat}/records/{offset}")
async def whole(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    offset = number(request, "offset", 0)
    open_requests = list(request.app[HUB].requests.open)

    def render() -> str:
        stored = next(reader.forward(chat.log.path, offset), None)
        if not stored:
            raise NotFound("There is no such record.")
        return entries.html(chat, [stored], open_requests, whole=True, unfolded="unfolded" in request.query)

    # A long answer takes too long to make every other page wait for it.
    return web.Response(text=str(await asyncio.to_thread(render)), content_type="text/html")
