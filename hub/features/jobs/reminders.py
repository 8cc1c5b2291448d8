"""A reminder's Done and Snooze."""

import asyncio
import hashlib
import re

from hub.api import Button, ClawError, Hub, Invocation, NotFound, Notice, Reply, reader
from hub.api.jobs import Jobs

COMMAND = "reminder"
_SNOOZES = {"1h": "Snooze 1 hour", "1d": "Tomorrow"}


def lateness(job_id: str, due: str) -> str:
    """The last paragraph of what a job says late."""
    return f'Job "{job_id}" is late: it was due on {due}.'


def _without_lateness(text: str) -> str:
    return re.sub(r'\n\nJob ".*" is late: it was due on .*\Z', "", text)


def buttons(key: str) -> tuple[Button, ...]:
    """For the reminder that is stored under this key."""
    labels = {"done": "Done"} | _SNOOZES
    return tuple(Button(label, f"/{COMMAND} {_snoozed_id(key)} {choice}") for choice, label in labels.items())


def _snoozed_id(key: str) -> str:
    return f"snoozed-{hashlib.sha256(key.encode()).hexdigest()[:8]}"


async def press(hub: Hub, call: Invocation) -> Reply:
    name, _, choice = call.args.partition(" ")
    reminder = await asyncio.to_thread(_find, call, name)
    jobs = hub.get(Jobs)
    if choice in _SNOOZES:
        text = _without_lateness(reminder.text)
        job = await jobs.add(call.chat.id, {"id": name, "schedule": {"at": choice}, "reply": text})
        return Reply(f"Snoozed until {job['nextRunText']}.", silent=True)
    try:
        await jobs.delete(call.chat.id, name)
    except NotFound:
        return Reply("Done.", silent=True)
    return Reply("Done, and no longer snoozed.", silent=True)


def _find(call: Invocation, name: str) -> Notice:
    for stored in reader.backward(call.chat.log.path, holding=name):
        record = stored.record
        if isinstance(record, Notice) and _snoozed_id(record.key) == name:
            return record
    raise ClawError("That reminder is not in this chat.")
