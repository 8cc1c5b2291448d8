"""The one table of chat commands, from which every menu and help text is made."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hub.engine.hooks import Hook
from hub.engine.messages import Button, File, Message

if TYPE_CHECKING:
    from hub.engine.chat import Chat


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


@dataclass(frozen=True)
class Command:
    name: str
    help: str  # empty for a command that only buttons send
    # It skips the queue, but a chat's commands run one by one, so it must be quick. A ClawError is shown to the owner.
    # With no handler, the message takes its place in the queue and a router deals with it.
    handler: Callable[[Invocation], Awaitable[Reply | str]] | None = None


def split(text: str) -> tuple[str, str]:
    """A command's name and arguments; no name if the text is not shaped like one."""
    match = re.match(r"\s*/([\w:-]+)(?:\s+|$)", text)
    return (match[1].lower(), text[match.end() :].rstrip()) if match else ("", text)


def page_of(count: int, size: int, wanted: int) -> tuple[int, int, slice]:
    """The page that comes nearest to the one wanted, the number of pages, and the items on it."""
    pages = -(-count // size)
    number = max(1, min(wanted, pages))
    return number, pages, slice((number - 1) * size, number * size)


class CommandTable(Hook[Command]):
    def __init__(self) -> None:
        super().__init__()
        self.per_chat: Hook[Callable[[str], Iterable[Command]]] = Hook()

    def _all(self, chat_id: str) -> Iterable[Command]:
        yield from self
        for source in self.per_chat:
            yield from source(chat_id)

    def menu(self, chat_id: str) -> list[Command]:
        first: dict[str, Command] = {}
        for command in self._all(chat_id):
            first.setdefault(command.name, command)
        return [command for command in first.values() if command.help]

    def is_command(self, chat_id: str, text: str) -> bool:
        name, _ = split(text)
        return bool(name) and any(command.name.lower() == name for command in self._all(chat_id))

    def immediate(self, message: Message) -> Command | None:
        """The command that a message calls, if it is one that skips the queue."""
        name = split(message.text)[0] if message.typed and not message.more else ""
        return next((command for command in self if command.name == name and command.handler), None) if name else None
