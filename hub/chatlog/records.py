"""The kinds of record that a log holds. `id` and `timestamp` are empty until a record is stored."""

from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from hub.workspace.files import Json

Outcome = Literal["answered", "failed", "stopped", "interrupted"]


def _name_in_the_log(name: str) -> str:
    return {"text": "content", "key": "origin"}.get(name) or to_camel(name)


@dataclass(frozen=True)
class Button:
    label: str
    command: str  # sent as if the owner had typed it


@dataclass(frozen=True)
class File:
    path: str  # relative to the chat's folder
    name: str = ""
    mime: str = ""
    size: int = 0
    voice: bool = False


@dataclass(frozen=True)
class Step:
    """Of an agent's checklist."""

    text: str
    state: Literal["todo", "doing", "done"]


@dataclass(frozen=True)
class Usage:
    """Of one turn. A driver whose CLI reports running totals subtracts the session's earlier ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    context_tokens: int | None = None
    context_window: int | None = None


@dataclass(frozen=True)
class Record:
    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(alias_generator=_name_in_the_log, validate_by_name=True)

    text: str = ""
    _: KW_ONLY
    id: str = ""
    timestamp: str = ""
    key: str = ""  # "<source>:…". Storing a record whose key was seen before does nothing
    reply_to: str = ""  # where answers go, in the sender's own terms; empty for everywhere the chat is shown
    files: tuple[File, ...] = ()

    @property
    def stored_at(self) -> float:
        """In seconds since 1970; 0 if the record doesn't say."""
        try:
            return datetime.fromisoformat(self.timestamp).timestamp()
        except (ValueError, OverflowError):
            return 0


@dataclass(frozen=True, kw_only=True)
class Message(Record):
    """Something for an agent or a command to deal with. It gets exactly one outcome."""

    typed: bool = False  # by the owner. Only such text reaches commands and routers
    hold_ms: int = 0  # a message that follows within this time joins the same turn
    more: bool = False  # more is probably coming, so even a warm agent waits for it
    sent_at: float = 0  # by the platform's clock, in seconds since 1970
    quoted: str = ""
    forwarded_from: str = ""
    agent: str = ""  # for this message alone, like `session`
    session: str = ""
    limits: Json = field(default_factory=dict)  # `Limits.model_dump()` of the run that caused this message
    continues: str = ""  # the id of the interrupted message that this one carries on from
    fallback: int = 0  # which of the agent's fallbacks carries on, counting from 1
    live: bool = False  # typed in a conversation, so it may answer a request or join a running turn
    answerable: tuple[str, ...] = ()  # the open requests that the owner had been shown when they sent it
    own_turn: bool = False  # nobody sent it: it stands for a turn that the agent's CLI began by itself
    extra: Json = field(default_factory=dict)  # for the sender's own hooks, under a key of its own
    format: int = 1  # of the workspace that stored it

    @property
    def from_owner(self) -> bool:
        return self.typed or bool(self.forwarded_from)

    def again(self, **changes: Any) -> "Message":
        """The same request as a new message."""
        new = replace(self, id="", timestamp="", key="", hold_ms=0, more=False, sent_at=0, own_turn=False)
        new = replace(new, live=False, answerable=())
        return replace(new, **changes)


@dataclass(frozen=True, kw_only=True)
class Edit(Record):
    """The new text of a message that was still waiting."""

    amends: str = ""


@dataclass(frozen=True, kw_only=True)
class Output(Record):
    """Something for the owner to read."""

    source: str = ""  # who says it, if not the agent
    message_id: str = ""  # the last message of the turn that it belongs to
    agent_id: str = ""
    earlier: tuple[str, ...] = ()  # what the agent said before this, and the owner has not been sent
    buttons: tuple[Button, ...] = ()
    ends_request: str = ""  # it only says what became of this request. A bot edits the request in its place
    silent: bool = False  # it causes no notification
    opens_chat: str = ""  # the owner goes on in this chat. The page links to it, and `clawmini chat` switches


