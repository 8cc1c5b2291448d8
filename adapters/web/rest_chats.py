"""The REST routes for chats, their messages and their jobs."""

import asyncio

from aiohttp import web
from pydantic import Field, StrictStr

from adapters.web.files import uploaded
from adapters.web.incoming import HUB, as_field_error, done, existing_chat, invalid, json_body
from adapters.web.sidebar import SIDEBAR
from adapters.web.unread import UNREAD
from hub.api import Conflict, File, Id, Json, Message, Model, NotFound, chats, overview, parse
from hub.api.jobs import Jobs

routes = web.RouteTableDef()


class NewChat(Model):
    id: Id
    agent: Id | None = None


class Choice(Model):
    agent: Id


class NewMessage(Model):
    message: StrictStr
    live: bool = False  # as typed in the page: it answers an open request, or joins the running turn
    answerable: list[Id] | None = Field(None, max_length=100)  # the requests that its writer saw; else all open ones
    forwarded_from: str = Field("", max_length=200)
    quoted: str = Field("", max_length=10_000)  # what the message is about, such as a line of a diff
    button: str = Field("", max_length=1000)  # the label of the button that sent it


@routes.get("/api/status")
async def status(request: web.Request) -> web.Response:
    return web.json_response(overview(request.app[HUB]))


@routes.get("/api/chats")
async def list_chats(request: web.Request) -> web.Response:
    return web.json_response(await request.app[SIDEBAR].chat_ids())


@routes.post("/api/chats")
async def add_chat(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    new = parse(NewChat, await json_body(request))
    with as_field_error(NotFound, "agent"), as_field_error(Conflict, "id"):
        await asyncio.to_thread(chats.add, hub.workspace, new.id, new.agent)
    hub.changed.fire()
    return done(201, id=new.id)


@routes.delete("/api/chats/{chat}")
async def delete_chat(request: web.Request) -> web.Response:
    await request.app[HUB].delete_chat(request.match_info["chat"])
    return done()


@routes.put("/api/chats/{chat}/agent")
async def switch_agent(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    choice = parse(Choice, await json_body(request))
    with as_field_error(NotFound, "agent"):
        await chat.switch_agent(choice.agent)
    return done()


@routes.delete("/api/chats/{chat}/unread")
async def mark_read(request: web.Request) -> web.Response:
    request.app[UNREAD].clear(existing_chat(request).id)
    return done()


@routes.post("/api/chats/{chat}/messages")
async def send(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    given = request.headers.get("Idempotency-Key", "")
    chat = hub.chat(request.match_info["chat"])
    if len(given) > 200 or not given.isascii():
        raise invalid("Idempotency-Key", "use 200 ASCII characters at most")
    key = given and f"web:{chat.id}:{given}"

    async def submit(body: Json, files: list[File]) -> web.Response:
        new = parse(NewMessage, body)
        if not (new.message.strip() or files):
            raise invalid("message", "it is empty")
        sender = new.forwarded_from
        shown = [each for each in hub.requests.open_in(chat.id) if new.answerable is None or each in new.answerable]
        await chat.submit(
            Message(
                new.message,
                key=key,
                typed=not sender,
                live=new.live and not sender,
                answerable=() if sender else tuple(shown),
                forwarded_from=sender,
                quoted=new.quoted,
                files=tuple(files),
                extra={"webButton": new.button} if new.button else {},
            )
        )
        return done()

    if request.content_type != "multipart/form-data":
        return await submit(await json_body(request), [])
    if hub.has_seen(key):
        return done()
    async with uploaded(request, chat) as (fields, files):
        return await submit({"message": ""} | fields, files)


@routes.get("/api/chats/{chat}/cron")
async def list_jobs(request: web.Request) -> web.Response:
    return web.json_response(await request.app[HUB].get(Jobs).listed(existing_chat(request).id))


@routes.post("/api/chats/{chat}/cron")
async def add_job(request: web.Request) -> web.Response:
    jobs = request.app[HUB].get(Jobs)
    chat = existing_chat(request)
    body = await json_body(request)
    if request.query.get("replace") == "false" and body.get("id") in [job["id"] for job in await jobs.listed(chat.id)]:
        raise invalid("id", "there is already a job of this name; edit that one, or choose another name")
    return web.json_response({"success": True} | await jobs.add(chat.id, body), status=201)


@routes.put("/api/chats/{chat}/cron/{job}")
async def update_job(request: web.Request) -> web.Response:
    jobs = request.app[HUB].get(Jobs)
    job = await jobs.update(existing_chat(request).id, request.match_info["job"], await json_body(request))
    return web.json_response({"success": True} | job)


@routes.delete("/api/chats/{chat}/cron/{job}")
async def delete_job(request: web.Request) -> web.Response:
    await request.app[HUB].get(Jobs).delete(existing_chat(request).id, request.match_info["job"])
    return done()


@routes.post("/api/chats/{chat}/cron/{job}/run")
async def run_job(request: web.Request) -> web.Response:
    return done(message=await request.app[HUB].get(Jobs).run(existing_chat(request).id, request.match_info["job"]))
