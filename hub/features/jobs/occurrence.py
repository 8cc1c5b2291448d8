"""One run of a job: its check, its reply, and its message to the agent."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from hub.api import (
    Button,
    Chat,
    Hub,
    Json,
    Message,
    Notice,
    dates,
    paragraphs,
    timestamp,
)
from hub.features.jobs import checks, kept_env, reminders
from hub.features.jobs.book import Book, Entry
from hub.features.jobs.model import Job

log = logging.getLogger(__name__)
GRACE = timedelta(hours=1)  # a recurring job that is later than this is missed
LATE = timedelta(minutes=1)


@dataclass(frozen=True)
class Occurrence:
    chat: Chat
    job: Job
    name: str  # its due instant, which makes its keys the same after a restart
    one_off: bool = False
    late: str = ""  # when it was due, in words, if that was a while ago
    has_replied: bool = False

    @property
    def key(self) -> str:
        return f"job:{self.chat.id}:{self.job.id}:{self.name}"

    @property
    def reply_key(self) -> str:
        return f"{self.key}:reply"

    def is_behind_another(self) -> bool:
        """Whether an earlier run of the job still waits or works. A one-off job has no later run to count on."""
        about = (each.message.extra.get("job", {}) for each in self.chat.pending)
        return not self.one_off and any(job.get("id") == self.job.id for job in about)


async def come_due(hub: Hub, chat_id: str, book: Book, entry: Entry, now: datetime) -> None:
    """Run a job whose time has come, or say that it was missed, and move its clock on."""
    assert entry.due
    job = entry.job
    chat = hub.chat(chat_id)
    latest, following = entry.timetable.around(entry.due, now, GRACE)
    name = timestamp(latest or entry.due) + (f"#{entry.rewinds}" if entry.rewinds else "")
    due = Occurrence(chat, job, name, one_off=job.schedule.at is not None)
    spoken = partial(dates.spoken, hub.workspace, zone=job.zone(dates.zone(hub.workspace)))
    may_have_run = latest is not None and latest.timestamp() < hub.restored_at <= now.timestamp()
    if latest and not may_have_run:
        due = replace(due, late=spoken(latest) if now - latest > LATE else "", has_replied=entry.replied == name)
        try:
            await run(hub, due, lambda: job.id in book.entries)
        finally:
            if hub.has_seen(due.reply_key):  # a chat remembers too few keys for all the jobs that may wait for room
                entry.replied = name
    elif not hub.has_seen(due.key):  # otherwise it ran, and a crash came before its clock moved on
        text = f'Job "{job.id}" was missed: it was due on {spoken(entry.due)}.'
        if may_have_run:
            text += " It may have run before the backup was restored."
        if following:
            text += f" Its next run is on {spoken(following)}."
        run_now = Button("Run now", f"/jobs run {job.id}")
        await chat.notify(Notice(text, source="job", key=due.reply_key, buttons=(run_now,)))
    entry.due = following
    entry.replied = ""


async def run(hub: Hub, occurrence: Occurrence, wanted: Callable[[], bool]) -> bool:
    """False if its check held it back. Doing this again for the same occurrence repeats nothing but the check."""
    job = occurrence.job
    chat = occurrence.chat
    key = occurrence.key
    behind = occurrence.is_behind_another()
    output = ""
    if job.check:
        printed = None if behind else await checks.run(hub, chat, job)
        if printed is None:
            return False
        output = printed
    if chat.log.closed or not wanted():  # deleted while its check ran
        return False
    has_message = bool(job.message.strip())
    said = paragraphs(job.reply.strip(), "" if has_message else output)
    if occurrence.late and (said or occurrence.one_off):  # a heartbeat stays quiet each time a laptop wakes
        said = paragraphs(said, reminders.lateness(job.id, occurrence.late))
    if said and not occurrence.has_replied:
        buttons = () if has_message or job.check else reminders.buttons(occurrence.reply_key)
        source = "router" if job.reply else "job"
        await chat.notify(Notice(said, source=source, key=occurrence.reply_key, buttons=buttons))
    if behind:
        log.info('Job "%s" of chat "%s" skips a run, because its last one is not over.', job.id, chat.id)
    elif has_message and not hub.has_seen(key):
        await chat.submit(await _message(occurrence, output))
    return True


async def _message(occurrence: Occurrence, output: str) -> Message:
    job = occurrence.job
    origin = occurrence.job.made_by_agent
    about: Json = {"id": job.id, "chain": origin.chain if origin else 0}
    if occurrence.late:
        about["late"] = occurrence.late
    if job.session:
        about["fresh"] = True
    if job.env and occurrence.one_off:
        chat = occurrence.chat
        about["keptEnv"] = await asyncio.to_thread(kept_env.write, chat.workspace, chat.id, occurrence.key, job.env)
    elif job.env:
        about["hasEnv"] = True
    return Message(
        f"{job.message}\n\n{output}" if output else job.message,
        key=occurrence.key,
        agent=job.agent_id or "",
        session=str(uuid.uuid4()) if job.session else "",
        limits=origin.limits.model_dump() if origin else {},
        extra={"job": about},
    )
