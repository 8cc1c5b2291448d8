"""What an agent may schedule."""

import asyncio
import itertools
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from hub.api import Chat, Forbidden, Invalid, Json, Limits, Message, Notice, OverLimit, reader
from hub.api.jobs import Maker
from hub.features.jobs.book import Book, Entry
from hub.features.jobs.model import Job

MOST_JOBS = 50  # for one agent in one chat
SHORTEST_GAP = timedelta(minutes=5)
LONGEST_CHAIN = 5
KEYS = {"id", "schedule", "message", "reply", "timezone", "session", "check"}
LOOK_BACK = 1000  # records


def _owns(maker: Maker, entry: Entry) -> bool:
    return bool(entry.raw.get("madeByAgent")) and entry.job.agent_id == maker.agent_id


async def signed(chat: Chat, given: Json, maker: Maker) -> Json:
    """The job as that agent's, under the limits of its run."""
    if chat.settings.parent:
        raise Forbidden("A sub-agent can't add jobs. Ask for it in your result.")
    if refused := sorted(key for key, value in given.items() if key not in KEYS and value is not None):
        raise Invalid(f"Only the owner can set {', '.join(refused)} on a job.", dict.fromkeys(refused, "not allowed"))
    chain = await _chain_so_far(chat) + 1
    if chain > LONGEST_CHAIN:
        text = f"Jobs have made further jobs {LONGEST_CHAIN} times in a row, so the next was refused."
        key = f"chain:{chat.id}:{chat.turn.id if chat.turn else ''}"
        advice = "Ask again, or for a recurring job, if it should go on."
        await chat.notify(Notice(f"{text} {advice}", source="job", key=key))
        raise OverLimit(f"{text} The owner has been told.")
    agent = maker.plan.agent
    origin: Json = {"limits": Limits.of(agent.settings).model_dump(), "chain": chain}
    if given.get("check"):
        origin["directory"] = str(agent.directory)
    return given | {"agentId": agent.id, "madeByAgent": origin}


async def _chain_so_far(chat: Chat) -> int:
    messages = chat.turn.messages if chat.turn else ()
    if any(message.from_owner for message in messages):
        return 0
    if chains := [message.extra["job"]["chain"] for message in messages if "job" in message.extra]:
        return int(max(chains))
    # A sub-agent's result, or a process that outlived its turn, goes on from what last set the chat to work.
    records = (stored.record for stored in itertools.islice(reader.backward(chat.log.path), LOOK_BACK))
    causes = (record for record in records if isinstance(record, Message) and (record.typed or "job" in record.extra))
    cause = await asyncio.to_thread(lambda: next(causes, Message()))
    return int(cause.extra.get("job", {}).get("chain", 0))


def require_own(book: Book, job_id: str, maker: Maker) -> None:
    if job_id in book.broken or (job_id in book.entries and not _owns(maker, book.entries[job_id])):
        raise Forbidden(f'The job "{job_id}" is not yours to replace or delete. Ask the owner.')


def require_room(book: Book, job: Job, zone: ZoneInfo, maker: Maker, now: datetime) -> None:
    require_own(book, job.id, maker)
    if sum(_owns(maker, entry) for name, entry in book.entries.items() if name != job.id) >= MOST_JOBS:
        raise OverLimit(f"An agent can have {MOST_JOBS} jobs in a chat at most. Delete one first.")
    if job.timetable(zone).shortest_gap(now) < SHORTEST_GAP:
        rule = f"an agent's job can run every {SHORTEST_GAP.seconds // 60} minutes at most"
        raise Invalid(f"schedule: {rule}.", {"schedule": rule})
