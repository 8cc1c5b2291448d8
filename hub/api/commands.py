"""The one table of chat commands, from which every menu and help text is made."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from hub.api.chat import Chat
from hub.api.registry import Registry
from hub.chatlog.records import Button, File, Message
from hub.runtime.text import split_command


@dataclass(frozen=True)
class Invocation:
    chat: Chat
    args: str
    message: Message
    # For a command that may be slow: from this call on, later commands pass it. The chat's turns still wait for it.
    step_aside: Callable[[], None]


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()
    silent: bool = False  # it causes no notification
    ends_request: str = ""  # see `Output`
    opens_chat: str = ""  # see `Output`


OWN_WORDS = "(own words)"  # the command that gets typed text which answers a request. Nobody can type its name
BUILT_IN = "clawmini:"  # before a command's name, it reaches the hub's command even if the owner has one of that name
# Every other command gives way to the owner's own, so that a new one takes no name away from anybody.
RESERVED = frozenset(
    {"help", "status", "stop", "interrupt", "retry", "cancel", "approve", "deny", "answer", "agent", "diff", "handoff"}
    | {"usage", "jobs", "tasks", "managed", "compact", "tts", "model", "memory", "search", "chat"}
)


def follow_up_key(command_id: str) -> str:
    """For the message that a command sends on in the owner's name. A terminal then waits for that too."""
    return f"follow-up:{command_id}"


@dataclass(frozen=True)
class Command:
    name: str
    help: str  # empty for a command that only buttons send
    # It skips the queue, but a chat's commands run one by one, so it must be quick or step aside.
    # A ClawError is shown to the owner. With no handler, the message takes its place in the queue, for a router.
    handler: Callable[[Invocation], Awaitable[Reply | str]] | None = None
    group: str = ""  # the heading that it has in /help; empty for an everyday command
    urgent: bool = False  # it passes other commands that are slow
    stops: bool = False  # it stops the chat, which is done even if the disk has no room for the message
    switches: bool = False  # it may switch the conversation to another chat, so what follows it waits for it


class CommandTable(Registry[Command]):
    def __init__(self) -> None:
        super().__init__()
        self.per_chat: Registry[Callable[[str], Iterable[Command]]] = Registry()
        self.owners: Registry[Callable[[str], bool]] = Registry()  # whether the owner has a command of this name

    def _gives_way(self, name: str) -> bool:
        return name not in RESERVED and any(has(name) for has in self.owners)

    def spelled(self, command: str) -> str:
        """What has to be sent in its place to reach the hub's command. Every stored button goes through this."""
        name = split_command(command)[0]
        return command.replace("/", f"/{BUILT_IN}", 1) if name and self._gives_way(name) else command

    def _all(self, chat_id: str) -> Iterable[Command]:
        yield from (command for command in self if not self._gives_way(command.name))
        for source in self.per_chat:
            yield from source(chat_id)

    def menu(self, chat_id: str) -> list[Command]:
        """The everyday commands first."""
        first: dict[str, Command] = {}
        for command in self._all(chat_id):
            first.setdefault(command.name, command)
        return sorted((command for command in first.values() if command.help), key=lambda command: bool(command.group))

    def knows(self, chat_id: str, name: str) -> bool:
        spelled_out = any(f"{BUILT_IN}{command.name}" == name for command in self)
        return spelled_out or (bool(name) and any(command.name.lower() == name for command in self._all(chat_id)))

    def immediate(self, name: str) -> Command | None:
        """The command of this name, if it is one that skips the queue."""
        if not name:
            return None
        plain = name.removeprefix(BUILT_IN)
        found = next((command for command in self if command.name == plain and command.handler), None)
        return None if found and name == plain and self._gives_way(name) else found
