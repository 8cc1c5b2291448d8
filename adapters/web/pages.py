"""The frame around every page, and the pages for settings, agents and search."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime, timedelta

from aiohttp import web

from adapters.web.incoming import HUB, existing_chat, number
from adapters.web.rendering import off_loop, render
from adapters.web.sidebar import SIDEBAR
from hub.api import (
    ClawError,
    Json,
    NotFound,
    Workspace,
    agent_ids,
    chat_settings,
    dates,
    describe_agent,
    describe_agents,
    page_of,
    settings,
    template_names,
)
from hub.api.jobs import Jobs
from hub.api.memory import Memories

JOBS_A_PAGE = 100
HITS_A_PAGE = 50
_WORD = r"\w+"
routes = web.RouteTableDef()


def _frame(workspace: Workspace) -> Json:
    frame: Json = {"agent_options": agent_ids(workspace)}
    try:
        found = settings(workspace)
        frame |= {"locale": found.locale, "zone": found.timezone}
        return frame | {"usual_agent": chat_settings(workspace, found.chats.default_id).default_agent}
    except ClawError:  # the page that says so needs a frame too
        return frame


async def page(request: web.Request, template: str, /, status: int = 200, **context: object) -> web.Response:
    workspace = request.app[HUB].workspace
    context |= {"chat_ids": await request.app[SIDEBAR].chat_ids(), "path": request.path, "status": status}
    html = await off_loop(lambda: render(template, **_frame(workspace), **context))
    return web.Response(status=status, text=html, content_type="text/html")


@routes.get("/chats/{chat}/settings")
async def settings_of_chat(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    listed = await request.app[HUB].get(Jobs).listed(chat.id)
    current, pages, part = page_of(len(listed), JOBS_A_PAGE, number(request, "page", 1, least=1))
    return await page(
        request,
        "settings.html",
        chat_id=chat.id,
        agent_id=chat.settings.default_agent,
        jobs=listed[part],
        page=current,
        pages=pages,
        **_job_examples(chat.workspace),
    )


@routes.get("/chats/{chat}/jobs/{job}")
async def job(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    chat = existing_chat(request)
    listed = await hub.get(Jobs).listed(chat.id)
    found = next((each for each in listed if each["id"] == request.match_info["job"]), None)
    if not found:
        raise NotFound("This chat has no such job.")
    return await page(request, "job.html", chat_id=chat.id, job=found, **_job_examples(hub.workspace))


def _job_examples(workspace: Workspace) -> Json:
    zone = dates.zone(workspace)
    return {"job_zone": zone.key, "tomorrow": datetime.now(zone).date() + timedelta(1)}


@routes.get("/agents")
async def agents(request: web.Request) -> web.Response:
    workspace = request.app[HUB].workspace
    described = await asyncio.to_thread(lambda: describe_agents(workspace, agent_ids(workspace)))
    return await page(request, "agents.html", agents=described, templates=template_names(workspace))


@routes.get("/agents/{agent}")
async def agent(request: web.Request) -> web.Response:
    workspace = request.app[HUB].workspace
    described = await asyncio.to_thread(describe_agent, workspace, request.match_info["agent"])
    usual = settings(workspace).default_agent.commands.to_json()
    return await page(request, "agent.html", agent=described, usual_commands=usual)


@routes.get("/agents/{agent}/deletion")
async def question_before_deleting(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    agent_id = request.match_info["agent"]
    users = []
    for chat_id in await request.app[SIDEBAR].chat_ids():
        with suppress(ClawError):  # a chat with broken settings runs nothing
            if hub.chat(chat_id).settings.default_agent == agent_id:
                users.append(f"the chat {chat_id}")
            jobs = await hub.get(Jobs).listed(chat_id)
            users += [f"the job {job['id']} in {chat_id}" for job in jobs if job.get("agentId") == agent_id]
    question = f"Delete the agent {agent_id} and its sessions? Its working directory stays."
    if users:
        question += f"\n\nIt is used by {', '.join(users)}. What has chosen it will fail until you choose another."
    if settings(hub.workspace).chats.default_agent == agent_id:
        question += " Chats that have chosen no agent will talk to default."
    return web.Response(text=question)


@routes.get("/search")
async def search(request: web.Request) -> web.Response:
    memories = request.app[HUB].get(Memories)
    query = request.query.get("q", "").strip()
    current = number(request, "page", 1, least=1)
    wanted = (current + 1) * HITS_A_PAGE
    # Memories come first but get only half the places, so with twice as many each hit keeps its place on every page.
    hits = (await memories.search(query, limit=2 * wanted))[:wanted] if query else []
    current, pages, part = page_of(len(hits), HITS_A_PAGE, current)
    words = re.compile(f"({'|'.join(map(re.escape, re.findall(_WORD, query))) or '$^'})", re.IGNORECASE)
    named = [chat_id for chat_id in await request.app[SIDEBAR].chat_ids() if query and query.lower() in chat_id.lower()]
    return await page(
        request,
        "search.html",
        query=query,
        hits=[hit | {"parts": words.split(hit["text"])} for hit in hits[part]],  # every second part is a word asked for
        total=len(hits),
        has_more=len(hits) == wanted,
        is_indexing=bool(query) and await memories.is_indexing(),
        named=named[:20],
        page=current,
        pages=pages,
    )
