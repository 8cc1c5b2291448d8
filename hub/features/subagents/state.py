"""What is kept about one sub-agent, beside its log."""

import asyncio

from pydantic import BaseModel, ConfigDict

from hub.api import Chat, Json, Message, Worktree, write_json

FILE = "subagent.json"


class _Saved(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Report(_Saved):
    """A stretch of the log whose results go to the parent together."""

    start: int = 0
    end: int = 0
    status: str = "interrupted"  # until a result says otherwise
    note: str = ""


class SavedState(_Saved):
    agent: str
    task: str  # its first words
    created: float
    overrides: Json  # laid over the agent's settings in each turn
    limits: Json
    worktree: Worktree | None = None
    back: Message  # the message that will carry the result: to which agent and session, and under what limits
    cause: str  # the message from outside the tree that led to this
    runs: int = 0  # how many it has had for that cause
    report: Report = Report()  # the latest


class Subagent:
    def __init__(self, chat: Chat, parent: Chat, state: SavedState) -> None:
        self.id = chat.id
        self.chat = chat
        self.parent = parent
        self.state = state
        self.lock = asyncio.Lock()  # giving it work and reporting on it take turns
        self.waiters = 0  # while there is one, the result is not sent as a message
        self.stopped = False

    async def save(self) -> None:
        if not self.chat.log.closed:
            await asyncio.to_thread(write_json, self.chat.folder / FILE, self.state.model_dump(mode="json"))
