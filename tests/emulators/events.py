"""What the chat emulators share: a record of everything the bot did, and ways to wait for it."""

import asyncio
import time
from dataclasses import dataclass, field
from email.utils import formatdate

TIMEOUT = 30
CLOCK_AHEAD = 0  # seconds by which the services' clock is ahead of this machine's


def service_time():
    return time.time() + CLOCK_AHEAD


async def set_date(request, response):
    response.headers["Date"] = formatdate(service_time(), usegmt=True)


@dataclass(frozen=True)
class Event:
    kind: str  # send, edit, delete, typing, reaction, answer, rejected (text: the error), or a platform's own
    user_id: int
    message_id: int
    text: str  # as the user sees it, without markup
    raw: dict  # the request's parameters
    buttons: dict[str, str] = field(default_factory=dict)  # label -> data
    files: dict[str, bytes] = field(default_factory=dict)
    entities: list[dict] = field(default_factory=list)  # Telegram only
    thread: int = 0  # the topic, server channel or thread; 0 in the DM itself
    silent: bool = False  # sent without a notification
    at: float = field(default_factory=time.monotonic)


async def until(condition, timeout=TIMEOUT, explain=lambda: "the condition never held"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(explain())
        await asyncio.sleep(0.005)
    return found


class Recorder:
    splits_pastes = True  # its app sends a long text as several messages

    def __init__(self):
        self.events: list[Event] = []

    def of_kind(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    @property
    def sent(self):
        return self.of_kind("send", "edit")

    async def wait_for(self, predicate, timeout=TIMEOUT):
        """The first event, past or future, that satisfies `predicate`."""
        return await until(
            lambda: next(filter(predicate, self.events), None),
            timeout,
            lambda: f"no such event; the last were {[(e.kind, e.text[:120]) for e in self.events[-10:]]}",
        )

    async def said(self, fragment, timeout=TIMEOUT):
        """The first new message from the bot that holds `fragment`."""
        return await self.wait_for(lambda event: event.kind == "send" and fragment in event.text, timeout)
