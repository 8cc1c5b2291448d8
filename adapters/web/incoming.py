"""Reads an HTTP request: its chat, its query and its body. Each complaint names the field."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from hub.api import Chat, ClawError, Hub, Invalid, Json, chats

HUB = web.AppKey("hub", Hub)


class WrongType(ClawError):
    status = 415


def invalid(field: str, complaint: str) -> Invalid:
    return Invalid(f"{field}: {complaint}", {field: complaint})


@contextmanager
def as_field_error(kind: type[ClawError], field: str) -> Iterator[None]:
    """Report an error of this kind as that field's. What a body names but doesn't exist is a 400, not a 404."""
    try:
        yield
    except kind as error:
        about_field = Invalid(f"{field}: {error}", {field: str(error)})
        about_field.status = 400 if error.status == 404 else error.status
        raise about_field from error


def done(status: int = 200, **more: object) -> web.Response:
    return web.json_response({"success": True} | more, status=status)


def existing_chat(request: web.Request, chat_id: str = "") -> Chat:
    hub = request.app[HUB]
    return hub.chat(chats.named(hub.workspace, chat_id or request.match_info["chat"]))


def number(request: web.Request, name: str, default: int, least: int = 0) -> int:
    given = request.match_info.get(name) or request.query.get(name, str(default))
    if not (given.isascii() and given.isdigit() and len(given) < 16 and int(given) >= least):
        raise invalid(name, f"give a whole number, {least} or more")
    return int(given)


async def json_body(request: web.Request) -> Json:
    if request.content_type != "application/json":
        raise WrongType("Send the body as JSON, with `Content-Type: application/json`.")
    try:
        body = json.loads(await request.read())
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be one JSON object, in { }.")
    return body
