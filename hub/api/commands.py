"""The one table of chat commands, from which every menu and help text is made."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from hub.api.chat import Chat
from hub.api.registry import Registry
from hub.chatlog.records import Button, File, Message


@dataclass(frozen=True)
class Invocation:
    chat: Chat
    args: str
    message: Message


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()
    silent: bool = False  # it causes no notification
    ends_request: str = ""  # see `Output`


OWN_WORDS = "(own words)"  # the command that gets typed text which answers a request. Nobody can type its name


@dataclass(frozen=True)
class Command:
    name: str
    help: str  # empty for a command that only buttons send
    # It skips the queue, but a chat's commands run one by one, so it must be quick. A ClawError is shown to the owner.
    # With no handler, the message takes its place in the queue and a router deals with it.
    handler: Callable[[Invocation], Awaitable[Reply | str]] | None = None
    group: str = ""  # the heading that it has in /help; empty for an everyday command
    urgent: bool = False  # it passes other commands that are slow
    stops: bool = False  # it stops the chat, which is done even if the disk has no room for the message
    switches: bool = False  # it may switch the conversation to another chat, so what follows it waits for it


class CommandTable(Registry[Command]):
    def __init__(self) -> None:
        super().__init__()
        self.per_chat: Registry[Callable[[str], Iterable[Command]]] = Registry()

    def _all(self, chat_id: str) -> Iterable[Command]:
        yield from self
        for source in self.per_chat:
            yield from source(chat_id)

    def menu(self, chat_id: str) -> list[Command]:
        first: dict[str, Command] = {}
        for command in self._all(chat_id):
            first.setdefault(command.name, command)
        return [command for command in first.values() if command.help]

    def knows(self, chat_id: str, name: str) -> bool:
        return bool(name) and any(command.name.lower() == name for command in self._all(chat_id))

    def immediate(self, name: str) -> Command | None:
        """The command of this name, if it is one that skips the queue."""
        if not name:
            return None
        return next((command for command in self if command.name == name and command.handler), None)
