"""The REST routes for agents. They take `env` values and never give one back."""

import asyncio

from aiohttp import web

from adapters.web.agent_checks import from_next_session, require_usable_folder, without_effect
from adapters.web.incoming import HUB, as_field_error, done, invalid, json_body
from hub.api import (
    Conflict,
    Id,
    Json,
    Model,
    NotFound,
    Workspace,
    delete_agent,
    describe_agent,
    describe_agents,
    parse,
    stored_ids,
    update_agent,
)
from hub.api.new_agents import create_agent, sandbox_problem

_DESCRIPTIVE = {"id", "builtIn", "effective", "envKeys", "remarks"}  # in an answer, but no setting
routes = web.RouteTableDef()


class NewAgent(Model):
    id: Id
    template: Id | None = None


def _settings(body: Json, described: Json) -> Json:
    """The settings in a body, which may be an earlier answer sent back with changes."""
    given = {key: value for key, value in body.items() if key not in _DESCRIPTIVE}
    fallbacks = given.get("fallbacks")
    if isinstance(fallbacks, list):
        if fallbacks == described.get("fallbacks"):
            del given["fallbacks"]
        elif any(isinstance(each, dict) and each.pop("envKeys", None) and "env" not in each for each in fallbacks):
            raise invalid("fallbacks", "the list is replaced as a whole, so give `env` again, or leave out `envKeys`")
    return given


def _add(workspace: Workspace, body: Json, problem: str | None) -> Json:
    new = parse(NewAgent, {name: body.pop(name, None) for name in ("id", "template")})
    given = _settings(body, {})
    require_usable_folder(workspace, given.get("directory"))
    clashing = "id" if new.id in stored_ids(workspace) else "directory"
    with as_field_error(NotFound, "template"), as_field_error(Conflict, clashing):
        remarks = create_agent(workspace, new.id, given, new.template, problem)
    remarks += without_effect(workspace, new.id, given)
    return describe_agent(workspace, new.id) | {"remarks": remarks}


def _update(workspace: Workspace, agent_id: str, body: Json) -> Json:
    changes = _settings(body, describe_agent(workspace, agent_id))
    require_usable_folder(workspace, changes.get("directory"))
    update_agent(workspace, agent_id, changes)
    remarks = without_effect(workspace, agent_id, changes) + from_next_session(workspace, agent_id, changes)
    return describe_agent(workspace, agent_id) | {"remarks": remarks}


@routes.get("/api/agents")
async def list_all(request: web.Request) -> web.Response:
    workspace = request.app[HUB].workspace
    return web.json_response(await asyncio.to_thread(lambda: describe_agents(workspace, stored_ids(workspace))))


@routes.post("/api/agents")
async def add(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    body = await json_body(request)
    agent = await asyncio.to_thread(_add, hub.workspace, body, await sandbox_problem(hub.launcher))
    return web.json_response(agent, status=201)


@routes.get("/api/agents/{agent}")
async def show(request: web.Request) -> web.Response:
    workspace = request.app[HUB].workspace
    agent_id = request.match_info["agent"]
    return web.json_response(await asyncio.to_thread(describe_agent, workspace, agent_id))


@routes.put("/api/agents/{agent}")
@routes.post("/api/agents/{agent}")
async def update(request: web.Request) -> web.Response:
    workspace = request.app[HUB].workspace
    agent_id = request.match_info["agent"]
    return web.json_response(await asyncio.to_thread(_update, workspace, agent_id, await json_body(request)))


@routes.delete("/api/agents/{agent}")
async def delete(request: web.Request) -> web.Response:
    await asyncio.to_thread(delete_agent, request.app[HUB].workspace, request.match_info["agent"])
    return done()
