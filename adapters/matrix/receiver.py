"""The sync loop. Its position moves only once the keys and the messages that came with it are on disk."""

import asyncio
import json
import secrets
import time
from contextlib import suppress
from dataclasses import replace

from adapters.core.errors import PlatformError
from adapters.core.messages import DM, Received
from adapters.core.pieces import nonce
from adapters.core.platform import Inbox
from adapters.matrix.client import Client
from adapters.matrix.device import ONE_TIME, Device
from adapters.matrix.identity import Owner
from adapters.matrix.megolm import ENCRYPTED, Megolm
from adapters.matrix.reading import HEARD, NO_KEY, NOT_TRUSTED, PREFIX, Reader, Unheard, relation, sent_at
from adapters.matrix.rooms import Room, Rooms
from adapters.matrix.service import CHANGED_IDENTITY
from hub.api import Json, cancel

POLL_SECONDS = 25
PREVIEW_EVERY = 2  # seconds between looks for a /stop, while a message can't be stored
KEY_WAIT = 60  # seconds that a message waits for its key, before the owner is told
PAGE = 100
SEEN = "👀"


class Receiver:
    def __init__(
        self, client: Client, device: Device, owner: Owner, megolm: Megolm, rooms: Rooms, inbox: Inbox
    ) -> None:
        self._client = client
        self._device = device
        self._owner = owner
        self._megolm = megolm
        self._rooms = rooms
        self._inbox = inbox
        self._reader = Reader(client, megolm, rooms)
        self._position = rooms.file.path.stem  # its name: another bot or owner begins anew
        self._filter = sync_filter()
        self._catching_up = True
        self._deadlines: dict[str, float] = {}  # of the events that wait for a key
        self._pressed: dict[str, Received] = {}  # seen in a preview: a Stop deletes the message that says what it means

    async def run(self) -> None:
        since = self._inbox.position(self._position)
        while True:
            sync = await self._sync(since)
            previewing = asyncio.create_task(self._preview(since))
            try:
                await self._take_in(sync, since)
            finally:
                await cancel(previewing)
            await self._tell_news()
            for changed in (self._owner.file, self._rooms.file, self._device):
                await changed.save()
            left = sync.get("device_one_time_keys_count", {}).get(ONE_TIME, 0)
            await self._device.top_up(left, ONE_TIME in sync.get("device_unused_fallback_key_types", [ONE_TIME]))
            since = sync["next_batch"]
            if sync.get("rooms") or sync.get("to_device"):  # an idle bot leaves the disk alone
                await self._inbox.advance(self._position, sync["next_batch"])
            self._catching_up = self._catching_up and any(sync.get("rooms", {}).values())
            if not self._catching_up:
                await self._inbox.alive()

    async def _sync(self, since: str | None) -> Json:
        seconds: float = 0 if self._catching_up else POLL_SECONDS
        if any(kept.get("waiting") for kept in self._rooms.joined.values()):
            seconds = min(seconds, KEY_WAIT / 10)
        query = {"filter": self._filter, "timeout": round(seconds * 1000)}
        return dict(await self._client.get("sync", query=query | {"since": since} if since else query))

    async def _preview(self, since: str | None) -> None:
        """A sync from the same position confirms nothing."""
        while since:
            await asyncio.sleep(PREVIEW_EVERY)
            with suppress(PlatformError):
                sync = await self._client.get("sync", query={"filter": sync_filter(), "since": since})
                await self._megolm.take_in(sync)
                joined = sync.get("rooms", {}).get("join", {})
                for room_id in joined.keys() & self._rooms.joined.keys():
                    events = [each for each in _timeline(joined[room_id]) if self._is_heard(each)]
                    news, _ = await self._read_all(await self._rooms.room(room_id), events)
                    self._pressed |= {each.id: each for each in news if each.kind == "action"}
                    for received in news:
                        self._inbox.preview(received)

    async def _tell_news(self) -> None:
        """In the DM: that the owner's identity has changed, and the welcome that pairing left."""
        kept = self._owner.file.data
        keys = self._owner.identity.keys_to_pin
        with suppress(PlatformError):  # it is tried again after the next sync
            if self._owner.has_changed and kept.get("warnedOf") != keys:
                room, _ = await self._rooms.place(DM)
                await self._rooms.warn(room.id, CHANGED_IDENTITY, nonce(keys))
                kept["warnedOf"] = keys
            if welcome := kept.get("welcome"):
                room, _ = await self._rooms.place(DM)
                await self._rooms.send(room, {"msgtype": "m.text", "body": welcome["text"]}, welcome["transaction"])
                del kept["welcome"]

    async def _take_in(self, sync: Json, since: str | None) -> None:
        await self._megolm.take_in(sync)
        rooms = sync.get("rooms", {})
        for room_id in rooms.get("leave", ()):
            self._rooms.forget(room_id)
        for room_id, news in rooms.get("join", {}).items():
            self._adopt(room_id, _timeline(news))
        for room_id, kept in list(self._rooms.joined.items()):
            news = rooms.get("join", {}).get(room_id)
            if news or kept.get("waiting"):
                await self._take_in_room(room_id, news or {}, since)
        for room_id, invitation in rooms.get("invite", {}).items():
            await self._rooms.consider_invitation(room_id, invitation)

    def _adopt(self, room_id: str, events: list[Json]) -> None:
        """Take up a room that the bot joined in another workspace, or after a backup, once the owner writes there."""
        has_news = any(self._is_heard(each) and not self._is_old(each) for each in events)
        if has_news and room_id not in self._rooms.joined:
            self._rooms.joined[room_id] = {"new": True}
            self._catching_up = True  # so that its history is sifted
            self._inbox.behind()

    async def _take_in_room(self, room_id: str, news: Json, since: str | None) -> None:
        kept = self._rooms.joined[room_id]
        events = await self._events(room_id, news.get("timeline", {}), None if "new" in kept else since)
        if "new" in kept or news.get("state", {}).get("events") or any("state_key" in each for each in events):
            await self._rooms.review(room_id)
        room = await self._rooms.room(room_id)
        events = [each for each in events if self._is_ours(each) and not self._is_old(each)]
        own = [each for each in events if each["sender"] == self._rooms.bot and "state_key" not in each]
        waiting: dict[str, Json] = kept.setdefault("waiting", {})
        owners = {each["event_id"]: each for each in events if self._is_heard(each)}
        keyless = {name for name, each in owners.items() if self._lacks_key(room_id, each)}
        marked = _marked(own)  # read before a backup was restored, which lacks their keys
        waiting |= {name: each for name, each in owners.items() if name in keyless and name not in marked}
        if waiting:
            await self._rooms.file.save()  # before any later message is stored, which would vouch for these
        late = [each for each in waiting.values() if self._has_waited_enough(room_id, each)]
        prompt = [each for name, each in owners.items() if name not in waiting and name not in keyless]
        await self._pass_on(room, late, prompt, own)
        for event in late:
            del waiting[event["event_id"]]
            del self._deadlines[event["event_id"]]
        kept.pop("new", None)
        if not room.has_owner:
            await self._rooms.leave(room_id)

    async def _events(self, room_id: str, timeline: Json, since: str | None) -> list[Json]:
        """Oldest first, and with those that the sync left out. None is from before the bot was invited."""
        events: list[Json] = timeline.get("events", [])
        start = timeline.get("prev_batch") if timeline.get("limited") or not since else None
        while start and not any(self._is_invitation(each) or self._is_old(each) for each in events):
            query = {"dir": "b", "from": start, "limit": PAGE} | ({"to": since} if since else {})
            page = await self._client.get("rooms", room_id, "messages", query=query)
            events = [*reversed(page["chunk"]), *events]
            start = page.get("end") if page.get("end") != start else None
        return events[max((at for at, each in enumerate(events) if self._is_invitation(each)), default=0) :]

    def _is_ours(self, event: Json) -> bool:
        return event["sender"] in (self._rooms.owner, self._rooms.bot)

    def _is_old(self, event: Json) -> bool:
        """Anyone else's homeserver may give an event any time, even one that is no date."""
        return self._is_ours(event) and sent_at(event) < self._inbox.since

    def _is_invitation(self, event: Json) -> bool:
        return event.get("state_key") == self._rooms.bot and event["content"].get("membership") == "invite"

    def _is_heard(self, event: Json) -> bool:
        """The content of a deleted event is empty."""
        return event["sender"] == self._rooms.owner and event["type"] in HEARD and bool(event["content"])

    def _lacks_key(self, room_id: str, event: Json) -> bool:
        return event["type"] == ENCRYPTED and not self._megolm.decrypted(room_id, event)

    def _has_waited_enough(self, room_id: str, event: Json) -> bool:
        deadline = self._deadlines.setdefault(event["event_id"], time.monotonic() + KEY_WAIT)
        return not self._lacks_key(room_id, event) or time.monotonic() >= deadline

    async def _pass_on(self, room: Room, late: list[Json], prompt: list[Json], own: list[Json]) -> None:
        events = {each["event_id"]: each for each in late + prompt}
        news, unheard = await self._read_all(room, list(events.values()))
        if self._catching_up:
            news = await self._sifted(news, {each["event_id"] for each in late}, own)
        for received in news:
            self._inbox.preview(received)
        for received in news:
            await self._inbox.accept(received)
            await self._megolm.spend(room.id, events[received.revision or received.id])
        if any(reason == NO_KEY for reason, _ in unheard):
            await self._megolm.ask_for_keys()
        for reason, event in unheard:
            if reason == NO_KEY or self._is_for_the_bot(room, event):
                await self._report(room, reason, event)
        for event in events.values():
            await self._megolm.spend(room.id, event)

    async def _read_all(self, room: Room, events: list[Json]) -> tuple[list[Received], list[tuple[str, Json]]]:
        """What is new to the hub, and each event that is not heard, with the reason."""
        news = []
        unheard = []
        steps = set()
        for event in events:
            if decrypted := self._megolm.decrypted(room.id, event):
                if decrypted.is_spent or decrypted.step in steps:
                    continue
                steps.add(decrypted.step)
            try:
                if received := self._pressed.get(event["event_id"]) or await self._reader.read(room, event):
                    news.append(received)
            except Unheard as reason:
                unheard.append((str(reason), event))
        return news, unheard

    def _is_for_the_bot(self, room: Room, event: Json) -> bool:
        """Among other people, that takes a command, or a chat in the room or in one of its threads."""
        places = (room.id, self._rooms.conversation(room.id))
        has_chat = any(each.startswith(places) for each in self._inbox.conversations)
        decrypted = self._megolm.decrypted(room.id, event)
        content = decrypted.event["content"] if decrypted else event["content"]
        return not room.others or has_chat or str(content.get("body")).startswith((PREFIX, "/"))

    async def _report(self, room: Room, reason: str, event: Json) -> None:
        if reason == NOT_TRUSTED and self._owner.has_changed:
            reason = f"This was not run. {CHANGED_IDENTITY}"
        await self._rooms.warn(room.id, reason, nonce("unheard", event["event_id"]), about=event["event_id"])

    async def _sifted(self, news: list[Received], late: set[str], own: list[Json]) -> list[Received]:
        """A restored backup has an old position, from which the homeserver tells everything again."""
        marked = _marked(own)
        history = [each for each in news if self._can_be_sifted(each) and each.id not in late]
        history = [replace(each, marked=each.id in marked) for each in history]
        new = late | {each.id for each in await self._inbox.sift(history, map(sent_at, own))}
        return [each for each in news if each.id in new or not self._can_be_sifted(each)]

    def _can_be_sifted(self, received: Received) -> bool:
        """An edit bears the id of an older message, and a room with others may be opened by a /chat in this backlog."""
        return received.kind != "edit" and (received.private or received.conversation in self._inbox.conversations)


def _timeline(news: Json) -> list[Json]:
    return list(news.get("timeline", {}).get("events", ()))


def _marked(own: list[Json]) -> set[str]:
    """The events that the bot has marked as stored."""
    return {str(relation(each).get("event_id")) for each in own if relation(each).get("key") == SEEN}


def sync_filter() -> str:
    """Each is unlike the last, or Synapse would give an answer from its cache, which lacks what has happened since."""
    nothing = {"not_types": ["*", secrets.token_hex(4)]}
    room = {"ephemeral": nothing, "account_data": nothing, "timeline": {"limit": 20}}
    return json.dumps({"presence": nothing, "account_data": nothing, "room": room})
