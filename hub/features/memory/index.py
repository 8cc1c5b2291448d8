"""Keeps the index up to date in the background, and searches it."""

import asyncio
import time
from sqlite3 import Connection

from hub.api import ClawError, Health, Hub, Json, at_most
from hub.api.endpoints import EndpointError
from hub.api.memory import SHARED
from hub.features.memory import embeddings, indexing, queries, vectors, words
from hub.features.memory.backlog import Backlog
from hub.features.memory.database import Database
from hub.features.memory.queries import Query
from hub.features.memory.shelf import Shelf

QUIET = 0.2  # seconds without a new record, for which indexing waits
LONGEST_WAIT = 2.0
CATCH_UP = 0.25  # seconds that a search spends on what is not indexed yet
QUERY_SECONDS = 4.0
LOOK_SECONDS = 300.0  # for memories edited by hand and a changed model, when nothing else wakes the embedder
EMBED_AT_ONCE = 32


class Index:
    def __init__(self, hub: Hub, shelf: Shelf, backlog: Backlog) -> None:
        self._hub = hub
        self._shelf = shelf
        self._backlog = backlog
        self._db = Database(backlog.database, self._emptied)
        # The chats whose logs may have grown, in turn. The mark is replaced when one grows again.
        self.behind = dict.fromkeys(backlog.chats(), object())
        self._outage_until = self._busy_at = 0.0
        self._unembedded = asyncio.Event()

    def touch(self, chat_id: str) -> None:
        self.behind[chat_id] = object()
        self._busy_at = time.monotonic()

    def _emptied(self) -> None:
        self.behind = dict.fromkeys(self._hub.chats, object())
        self._backlog.touch(urgent=True)

    async def close(self) -> None:
        await self._db.close()

    async def keep_up(self, health: Health) -> None:
        indexed = await self._db.run(indexing.owners, "message")
        self.behind |= dict.fromkeys(indexed, object())  # some may have been deleted while no hub ran
        while True:
            await self._db.run(self._take_memories, None)
            while chat_id := next(iter(self.behind), None):
                await self._give_way()
                await self._advance(chat_id)
            await self._backlog.cleared()
            health.ok()
            self._unembedded.set()
            await self._backlog.wait()

    async def _give_way(self) -> None:
        deadline = time.monotonic() + LONGEST_WAIT
        while (rest := min(self._busy_at + QUIET, deadline) - time.monotonic()) > 0:
            await asyncio.sleep(rest)

    async def _advance(self, chat_id: str) -> None:
        """One batch. A chat with more goes to the back, so that a long log holds up no other."""
        commands = {command.name for command in self._hub.commands if command.handler}
        mark = self.behind.get(chat_id)
        more = await self._db.run(indexing.index_log, chat_id, self._hub.workspace.chat_log(chat_id), commands)
        if chat_id in self.behind and (self.behind.pop(chat_id) is not mark or more):
            self.behind[chat_id] = object()

    def _take_memories(self, db: Connection, agent_id: str | None) -> bool:
        """Whether there are any."""
        agents = [agent_id, SHARED] if agent_id else {*self._shelf.agents(), *indexing.owners(db, "memory")}
        shelves = {agent: self._shelf.memories(agent) for agent in agents}
        for agent, memories in shelves.items():
            indexing.index_memories(db, agent, memories)
        return any(shelves.values())

    async def keep_embedding(self, health: Health) -> None:
        """Whatever has no vector from the current model gets one, so an outage or a new model only delays that."""
        while True:
            self._unembedded.clear()
            if service := embeddings.configured(self._hub.workspace):
                await self._db.run(self._take_memories, None)
                while wanting := await self._db.run(vectors.wanting, service.model, EMBED_AT_ONCE):
                    found = await service.embed_each([text for _, text in wanting])
                    await self._db.run(vectors.store, service.model, wanting, found)
                    self._outage_until = 0
                    if service != embeddings.configured(self._hub.workspace):
                        self._unembedded.set()
                        break
            health.ok()
            async with at_most(LOOK_SECONDS):
                await self._unembedded.wait()

    async def _meaning(self, text: str) -> tuple[str, list[float] | None]:
        """The model's name and the text's vector, if there is a service that answers."""
        try:
            service = embeddings.configured(self._hub.workspace)
            if service and time.monotonic() >= self._outage_until:
                self._unembedded.set()
                return service.model, (await service.embed([text], QUERY_SECONDS))[0]
        except ClawError as error:  # words still work, and the embedder's health tells of it
            self._hub.supervisor.watch("embeddings", quiet=True).failed(str(error))
            unreachable = isinstance(error, EndpointError) and not error.answered
            self._outage_until = time.monotonic() + (30 if unreachable else 0)
        return "", None

    async def _catch_up(self, chat_id: str | None, deadline: float) -> None:
        """Index what is new in that chat or, without one, in the chats that changed last."""
        while time.monotonic() < deadline:
            name = chat_id or next(reversed(self.behind), "")
            if name not in self.behind:
                return
            await self._advance(name)

    async def search(self, text: str, agent_id: str | None, chat_id: str | None, limit: int) -> list[Json]:
        phrases = words.phrases(text)
        model, vector = await self._meaning(text) if phrases else ("", None)
        query = Query(phrases, limit, agent_id, chat_id, model, vector)
        self._backlog.touch(urgent=True)  # for what this search has no time for
        deadline = time.monotonic() + CATCH_UP
        while True:
            await self._catch_up(chat_id, deadline)
            before = self.behind
            hits = await self._db.run(lambda db: queries.find(db, query, self._take_memories(db, agent_id)))
            if self.behind is before:  # otherwise the file had gone, and the index has just started again
                return [hit for hit in hits if hit["kind"] == "memory" or hit["chatId"] in self._hub.chats]
