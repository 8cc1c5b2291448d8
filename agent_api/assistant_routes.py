"""Jobs and memories."""

from typing import Literal

from agent_api.calls import Body, Call, Count, Text
from agent_api.chat_routes import DONE
from hub.api import Json, Limits, jobs, memory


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


def _maker(call: Call) -> jobs.Maker:
    return jobs.Maker(call.run.agent.id, Limits.of(call.run.agent.settings))


async def list_jobs(call: Call) -> list[Json]:
    await call.body(Body)
    return await jobs.list_jobs(call.hub, call.chat.id, _maker(call))


async def add_job(call: Call) -> Json:
    given = (await call.body(NewJob)).to_json()
    job = {"id": given.pop("name"), "schedule": {k: given.pop(k) for k in ("at", "every", "cron") if k in given}}
    job |= given | ({"session": {"type": "new"}} if "session" in given else {})
    return await jobs.add_job(call.hub, call.chat.id, job, _maker(call))


async def delete_job(call: Call) -> Json:
    await jobs.delete_job(call.hub, call.chat.id, (await call.body(Named)).name, _maker(call))
    return DONE


async def add_memory(call: Call) -> Json:
    body = await call.body(NewMemory)
    return await memory.add_memory(call.hub, call.run.agent.id, body.text, body.topics, body.importance)


async def search_memory(call: Call) -> list[Json]:
    body = await call.body(Query)
    return await memory.search(call.hub, body.query, agent_id=call.run.agent.id, chat_id=call.chat.id, limit=body.limit)


async def list_memories(call: Call) -> list[Json]:
    body = await call.body(Filter)
    return await memory.list_memories(call.hub, call.run.agent.id, body.topic, body.limit)


async def forget_memory(call: Call) -> Json:
    await memory.forget_memory(call.hub, call.run.agent.id, (await call.body(Which)).id)
    return DONE
