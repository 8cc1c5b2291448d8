"""The contract between the shared core and a chat service. A platform holds only what its service does differently."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from adapters.core.clock import ServiceClock
from adapters.core.messages import MenuItem, Outgoing, Received
from adapters.markdown import Dialect


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    download_bytes: int
    split_length: int  # a message of this many UTF-16 units may be one part of a paste that the app split
    typing_seconds: float  # how often the typing sign has to be renewed
    edit_seconds: float  # the least time between edits of the progress message
    nonce_seconds: float = 0  # how long a repeated nonce is sure to be ignored; 0 if the service has none
    retention_seconds: float | None = None  # how long messages wait for a bot that is offline; None for ever
    reconnect_seconds: float = 90  # the longest wait between tries to connect; some services ration logins
    ordered_ids: bool = False  # in a conversation, a later message has a higher number as its id, whoever sent it
    command_prefix: str = "/"  # if it is another, give what is typed to `prefix.with_slash`
    has_buttons: bool = True  # if not, keys are shown as in `choices`, and a number by itself answers a request


class Inbox(Protocol):
    """The core's side of `Platform.receive`."""

    @property
    def since(self) -> datetime:
        """When this bot first started, by the service's clock. What is older is history, and is not passed on."""

    @property
    def first_start(self) -> bool:
        """True during that first start, until the hub says that it is up. It waits a little for `alive`."""

    @property
    def conversations(self) -> Sequence[str]:
        """The DM and every other conversation that is mapped to a chat: the ones to catch up on."""

    async def accept(self, received: Received) -> bool:
        """Store it, or return False if it is not to be heard. Call in order; a repeat is harmless.

        Tell the service that it arrived only after this returns, which on a full disk is when there is space again.
        """

    def preview(self, received: Received) -> None:
        """Show what waits behind the message that is being accepted, so that a /stop works on a full disk."""

    async def accept_history(self, history: Sequence[Received], bot_wrote_at: Iterable[datetime]) -> None:
        """`sift`, `preview` and `accept` one conversation's history. An edit in it counts if its message is stored."""

    async def sift(self, history: Sequence[Received], bot_wrote_at: Iterable[datetime] = ()) -> Sequence[Received]:
        """The part of one conversation's history that is to be accepted. The owner is asked about any in doubt."""

    async def report(self, conversation: str, text: str, key: str) -> None:
        """Tell the owner that something could not be received. It is said once for each key."""

    def behind(self) -> None:
        """Report that a backlog may follow, though `receive` has not failed. It lasts until `alive`."""

    def position(self, name: str) -> str | None:
        """What was last given to `advance` under this name, also before a restart."""

    async def advance(self, name: str, position: str) -> None:
        """Remember how far receiving has got, such as the last message id of a conversation."""

    async def alive(self) -> None:
        """Report that the connection has just worked and nothing is left to catch up on. Call about once a minute."""


class Platform(Protocol):
    """Every method raises only the errors of `adapters.core.errors`, and leaves retrying to the core."""

    @property
    def limits(self) -> Limits: ...

    @property
    def dialect(self) -> Dialect: ...

    def connect(self) -> AbstractAsyncContextManager[str]:
        """Log in and give the bot's own id. Entered afresh after each failure; the rest is called only inside it."""

    async def receive(self, inbox: Inbox) -> None:
        """Catch up, then pass on everything that arrives, until cancelled. Raise if the connection stalls."""

    async def send(self, conversation: str, message: Outgoing) -> str:
        """Returns the id of the new message."""

    async def edit(self, conversation: str, message_id: str, message: Outgoing) -> None:
        """Replace the text and the keys of a message that the bot sent."""

    async def delete(self, conversation: str, message_id: str) -> None: ...

    async def react(self, conversation: str, message_id: str) -> None:
        """Mark a received message as seen."""

    async def typing(self, conversation: str) -> None: ...

    async def download(self, ref: str, target: Path) -> None: ...

    async def set_menu(self, items: Sequence[MenuItem]) -> None: ...


# A platform may also have the members of any of these.


@runtime_checkable
class HasClock(Protocol):
    @property
    def clock(self) -> ServiceClock:
        """Keep it set, from the login on. Without it, this machine's clock is taken for the service's."""


@runtime_checkable
class MarksJoined(Protocol):
    async def react_joined(self, conversation: str, message_id: str) -> None:
        """Mark a received message, in another way than `react`, as taken in by the agent that was at work."""


@runtime_checkable
class MakesTopics(Protocol):
    def can_make_topic(self, beside: str) -> bool: ...

    async def make_topic(self, beside: str, title: str) -> str:
        """Open a topic or thread in the same place as that conversation. Returns its conversation."""
