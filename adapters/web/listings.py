"""The screen that manages a chat, and its REST routes. It shows whatever the features list, and knows none of them."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from aiohttp import web
from pydantic import StrictStr
from pydantic.alias_generators import to_camel

from adapters.web import entries, in_place
from adapters.web.incoming import HUB, existing_chat, json_body, number
from adapters.web.pages import page
from adapters.web.rendering import off_loop, render
from hub.api import ClawError, Hub, Json, Model, NotFound, Result, page_of, parse, reader, redact, shown, split_command
from hub.api.listings import Action, Contents, Listing

ROWS_AT_A_GLANCE = 5
ROWS_A_PAGE = 50
LONGEST_AT_A_GLANCE = 300  # characters of a row's text
routes = web.RouteTableDef()


class NewCommand(Model):
    command: StrictStr


def _named(request: web.Request) -> Listing:
    for listing in request.app[HUB].hooks.listings:
        if listing.name == request.match_info["name"]:
            return listing
    raise NotFound("There is no such listing.")


async def _read(request: web.Request) -> Contents:
    """Without the actions of a feature that is not there."""
    hub = request.app[HUB]
    contents = await _named(request).read(existing_chat(request))
    return replace(contents, rows=[replace(row, actions=_known(hub, row.actions)) for row in contents.rows])


def _known(hub: Hub, actions: Sequence[Action]) -> list[Action]:
    names = {command.name for command in hub.commands}
    return [action for action in actions if split_command(action.command)[0] in names]


@routes.get("/chats/{chat}/manage")
async def all_listings(request: web.Request) -> web.Response:
    listings = list(request.app[HUB].hooks.listings)
    return await page(request, "manage.html", chat_id=existing_chat(request).id, listings=listings, page=0)


@routes.get("/chats/{chat}/manage/{name}")
async def one_listing(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    current = number(request, "page", 1, least=1)
    return await page(request, "manage.html", chat_id=chat.id, listings=[_named(request)], page=current)


@routes.get("/chats/{chat}/manage/{name}/rows")
async def rows(request: web.Request) -> web.Response:
    """Page 0 is the few rows that show at a glance. Each listing loads by itself, so a slow one holds up no other."""
    chat = existing_chat(request)
    listing = _named(request)
    wanted = number(request, "page", 0)
    try:
        contents = await _read(request)
    except ClawError as error:
        contents = Contents(str(error))
    current, pages, part = page_of(len(contents.rows), ROWS_A_PAGE if wanted else ROWS_AT_A_GLANCE, wanted)
    listed = contents.rows[part]
    if not wanted:
        listed = [replace(row, text=entries.shortened(row.text, LONGEST_AT_A_GLANCE)) for row in listed]
    html = await off_loop(
        render,
        "listing.html",
        chat_id=chat.id,
        listing=listing,
        contents=contents,
        rows=listed,
        is_cut=not wanted and listed != contents.rows,
        page=current,
        pages=pages if wanted else 0,
        prose=entries.prose,
        page_for=entries.page_for,
        redact=redact,
    )
    return web.Response(text=html, content_type="text/html")


@routes.get("/chats/{chat}/answers/{id}")
async def answer(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    stored = await off_loop(reader.find, chat.log.path, request.match_info["id"])
    if not (stored and isinstance(stored.record, Result)):
        raise NotFound("There is no such answer.")
    html = await off_loop(entries.html, chat, [stored], (), whole=True, is_in_place=True)
    return web.Response(text=str(html), content_type="text/html")


@routes.get("/api/chats/{chat}/listings")
async def list_listings(request: web.Request) -> web.Response:
    existing_chat(request)
    return web.json_response([listing.name for listing in request.app[HUB].hooks.listings])


@routes.get("/api/chats/{chat}/listings/{name}")
async def get_listing(request: web.Request) -> web.Response:
    listing = _named(request)
    forms = [asdict(form, dict_factory=_as_json) for form in listing.forms]
    contents = asdict(await _read(request), dict_factory=_as_json)
    return web.json_response({"name": listing.name, "title": listing.title, "forms": forms} | contents)


def _as_json(fields: list[tuple[str, object]]) -> Json:
    return {to_camel(name): redact(value) if isinstance(value, str) else value for name, value in fields}


@routes.post("/api/chats/{chat}/commands")
async def run_command(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    new = parse(NewCommand, await json_body(request))
    stored = await in_place.run(request.app[HUB], chat, new.command)
    if stored.raw["outcome"] != "answered":
        return web.json_response({"error": shown(stored.record)}, status=400)
    return web.json_response(stored.raw)
