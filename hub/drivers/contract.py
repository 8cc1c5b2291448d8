"""What the engine and a driver know of each other."""

import enum
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from hub.chatlog.records import Step as Step
from hub.chatlog.records import Usage as Usage
from hub.processes.launcher import Launcher
from hub.workspace.agents import Agent
from hub.workspace.files import storing
from hub.workspace.paths import Workspace
from hub.workspace.sessions import Session
from hub.workspace.settings import Access, AgentSettings


@dataclass(frozen=True)
class Part:
    text: str
    typed: bool = False  # by the owner. Anything else must not be read by the CLI as a command or an @file


@dataclass(frozen=True)
class Prompt:
    parts: tuple[Part, ...]
    images: tuple[Path, ...] = ()  # named in the text too, for a CLI that takes no pictures

    @property
    def command(self) -> str:
        """The name in `/name args`, if the prompt begins with that and the owner typed it."""
        first = next((part for part in self.parts if part.text), Part(""))
        found = re.match(r"/([\w:.-]+)(\s|$)", first.text)
        return found[1] if found and first.typed else ""

    @property
    def arguments(self) -> str:
        """What follows `command`."""
        return self.render().removeprefix(f"/{self.command}").strip()

    def render(self, defuse: Callable[[str], str] = str) -> str:
        return "\n\n".join(part.text if part.typed else defuse(part.text) for part in self.parts if part.text)


@dataclass(frozen=True)
class SessionStarted:
    """The conversation can be resumed from now on, with the CLI's own id if it has one."""

    id: str | None


@dataclass(frozen=True)
class Text:
    """More of what the agent is writing, to show as progress."""

    delta: str


@dataclass(frozen=True)
class Passage:
    """A finished piece of what the agent says to the owner. It comes before the tool or the request that follows it."""

    text: str


@dataclass(frozen=True)
class Tool:
    title: str  # one line, such as "Bash: make test"
    id: str = ""  # the CLI's own for this call


@dataclass(frozen=True)
class ToolEnded:
    """What came of the `Tool` with this id. A call that was cut off may have none."""

    id: str
    failed: bool  # it reported an error, exited with one, or was refused
    output: str  # what it printed or returned, as far as the CLI says


@dataclass(frozen=True)
class Checklist:
    steps: tuple[Step, ...]  # the whole list, each time


@dataclass(frozen=True)
class QuotaWindow:
    name: str  # such as "5-hour" or "weekly"
    used: float  # from 0 to 1
    resets_at: datetime | None


@dataclass(frozen=True)
class Quota:
    """How much of a subscription is used."""

    windows: tuple[QuotaWindow, ...]


Event = SessionStarted | Text | Passage | Tool | ToolEnded | Checklist | Quota


@dataclass(frozen=True)
class CliCommand:
    """A skill or a command of the CLI's, which runs when the owner types `/name args`."""

    name: str
    help: str


@dataclass(frozen=True)
class Offer:
    """What the CLI said it offers, as far as it did."""

    models: tuple[str, ...] = ()
    efforts: tuple[str, ...] = ()  # for the model in use
    commands: tuple[CliCommand, ...] = ()


@dataclass(frozen=True)
class BackgroundTask:
    id: str
    title: str
    output: str  # only the latest
    has_ended: bool = False


@dataclass(frozen=True)
class Permission:
    tool: str
    detail: str  # the whole command or change
    scope: str  # "Allow for this session" covers later requests with the same tool and scope
    command: str = ""  # if it is a shell command that asks for nothing more, so that a rule can cover it


@dataclass(frozen=True)
class Decision:
    allowed: bool
    reason: str = ""  # the owner's own words, for the agent

    def __bool__(self) -> bool:
        return self.allowed


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]
    multiple: bool = False


class Asker(Protocol):
    async def permit(self, request: Permission) -> Decision:
        """Ask the owner. The engine applies the mode, remembered answers and the time limit."""

    async def ask(self, question: Question) -> str | None:
        """The owner's choices, with commas between them, or their own words. None if there were none in time."""

    async def review(self, proposal: str) -> Decision:
        """Put a plan to the owner. A refusal with a reason asks for a new one, and one without cancels it."""


class Listener(Asker, Protocol):
    def emit(self, event: Event) -> None: ...


class Next(enum.Enum):
    """What to do about a failure."""

    RETRY = enum.auto()
    WAIT_FOR_QUOTA = enum.auto()
    LOG_IN = enum.auto()
    NEW_SESSION = enum.auto()
    GIVE_UP = enum.auto()


@dataclass(frozen=True)
class Failure:
    next: Next
    reason: str  # for the user: what happened and what to do
    resets_at: datetime | None = None