@dataclass(frozen=True, kw_only=True)
class Notice(Output):
    """It settles no message."""

    role: str = "log"  # another program's records may have any other
    about: str = ""  # the platform's id of the message that it replies to
    request: str = ""  # the id of the request that it puts to the owner
    transcript: str = ""  # what a voice note said
    waiting: tuple[str, ...] = ()  # the messages that it announces as waiting


@dataclass(frozen=True, kw_only=True)
class Result(Output):
    """The outcome of one or more messages. If an agent answered, `text` is the last thing that it said."""

    outcome: Outcome = "answered"
    message_ids: tuple[str, ...] = ()
    already_sent: bool = False  # `text` went out with a request
    footer: str = ""  # the hub's own last line, such as what the turn changed
    error: str = ""
    continued: bool = False  # another message carries the work on
    session_id: str = ""
    answered_by: str = ""
    answered_in: str = ""  # a stand-in's session
    cwd: str = ""
    usage: Usage | None = None
    command: str = ""
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    content_file: str = ""  # the whole, where the record holds only the start
    stdout_file: str = ""
    stderr_file: str = ""
    original: bool = False  # written by the original clawmini, which named no agent or session


@dataclass(frozen=True, kw_only=True)
class StoredPlan:
    """What the log keeps of a plan. It has no `env`, which may hold secrets."""

    agent_id: str  # whose conversation it is
    session_id: str
    answered_by: str  # who runs, which for a stand-in is another
    answered_in: str
    fallback: int = 0
    workspace: str = ""
    directory: str = ""
    model: str | None = None
    limits: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Address:
    """Where a message goes, whatever the chat has chosen since."""

    agent: str
    model: str = ""  # empty for the agent's own
    session: str = ""  # empty for the chat's


@dataclass(frozen=True, kw_only=True)
class Mark(Record):
    """Bookkeeping, which no front end shows."""

    marked: tuple[str, ...] = ()  # the messages that it is about


@dataclass(frozen=True, kw_only=True)
class Started(Mark):
    """Stored before an agent or a command gets the messages. From here on they are never run afresh unasked."""

    plan: StoredPlan | None = None  # None for a command
    preamble_at: int = 0  # where the log ended when this run's preamble was made; 0 if it has none


@dataclass(frozen=True, kw_only=True)
class Acted(Mark):
    """The agent has used a tool."""

    said: tuple[str, ...] = ()  # since the last such mark, so that a crash loses none of it


@dataclass(frozen=True, kw_only=True)
class Requeued(Mark):
    """The turn was given up, and its messages wait again."""


@dataclass(frozen=True, kw_only=True)
class Parked(Mark):
    """The messages wait for a quota to return."""

    until: float = 0


@dataclass(frozen=True, kw_only=True)
class Unparked(Mark):
    """They need wait no longer."""


@dataclass(frozen=True, kw_only=True)
class Restored(Mark):
    """The log is a copy, and the messages may have run since it was made. They are never run unasked."""


@dataclass(frozen=True, kw_only=True)
class Addressed(Mark):
    """The chat is about to choose another agent, model or session."""

    address: Address | None = None  # None: the messages follow the chat


@dataclass(frozen=True, kw_only=True)
class Closed(Mark):
    """A request has ended. `text` is its final state."""

    request: str = ""


@dataclass(frozen=True, kw_only=True)
class Selected(Mark):
    """The choices that are ticked now, in a request that takes several."""

    request: str = ""
    numbers: tuple[int, ...] = ()  # counting from 1


@dataclass(frozen=True, kw_only=True)
class Called(Mark):
    """In a trace: the agent has called a tool. `text` is the call's title."""

    call: str = ""  # the CLI's id for it


@dataclass(frozen=True, kw_only=True)
class Returned(Mark):
    """In a trace: a call has ended. `text` is the start and the end of its output."""

    call: str = ""
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class Listed(Mark):
    """In a trace: the agent's checklist, as it stands now."""

    steps: tuple[Step, ...] = ()
