"""The sync loop. Its position moves only once the keys and the messages that came with it are on disk."""

import json
import secrets
import time
from dataclasses import replace
from datetime import datetime

from adapters.core.messages import Received
from adapters.core.platform import Inbox
from adapters.matrix.client import Client
from adapters.matrix.megolm import Megolm
from adapters.matrix.reading import HEARD, Reader, relation, sent_at
from adapters.matrix.rooms import Room, Rooms
from hub.api import Json

POLL_SECONDS = 25
KEY_WAIT = 60  # seconds that a message waits for its key, before the owner is told
PAGE = 100
SEEN = "👀"


class Receiver:
    def __init__(self, client: Client, megolm: Megolm, rooms: Rooms, inbox: Inbox, logged_in_at: datetime) -> None:
        self._client = client
        self._megolm = megolm
        self._rooms = rooms
        self._inbox = inbox
        self._logged_in_at = logged_in_at
        self._reader = Reader(client, megolm, rooms)
        self._position = rooms.file.path.stem  # its name: another bot or owner begins anew
        self._filter = _sync_filter()
        self._catching_up = True
        self._deadlines: dict[str, float] = {}  # of the events that wait for a key

    async def run(self) -> None:
        since = self._inbox.position(self._position)
        while True:
            sync = await self._sync(since)
            await self._take_in(sync, since)
            await self._rooms.file.save()
            await self._megolm.save()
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

    async def _take_in(self, sync: Json, since: str | None) -> None:
        await self._megolm.take_in(sync)
        rooms = sync.get("rooms", {})
        for room_id in rooms.get("leave", ()):
            self._rooms.forget(room_id)
        for room_id, kept in list(self._rooms.joined.items()):
            news = rooms.get("join", {}).get(room_id)
            if news or kept.get("waiting"):
                await self._take_in_room(room_id, news or {}, since)
        for room_id, invitation in rooms.get("invite", {}).items():
            await self._rooms.consider_invitation(room_id, invitation["invite_state"]["events"])

    async def _take_in_room(self, room_id: str, news: Json, since: str | None) -> None:
        kept = self._rooms.joined[room_id]
        events = await self._events(room_id, news.get("timeline", {}), None if "new" in kept else since)
        if "new" in kept or news.get("state", {}).get("events") or any("state_key" in each for each in events):
            await self._rooms.review(room_id)
        room = await self._rooms.room(room_id)
        events = [each for each in events if self._is_ours(each) and not self._is_old(each)]
        waiting: dict[str, Json] = kept.setdefault("waiting", {})
        owners = {each["event_id"]: each for each in events if self._is_heard(each)}
        waiting |= {name: each for name, each in owners.items() if not self._megolm.decrypted(room_id, each)}
        if waiting:
            await self._rooms.file.save()  # before any later message is stored, which would vouch for these
        late = [each for each in waiting.values() if self._has_waited_enough(room_id, each)]
        prompt = [each for name, each in owners.items() if name not in waiting]
        await self._pass_on(await self._read_all(room, late) + await self._sifted(room, prompt, events))
        for event in late:
            del waiting[event["event_id"]]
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

    def _has_waited_enough(self, room_id: str, event: Json) -> bool:
        deadline = self._deadlines.pop(event["event_id"], time.monotonic() + KEY_WAIT)
        if self._megolm.decrypted(room_id, event) or time.monotonic() >= deadline:
            return True
        self._deadlines[event["event_id"]] = deadline
        return False

    async def _read_all(self, room: Room, events: list[Json]) -> list[Received]:
        return [received for event in events if (received := await self._read(room, event))]

    async def _read(self, room: Room, event: Json) -> Received | None:
        try:
            return await self._reader.read(room, event)
        except (AttributeError, KeyError, TypeError, ValueError):  # no server checks the shape of an event's content
            unreadable = Received(event["event_id"], event["sender"], "", sent_at(event), private=not room.others)
            return replace(
                unreadable, conversation=self._rooms.conversation(room.id), unsupported="a malformed message"
            )

    async def _pass_on(self, news: list[Received]) -> None:
        for received in news:
            self._inbox.preview(received)
        for received in news:
            await self._inbox.accept(received)

    async def _sifted(self, room: Room, owners: list[Json], events: list[Json]) -> list[Received]:
        """A restored backup has an old position, from which the homeserver tells everything again."""
        news = await self._read_all(room, owners)
        if not self._catching_up:
            return news
        own = [each for each in events if each["sender"] == self._rooms.bot and "state_key" not in each]
        marked = {relation(each).get("event_id") for each in own if relation(each).get("key") == SEEN}
        earlier = [sent_at(each) for each in own if sent_at(each) < self._logged_in_at]
        last_word = max(earlier, default=self._inbox.since)
        history = [
            replace(each, marked=each.id in marked, followed=each.sent_at < last_word)
            for each in news
            if self._can_be_sifted(each)
        ]
        new = {each.id for each in await self._inbox.sift(history)}
        return [each for each in news if each.id in new or not self._can_be_sifted(each)]

    def _can_be_sifted(self, received: Received) -> bool:
        """An edit bears the id of an older message, and a room with others may be opened by a /chat in this backlog."""
        return received.kind != "edit" and (received.private or received.conversation in self._inbox.conversations)


def _sync_filter() -> str:
    """Each is unlike the last, or Synapse would give an answer from its cache, which lacks what has happened since."""
    nothing = {"not_types": ["*", secrets.token_hex(4)]}
    room = {"ephemeral": nothing, "account_data": nothing, "timeline": {"limit": 20}}
    return json.dumps({"presence": nothing, "account_data": nothing, "room": room})
