"""What a job's message needs when its turn comes, and what is left to clear up afterwards."""

from dataclasses import replace

from hub.api import Chat, ClawError, Draft, Hub, Json, Message, Settled
from hub.features.jobs import kept_env
from hub.features.jobs.scheduler import Scheduler


async def prepare(scheduler: Scheduler, chat: Chat, draft: Draft) -> Draft:
    env = dict(draft.env)
    messages = []
    for message in draft.messages:
        about = message.extra.get("job", {})
        if "id" in about:  # a sub-agent's result carries only the chain
            env |= await _env(scheduler, chat, about)
        messages.append(_introduced(message, about) if "id" in about and not message.continues else message)
    return replace(draft, messages=tuple(messages), env=env)


def _introduced(message: Message, about: Json) -> Message:
    """Without this, "remind me in a minute" reads as a request, and each run schedules another."""
    due = f"was due on {about['late']}, and is late" if "late" in about else "is due now"
    return replace(
        message, text=f'[Job "{about["id"]}" {due}. Carry it out; do not schedule it again.]\n{message.text}'
    )


async def _env(scheduler: Scheduler, chat: Chat, about: Json) -> dict[str, str]:
    if "keptEnv" in about:
        if env := kept_env.read(chat.workspace, about["keptEnv"]):
            return env
    elif "hasEnv" not in about:
        return {}
    async with scheduler.opened(chat.id) as book:
        if entry := book.entries.get(about["id"]):
            return entry.job.env
    raise ClawError(f'The job "{about["id"]}" has gone, and its variables with it, so this was not run.')


async def clear_up(hub: Hub, chat: Chat, settled: Settled) -> None:
    plan = settled.plan
    for message in settled.messages:
        about = message.extra.get("job", {})
        if "keptEnv" in about and settled.result.outcome in ("answered", "stopped"):  # otherwise Retry needs it
            kept_env.remove(hub.workspace, about["keptEnv"])
        if about.get("fresh") and plan and plan.for_session_id == message.session:
            await hub.sessions.discard(plan.for_agent_id, plan.for_session_id, delete=True)
