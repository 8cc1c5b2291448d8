"""What is kept about one sub-agent, beside its log."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from hub.engine.chat import Chat
from hub.engine.messages import Incoming
from hub.workspace.files import Json, write_json

FILE = "subagent.json"


class _Saved(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Worktree(_Saved):
    origin: Path  # the parent's directory
    prefix: str  # where that lies in its repository
    base: str  # the commit it starts from


class Report(_Saved):
    """A stretch of the log whose results go to the parent together."""

    start: int = 0
    end: int = 0
    status: str = "interrupted"  # until a result says otherwise
    note: str = ""


class State(_Saved):
    agent: str
    task: str  # its first words
    created: float
    overrides: Json  # laid over the agent's settings in each turn
    limits: Json
    worktree: Worktree | None = None
    back: Incoming  # the message that will carry the result: to which agent and session, and under what limits
    cause: str  # the message from outside the tree that led to this
    runs: int = 0  # how many it has had for that cause
    report: Report = Report()  # the latest


class Subagent:
    def __init__(self, chat: Chat, parent: Chat, state: State) -> None:
        self.id, self.chat, self.parent, self.state = chat.id, chat, parent, state
        self.lock = asyncio.Lock()  # giving it work and reporting on it take turns
        self.waiters = 0  # while there is one, the result is not sent as a message
        self.stopped = False

    async def save(self) -> None:
        if not self.chat.log.closed:
            await asyncio.to_thread(write_json, self.chat.folder / FILE, self.state.model_dump(mode="json"))
