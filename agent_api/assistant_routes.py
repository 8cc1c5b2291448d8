"""Jobs and memories."""

from typing import Literal

from agent_api.calls import DONE, Body, Call, Count, Text
from hub.api import Conflict, Forbidden, Json, resolve
from hub.api.jobs import Jobs, Maker
from hub.api.memory import SHARED, Memories


class Named(Body):
    name: str


class NewJob(Named):
    """It has no `env` or `agentId`, which are the owner's."""

    at: str | None = None
    every: str | None = None
    cron: str | None = None
    timezone: str | None = None
    message: str | None = None
    reply: str | None = None
    check: str | None = None
    session: Literal["new", "type=new"] | None = None


class NewMemory(Body):
    text: Text
    topics: list[str] = []
    importance: int = 3
    shared: bool = False


class Query(Body):
    query: Text
    limit: Count = 10


class Filter(Body):
    topic: str | None = None
    limit: Count = 50
    shared: bool = False


class Which(Body):
    id: str
    shared: bool = False


async def list_jobs(call: Call) -> list[Json]:
    await call.body(Body)
    return await call.hub.get(Jobs).listed(call.chat.id, Maker(call.plan))


async def add_job(call: Call) -> Json:
    given = (await call.body(NewJob)).to_json()
    job = {"id": given.pop("name"), "schedule": {k: given.pop(k) for k in ("at", "every", "cron") if k in given}}
    job |= given | ({"session": {"type": "new"}} if "session" in given else {})
    return await call.hub.get(Jobs).add(call.chat.id, job, Maker(call.plan))


async def delete_job(call: Call) -> Json:
    await call.hub.get(Jobs).delete(call.chat.id, (await call.body(Named)).name, Maker(call.plan))
    return DONE


def _writer(call: Call, shared: bool) -> str:
    """Memories brief later sessions, so a run that is held to less than those can't change them."""
    held = call.plan.agent.settings
    own = resolve(call.hub.workspace, call.plan.agent.id).settings
    is_narrowed = (held.access, held.sandbox) != (own.access, own.sandbox)
    if shared and (is_narrowed or held.access != "full"):
        raise Forbidden("With narrowed limits you can only read the shared memories. Put this in your answer.")
    if is_narrowed and call.chat is not call.root:
        raise Conflict("As a sub-agent with narrowed limits you can only read memories. Put this in your answer.")
    return SHARED if shared else call.plan.agent.id


async def add_memory(call: Call) -> Json:
    body = await call.body(NewMemory)
    return await call.hub.get(Memories).add(_writer(call, body.shared), body.text, body.topics, body.importance)


async def search_memory(call: Call) -> list[Json]:
    body = await call.body(Query)
    return await call.hub.get(Memories).search(
        body.query, agent_id=call.plan.agent.id, chat_id=call.chat.id, limit=body.limit
    )


async def list_memories(call: Call) -> list[Json]:
    body = await call.body(Filter)
    return await call.hub.get(Memories).listed(SHARED if body.shared else call.plan.agent.id, body.topic, body.limit)


async def forget_memory(call: Call) -> Json:
    body = await call.body(Which)
    await call.hub.get(Memories).forget(_writer(call, body.shared), body.id)
    return DONE
