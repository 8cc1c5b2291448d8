"""Jobs and memories."""

from typing import Literal

from agent_api.calls import DONE, Body, Call, Count, Text
from hub.api import Conflict, Json, Limits, resolve
from hub.api.jobs import Jobs, Maker
from hub.api.memory import Memories


class Named(Body):
    name: str


class NewJob(Named):
    """It has no `env`, `agentId` or `check`, which are the owner's."""

    at: str | None = None
    every: str | None = None
    cron: str | None = None
    timezone: str | None = None
    message: str | None = None
    reply: str | None = None
    session: Literal["new", "type=new"] | None = None


class NewMemory(Body):
    text: Text
    topics: list[str] = []
    importance: int = 3


class Query(Body):
    query: Text
    limit: Count = 10


class Filter(Body):
    topic: str | None = None
    limit: Count = 50


class Which(Body):
    id: str


def _maker(call: Call) -> Maker:
    return Maker(call.plan.agent.id, Limits.of(call.plan.agent.settings))


async def list_jobs(call: Call) -> list[Json]:
    await call.body(Body)
    return await call.hub.get(Jobs).listed(call.chat.id, _maker(call))


async def add_job(call: Call) -> Json:
    given = (await call.body(NewJob)).to_json()
    job = {"id": given.pop("name"), "schedule": {k: given.pop(k) for k in ("at", "every", "cron") if k in given}}
    job |= given | ({"session": {"type": "new"}} if "session" in given else {})
    return await call.hub.get(Jobs).add(call.chat.id, job, _maker(call))


async def delete_job(call: Call) -> Json:
    await call.hub.get(Jobs).delete(call.chat.id, (await call.body(Named)).name, _maker(call))
    return DONE


def _writer(call: Call) -> str:
    """Memories brief an agent's later sessions, so a sub-agent that is held to less than those can't change them."""
    held, own = call.plan.agent.settings, resolve(call.hub.workspace, call.plan.agent.id).settings
    if call.chat is not call.root and (held.access, held.sandbox) != (own.access, own.sandbox):
        raise Conflict("As a sub-agent with narrowed limits you can only read memories. Put this in your answer.")
    return call.plan.agent.id


async def add_memory(call: Call) -> Json:
    body = await call.body(NewMemory)
    return await call.hub.get(Memories).add(_writer(call), body.text, body.topics, body.importance)


async def search_memory(call: Call) -> list[Json]:
    body = await call.body(Query)
    return await call.hub.get(Memories).search(
        body.query, agent_id=call.plan.agent.id, chat_id=call.chat.id, limit=body.limit
    )


async def list_memories(call: Call) -> list[Json]:
    body = await call.body(Filter)
    return await call.hub.get(Memories).listed(call.plan.agent.id, body.topic, body.limit)


async def forget_memory(call: Call) -> Json:
    await call.hub.get(Memories).forget(_writer(call), (await call.body(Which)).id)
    return DONE
