"""A reminder's Done and Snooze."""

import asyncio
import hashlib

from hub.api import Button, ClawError, Hub, Invocation, NotFound, Notice, Reply, reader
from hub.api.jobs import Jobs

COMMAND = "reminder"
_SNOOZES = {"1h": "Snooze 1 hour", "1d": "Tomorrow"}


def buttons(key: str) -> tuple[Button, ...]:
    """For the reminder that is stored under this key."""
    name = f"snoozed-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
    labels = {"done": "Done"} | _SNOOZES
    return tuple(Button(label, f"/{COMMAND} {name} {choice}") for choice, label in labels.items())


async def press(hub: Hub, call: Invocation) -> Reply:
    name, _, choice = call.args.partition(" ")
    reminder = await asyncio.to_thread(_find, call, name)
    jobs = hub.get(Jobs)
    if choice in _SNOOZES:
        job = await jobs.add(call.chat.id, {"id": name, "schedule": {"at": choice}, "reply": reminder.text})
        return Reply(f"Snoozed until {job['nextRunText']}.", silent=True)
    try:
        await jobs.delete(call.chat.id, name)
    except NotFound:
        return Reply("Done.", silent=True)
    return Reply("Done, and no longer snoozed.", silent=True)


def _find(call: Invocation, name: str) -> Notice:
    for stored in reader.backward(call.chat.log.path, holding=name):
        record = stored.record
        if isinstance(record, Notice) and Button("Done", f"/{COMMAND} {name} done") in record.buttons:
            return record
    raise ClawError("That reminder is not in this chat.")
