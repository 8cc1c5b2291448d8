"""What a job's message needs when its turn comes, and what is left to clear up afterwards."""

import asyncio
import shutil

from hub.chatlog.records import Record
from hub.engine.hub import Hub
from hub.engine.turn import Turn
from hub.features.jobs.occurrence import kept_env
from hub.features.jobs.scheduler import Scheduler
from hub.runtime.errors import ClawError
from hub.workspace.files import Json, read_json


async def prepare(hub: Hub, turn: Turn) -> None:
    for message in turn.messages:
        if "id" in (about := message.extra.get("job", {})):  # a sub-agent's result carries only the chain
            turn.env |= await _env(hub, turn, about)
            if not message.continues:
                # Without this, "remind me in a minute" reads as a request, and each run schedules another.
                due = f"was due on {about['late']}, and is late" if "late" in about else "is due now"
                message.text = f'[Job "{about["id"]}" {due}. Carry it out; do not schedule it again.]\n{message.text}'


async def _env(hub: Hub, turn: Turn, about: Json) -> dict[str, str]:
    if "keptEnv" in about and (env := read_json(kept_env(hub.workspace, about["keptEnv"]))):
        return env
    if "keptEnv" not in about and "hasEnv" not in about:
        return {}
    async with hub.get(Scheduler).opened(turn.chat.id) as book:
        if entry := book.entries.get(about["id"]):
            return entry.job.env
    raise ClawError(f'The job "{about["id"]}" has gone, and its variables with it, so this was not run.')


async def finished(hub: Hub, turn: Turn, record: Record) -> None:
    about = turn.messages[-1].extra.get("job", {})
    if "keptEnv" in about and record["outcome"] == "answered":  # otherwise /retry needs it
        kept_env(hub.workspace, about["keptEnv"]).unlink(missing_ok=True)
    if about.get("fresh") and turn.agent and turn.session_id == turn.messages[-1].session:
        async with hub.slots.session(turn.agent_id, turn.session_id):
            await hub.pool.discard(turn.agent_id, turn.session_id)
            await asyncio.to_thread(shutil.rmtree, hub.workspace.session(turn.agent_id, turn.session_id).parent, True)
