"""Delegating. An agent knows only the sub-agents that its own chat has spawned."""

import asyncio

from pydantic import Field

from agent_api.calls import DONE, Body, Call, Count, Text
from agent_api.chat_routes import read_page
from hub.api import Id, Json
from hub.api.subagents import SpawnOptions, SubagentAnswer, Subagents


class Task(Body):
    text: Text
    later: bool = Field(False, alias="async")


class Which(Body):
    id: Id


class Spawn(SpawnOptions, Task):
    model_config = Body.model_config


class Send(Which, Task):
    pass


class Tail(Which):
    limit: Count = 20


def _answer(sub_id: str, outcome: SubagentAnswer | None) -> Json:
    if not outcome:
        return {"id": sub_id, "status": "running", "output": sub_id, "note": "Its result will come as a message."}
    answer = {"id": sub_id, "status": outcome.status}
    if outcome.status == "answered":
        return answer | {"output": outcome.text, "note": outcome.about}
    return answer | {"error": f"{outcome.about}\n{outcome.text}"}


async def spawn(call: Call) -> Json:
    body = await call.body(Spawn)
    return _answer(*await call.hub.get(Subagents).spawn(call.plan, body.text, body, wait=not body.later))


async def send(call: Call) -> Json:
    body = await call.body(Send)
    return _answer(body.id, await call.hub.get(Subagents).send(call.plan, body.id, body.text, wait=not body.later))


async def wait(call: Call) -> Json:
    body = await call.body(Which)
    return _answer(body.id, await call.hub.get(Subagents).wait(call.plan, body.id))


async def listing(call: Call) -> list[Json]:
    await call.body(Body)
    return call.hub.get(Subagents).describe(call.plan)


async def tail(call: Call) -> list[Json]:
    body = await call.body(Tail)
    chat = call.hub.get(Subagents).chat_of(call.plan, body.id)
    live = [{"role": "live", "content": chat.turn.text, "tool": chat.turn.tool}] if chat.turn else []
    return await asyncio.to_thread(read_page, chat.log.path, body.limit) + live


async def stop(call: Call) -> Json:
    await call.hub.get(Subagents).stop(call.plan, (await call.body(Which)).id)
    return DONE
