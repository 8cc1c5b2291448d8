"""What a feature shows of a chat on a screen: `hub.hooks.listings`. Every change is a chat command."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from hub.api.chat import Chat


@dataclass(frozen=True)
class Action:
    label: str
    command: str  # one that skips the queue
    question: str = ""  # asked first, if it can't be taken back
    is_chosen: bool = False  # it is one of several choices, and the one in force
    chat_id: str = ""  # where it is sent, if not to the chat that is listed


@dataclass(frozen=True)
class Row:
    title: str = ""  # plain text
    text: str = ""  # Markdown
    tag: str = ""
    actions: Sequence[Action] = ()
    chat_id: str = ""  # the chat that the title leads to


@dataclass(frozen=True)
class Contents:
    text: str = ""  # Markdown
    rows: Sequence[Row] = ()
    actions: Sequence[Action] = ()


@dataclass(frozen=True)
class Argument:
    label: str
    is_one_word: bool = False
    is_optional: bool = False


@dataclass(frozen=True)
class Form:
    """It sends its command, followed by what the owner has typed for each argument."""

    label: str
    command: str
    arguments: Sequence[Argument]


@dataclass(frozen=True)
class Listing:
    name: str
    title: str
    read: Callable[[Chat], Awaitable[Contents]]  # it changes nothing. A ClawError is shown in its place
    forms: Sequence[Form] = ()