@dataclass(frozen=True)
class RunResult:
    text: str = ""  # the last passage. A driver that gives no `Passage` events puts the whole answer here
    failure: Failure | None = None
    usage: Usage | None = None
    totals: dict[str, float] = field(default_factory=dict)  # comes back as `Setup.session.totals`
    command: str = ""
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    text_file: Path | None = None  # the whole answer, when `text` is only its start
    stdout_file: Path | None = None  # the whole, when it passed the limit for a record
    stderr_file: Path | None = None


@dataclass(frozen=True)
class Traits:
    """What one agent's CLI can do."""

    warm: bool = False  # the process outlives a turn, reports its tools, and can be interrupted
    honours: frozenset[Literal["model", "prompt", "temperature", "max_turns", "effort"]] = frozenset()
    enforces: frozenset[Access] = frozenset({"full"})  # by its own tool lists, without the sandbox
    remembers: bool = True  # a resumed session knows its earlier turns
    prompt_bytes: int | None = None  # the most that it is sure to read of a prompt
    steers: bool = False  # a message can join a running turn
    announces_tools: bool = False  # a `Tool` event comes before the tool runs, so none ran if there was none
    own_sandbox: bool = False  # without the hub's, its own holds `approvals: auto`, and it asks only to leave that
    reports_background: bool = False  # the CLI itself tells the agent when a background task ends
    reports_cost: bool = False  # in dollars
    unasked: bool = False  # it runs tools without a way to ask, so it needs the sandbox or `approvals: never`
    state: tuple[str, ...] = ()  # the CLI's own state, which the sandbox leaves writable
    program: str = ""  # what must be on PATH
    install: str = ""  # the command that installs it
    resume: tuple[str, ...] = ()  # the command that resumes a session in a terminal, less the id


@dataclass(frozen=True)
class Setup:
    """Everything that is fixed for the life of an agent's process."""

    workspace: Workspace
    chat_id: str
    session_id: str
    agent: Agent  # with the limits and the fallback in force
    traits: Traits
    session: Session | None  # None: start a new one
    env: Mapping[str, str]  # to add to the inherited one: the agent's, CLAW_*, and a PATH with `clawmini-lite`
    instructions: str  # about the phone and `clawmini-lite`; `agent.settings.prompt` is not in it
    scratch: Path  # for the driver's files; readable in the sandbox, and removed when the conversation closes
    launcher: Launcher
    may_connect: Callable[[str, int], Awaitable[bool]] | None = None  # asks about a public host and port
    tools: bool = True  # False: the model is offered no tool at all, as when it summarises

    @property
    def resumed_id(self) -> str | None:
        """The CLI's own id for the session."""
        return self.session.native_id if self.session else None

    def scratch_file(self, name: str, text: str) -> Path:
        path = self.scratch / name
        with storing(path):
            path.write_text(text, "utf-8")
        return path


class Conversation(Protocol):
    """One session with one agent. `run` reports failures in its result, or raises ClawError."""

    @property
    def alive(self) -> bool:
        """Whether it can take another turn."""

    @property
    def pid(self) -> int | None:
        """Of the process that outlives turns, if there is one."""

    async def run(self, prompt: Prompt, listener: Listener) -> RunResult:
        """The turn that answers this prompt. If this is cancelled, the engine calls `close`."""

    async def steer(self, prompt: Prompt) -> bool:
        """Adds a message to the running `run` or `follow`, if `Traits.steers`. Several keep their order.

        True once the agent has taken it in: that call then answers it too. False only if the CLI will never run it.
        It returns no later than that call.
        """

    @property
    def has_own_turn(self) -> bool:
        """Whether the CLI has begun a turn by itself that `follow` has not taken yet. It may be over already."""

    async def wait_for_own_turn(self) -> bool:
        """True once `has_own_turn`. False once the process has ended and left none."""

    async def follow(self, listener: Listener) -> RunResult:
        """Like `run`, for the oldest such turn. The listener first gets the events and the requests that it missed."""

    async def interrupt(self) -> None:
        """Make `run` or `follow` return soon, keeping the process and the session."""

    def suspend(self, suspended: bool) -> None:
        """Hold the process still, or let it go on. `close` works either way."""

    async def offer(self) -> Offer: ...

    async def background(self) -> tuple[BackgroundTask, ...]:
        """The CLI's own background tasks. If it does not tell the agent when one ends, that one is given once more."""

    async def stop_background(self, task_id: str) -> None: ...

    async def close(self) -> None:
        """End the process and its children."""


class Driver(Protocol):
    def traits(self, settings: AgentSettings) -> Traits: ...

    async def open(self, setup: Setup) -> Conversation: ...
