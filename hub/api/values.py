"""The frozen values that pass between the engine and everyone else."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hub.chatlog.records import Address, Message, Notice, Result, StoredPlan
from hub.drivers.contract import QuotaWindow, Step
from hub.runtime.text import quoted
from hub.workspace.agents import Agent
from hub.workspace.files import Json
from hub.workspace.limits import Limits
from hub.workspace.paths import Workspace


class State(enum.Enum):
    """Of a message that has no outcome yet."""

    WAITING = "waiting"
    TAKEN = "taken"  # by a turn or a command. This alone is not in the log
    STARTED = "started"
    PARKED = "parked"


@dataclass(frozen=True)
class Pending:
    """A message that has no outcome yet."""

    message: Message  # without its text and its quote, which stay on disk
    command: str  # the name after its slash, if the owner typed one
    offset: int  # of its record
    state: State = State.WAITING
    edit_id: str = ""  # of the record with its latest text
    edit_offset: int = 0
    address: Address | None = None
    announced_at: float = 0  # when the owner was first told that it waits
    plan: StoredPlan | None = None  # of its latest run
    started_offset: int = 0  # where its turn's first run was marked
    acted: bool = False  # a tool has run for it
    parked_until: float = 0
    parkings: int = 0
    has_stepped_aside: bool = False  # it is a slow command, which later ones need not wait for
    parked_untold: bool = False  # a turn has parked it, and has yet to store the notice that says so
    restored: bool = False  # it had no outcome in a backup that was put back

    @property
    def id(self) -> str:
        return self.message.id


@dataclass(frozen=True)
class Draft:
    """What a turn is asked to do. Hooks return a changed copy, so the log keeps what was typed."""

    chat_id: str
    messages: tuple[Message, ...]  # none if it only asks what the owner's next turn would be
    agent_id: str
    session_id: str = ""  # empty for the one that the chat has with that agent
    models: Mapping[str, str] = field(default_factory=dict)  # agent -> the model chosen for it
    overrides: Json = field(default_factory=dict)  # laid over the agent's settings
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits | None = None
    instructions: str = ""  # added to the agent's system prompt
    command: str = ""  # a shell command that runs in the agent's place, within its limits
    skipped: bool = False  # no agent runs, and the messages count as answered

    def about(self, notice: Notice) -> Notice:
        """The notice, for where this turn's answer will go."""
        last = self.messages[-1]
        return replace(notice, message_id=notice.message_id or last.id, reply_to=last.reply_to)


@dataclass(frozen=True)
class Plan:
    """Who runs, where and within what limits. If any of it changes, a warm process is replaced."""

    chat_id: str
    agent: Agent  # with its folder, model and limits as they are in force
    session_id: str
    for_agent_id: str  # whose conversation it is. These two differ from the ones above for a stand-in
    for_session_id: str
    instructions: str = ""
    tools: bool = True
    command: str = ""  # the shell command that runs in the agent's place. No model is called then
    fallback: int = field(default=0, compare=False)  # which of that agent's fallbacks it is, counting from 1

    def stored(self, workspace: Workspace) -> StoredPlan:
        return StoredPlan(
            agent_id=self.for_agent_id,
            session_id=self.for_session_id,
            answered_by=self.agent.id,
            answered_in=self.session_id,
            fallback=self.fallback,
            workspace=str(workspace.root),
            directory=str(self.agent.directory),
            model=self.agent.settings.model,
            limits=Limits.of(self.agent.settings).model_dump(exclude={"wrapper"}),  # a command may hold a secret
        )


class Phase(enum.Enum):
    PREPARING = "preparing"
    QUEUED = "queued"  # for its session, or for a slot
    RUNNING = "running"
    ASKING = "asking"
    FINISHING = "finishing"
    DONE = "done"


@dataclass(frozen=True)
class TurnView:
    """A turn at one moment. `chat.changed` fires when there is a newer one."""

    number: int  # no other turn of this hub has it
    id: str  # of the last message that it began with
    reply_to: str
    messages: tuple[Message, ...]  # without their texts. Those that join it are added once the agent has them
    phase: Phase
    ending: bool  # it was halted, or its agent has finished
    began: float
    plan: Plan | None  # once an agent has been given the messages
    tool: str
    text: str  # the end of what the agent has written so far
    checklist: tuple[Step, ...] = ()  # the agent's own
    actions: tuple[str, ...] = ()  # the titles of its last few tool calls, oldest first
    tool_times: tuple[tuple[float, float], ...] = ()  # from when to when some tool ran; to infinity if one still does


@dataclass(frozen=True)
class Settled:
    """An outcome, once it is on disk."""

    messages: tuple[Message, ...]  # without their texts
    result: Result
    plan: Plan | None  # of the last run, if an agent ran in this hub
    quota: tuple[QuotaWindow, ...] = ()  # if its CLI reported any


@dataclass(frozen=True)
class Stopped:
    ran: bool  # whether anything was at work
    dropped: int  # messages that waited


class RequestKind(enum.Enum):
    APPROVAL = "approval"  # it has the choices "once" and "deny". Typed text refuses it, unless that is a plain yes
    QUESTION = "question"  # typed text is the answer


@dataclass(frozen=True)
class Choice:
    label: str
    value: str
    final_state: str  # what the request reads once this is chosen
    command: str = ""  # what its button sends, with {} for the request's id. By default /answer with its number


@dataclass(frozen=True)
class Request:
    """Anything that a turn needs the owner to decide."""

    kind: RequestKind
    text: str  # it follows the name of who asks
    choices: tuple[Choice, ...]
    if_unanswered: str  # it follows "No answer in 10 minutes"
    multiple: bool = False  # each choice toggles, until Done is pressed


@dataclass(frozen=True)
class Answer:
    choices: tuple[Choice, ...] = ()
    text: str = ""  # the owner's own words

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(choice.value for choice in self.choices)

    @property
    def final_state(self) -> str:
        if len(self.choices) > 1:
            return f"You chose: {', '.join(choice.label for choice in self.choices)}"
        if not self.choices:
            return f"You answered: {quoted(self.text)}"
        return self.choices[0].final_state + (f" You said: {quoted(self.text)}" if self.text else "")


@dataclass(frozen=True)
class OpenRequest:
    id: str
    chat_id: str  # where it is shown
    request: Request
    selected: tuple[int, ...] = ()  # the numbers of the choices that are ticked


@dataclass(frozen=True)
class Provision:
    """What a plug-in gives an agent's process."""

    env: Mapping[str, str] = field(default_factory=dict)
    instructions: str = ""
