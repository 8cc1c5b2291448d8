"""The frame around every page, and the pages other than a conversation."""

import asyncio
import re
from datetime import datetime, timedelta

from aiohttp import web

from adapters.web.asking import HUB, existing_chat, number
from adapters.web.rendering import off_loop, render
from adapters.web.sidebar import SIDEBAR
from hub.api import (
    ClawError,
    Json,
    Workspace,
    agent_ids,
    chat_settings,
    dates,
    describe_agent,
    describe_agents,
    overview,
    settings,
    template_names,
)
from hub.api.jobs import Jobs
from hub.api.memory import Memories

JOBS_A_PAGE = 100
CHART_DAYS = 30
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
    chat, zone = existing_chat(request), dates.zone(request.app[HUB].workspace)
    listed = await request.app[HUB].get(Jobs).listed(chat.id)
    current = number(request, "page", 1, least=1)
    return await page(
        request,
        "settings.html",
        chat_id=chat.id,
        agent_id=chat.settings.default_agent,
        jobs=listed[(current - 1) * JOBS_A_PAGE : current * JOBS_A_PAGE],
        page=current,
        pages=-(-len(listed) // JOBS_A_PAGE),
        job_zone=zone.key,
        tomorrow=datetime.now(zone).date() + timedelta(1),
    )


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


@routes.get("/status")
async def status(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    today = datetime.now(dates.zone(hub.workspace)).date()
    nothing = dict.fromkeys(hub.usage.today, 0)
    span = (today - timedelta(ago) for ago in reversed(range(CHART_DAYS)))
    days = [nothing | hub.usage.days.get(day.isoformat(), {}) | {"label": f"{day.day} {day:%B}"} for day in span]
    return await page(request, "status.html", days=days, **overview(hub))


@routes.get("/search")
async def search(request: web.Request) -> web.Response:
    query = request.query.get("q", "").strip()
    hits = await request.app[HUB].get(Memories).search(query, limit=50) if query else []
    words = re.compile(f"({'|'.join(map(re.escape, re.findall(_WORD, query))) or '$^'})", re.IGNORECASE)
    named = [chat_id for chat_id in await request.app[SIDEBAR].chat_ids() if query and query.lower() in chat_id.lower()]
    # Every second part is a word that was asked for.
    hits = [hit | {"parts": words.split(hit["text"])} for hit in hits]
    return await page(request, "search.html", query=query, hits=hits, named=named[:20])
