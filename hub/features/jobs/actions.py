"""Lists, adds, deletes and runs jobs, for every front end. With `by`, it is an agent that asks."""

import asyncio
import uuid
from datetime import timedelta
from typing import Any

from hub.api import (
    Conflict,
    Hub,
    Invalid,
    Json,
    Notice,
    Workspace,
    chats,
    check_id,
    dates,
    parse,
    resolve,
    timestamp,
)
from hub.api.jobs import Jobs, Maker
from hub.features.jobs import bounds, checks, listing, occurrence
from hub.features.jobs.book import Book, name_of
from hub.features.jobs.model import Job
from hub.features.jobs.occurrence import Occurrence
from hub.features.jobs.scheduler import Scheduler, now

JUST_NOW = timedelta(minutes=1)


class JobActions(Jobs):
    def __init__(self, hub: Hub, scheduler: Scheduler) -> None:
        self._hub = hub
        self._scheduler = scheduler

    async def listed(self, chat_id: str, by: Maker | None = None) -> list[Json]:
        async with self._scheduler.opened(chat_id) as book:
            jobs = await asyncio.to_thread(listing.listed, self._hub.workspace, book)
        # A check or a wrapper is a command line, which may hold a secret.
        hidden = ("check", "madeByAgent") if by else ()
        return [{key: value for key, value in job.items() if key not in hidden} for job in jobs]

    async def add(self, chat_id: str, job: Json, by: Maker | None = None) -> Json:
        given = await bounds.signed(self._hub.chat(chat_id), job, by) if by else job
        if by and given.get("check"):
            await self._propose(chat_id, given, by)
        async with self._scheduler.opened(chat_id) as book:
            added = await asyncio.to_thread(_add, self._hub.workspace, book, given, by)
        return {key: value for key, value in added.items() if not (by and key == "madeByAgent")}

    async def update(self, chat_id: str, job_id: str, changes: Json) -> Json:
        async with self._scheduler.opened(chat_id) as book:
            changed = book.runnable(job_id).raw | changes | {"id": job_id}
            given = {key: value for key, value in changed.items() if value is not None}
            return await asyncio.to_thread(_add, self._hub.workspace, book, given, None)

    async def _propose(self, chat_id: str, given: Json, by: Maker) -> None:
        """The owner is asked only about a job that could be added."""
        job = await asyncio.to_thread(_pinned, self._hub.workspace, given)
        async with self._scheduler.opened(chat_id) as book:
            bounds.require_room(book, job, dates.zone(self._hub.workspace), by, now())
        await checks.require_approval(self._hub.chat(chat_id), by.plan, job)

    async def delete(self, chat_id: str, job_id: str, by: Maker | None = None) -> None:
        async with self._scheduler.opened(chat_id) as book:
            if by:
                bounds.require_own(book, job_id, by)
            await asyncio.to_thread(book.delete, job_id, now())

    async def run(self, chat_id: str, job_id: str) -> str:
        hub = self._hub
        chats.require(hub.workspace, chat_id)
        async with self._scheduler.opened(chat_id) as book:
            entry = book.runnable(job_id)
        extra = Occurrence(hub.chat(chat_id), entry.job, uuid.uuid4().hex)
        if extra.is_behind_another():
            raise Conflict(f'The last run of job "{job_id}" is not over yet.')
        if not entry.job.check:
            await occurrence.run(hub, extra, lambda: True)
            return f'Started the job "{job_id}".'

        async def checked() -> None:
            if not await occurrence.run(hub, extra, lambda: job_id in book.entries) and job_id in book.entries:
                text = f'The check of job "{job_id}" did not exit with 0, so nothing ran.'
                await extra.chat.notify(Notice(text, source="job"))

        hub.supervisor.spawn(checked())  # a check may take a minute, and would hold up the chat's other commands
        return f'Started the check of job "{job_id}".'


def _add(workspace: Workspace, book: Book, given: Json, by: Maker | None) -> Json:
    job = _pinned(workspace, given)
    if by:
        bounds.require_room(book, job, dates.zone(workspace), by, now())
    raw = job.to_json()

    def put(jobs: list[Any]) -> list[Any]:
        place = next((n for n, old in enumerate(jobs) if name_of(old, n) == job.id), len(jobs))
        return [*jobs[:place], raw, *(old for n, old in enumerate(jobs) if n > place and name_of(old, n) != job.id)]

    book.edit(put, now())
    book.save(now())
    return listing.described(workspace, [book.entries[job.id]])[0]


def _pinned(workspace: Workspace, given: Json) -> Job:
    """The job with nothing left that depends on when or where it is read: a named zone, and an instant for a delay."""
    job = parse(Job, given)
    instant = now()
    home = dates.zone(workspace)
    check_id("job", job.id)
    if job.agent_id:
        resolve(workspace, job.agent_id)
    fixed: Json = {"timezone": job.zone(home).key, "createdAt": timestamp(instant)}
    timetable = job.timetable(home)
    if job.schedule.at is not None:
        due = timetable.first(instant)
        assert due
        if due < instant - JUST_NOW:
            complaint = f"{dates.spoken(workspace, due, job.zone(home))} is in the past"
            raise Invalid(f"schedule.at: {complaint}.", {"schedule.at": complaint})
        due = due.replace(microsecond=0) + timedelta(seconds=bool(due.microsecond))
        fixed["schedule"] = {"at": due.astimezone(job.zone(home)).isoformat()}
    return parse(Job, job.to_json() | fixed)
