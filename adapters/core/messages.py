"""What passes between a platform and the shared core."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from adapters.markdown import Piece

DM = "dm"
"""The conversation with the owner. Any other (a topic, a channel, a thread) has an id of the platform's choosing."""


@dataclass(frozen=True)
class Attachment:
    ref: str  # all that `Platform.download` needs, even after a restart
    name: str
    mime: str = ""
    size: int = 0  # 0 if unknown
    voice: bool = False  # a voice note, as opposed to an audio file


@dataclass(frozen=True)
class Received:
    """Something that anyone sent. The core decides whether it is heard."""

    id: str  # unique in its conversation, and the same each time it is delivered
    user_id: str
    text: str  # with each link that hides behind words spelt out
    sent_at: datetime
    conversation: str = DM
    private: bool = True  # False where others can read along: heard only once the owner has sent /chat there
    title: str = ""  # of the conversation, to name its chat after
    kind: Literal["message", "edit", "action"] = "message"  # an action is a button press or a native slash command
    revision: str = ""  # tells one edit of a message from the next
    quoted: str = ""  # the text that it replies to
    forwarded_from: str = ""  # if set, `text` was written by them, not by the sender
    attachments: tuple[Attachment, ...] = ()
    album: bool = False  # one of several items sent together
    unsupported: str = ""  # what could not be passed on, such as "a sticker"
    replies_to: str = ""  # the id of the message that it replies to
    marked: bool = False  # in a history: it bears the bot's reaction
    followed: bool = False  # in a history: the bot wrote after it, and before this login
    quoted_attachments: tuple[Attachment, ...] = ()  # those of the message that it replies to
    cut_quote_at: datetime | None = None  # if `quoted` is only the start of the owner's or the bot's text: its time


@dataclass(frozen=True)
class Key:
    """A button. A press comes back as an action whose text is `data`."""

    label: str
    data: str  # at most 64 bytes


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    kind: Literal["file", "image", "voice"] = "file"
    caption: str = ""  # a few words of plain text


@dataclass(frozen=True)
class Outgoing:
    """One message: a piece of text, or a file."""

    body: Piece | Upload
    nonce: str = ""  # at most 25 characters, and the same on every try, for platforms that can send once
    keys: tuple[Key, ...] = ()
    reply_to: str = ""  # the id of a received message
    silent: bool = False
    simple: bool = False  # the last try: text goes as `Piece.plain`, and an image or voice as a plain file


@dataclass(frozen=True)
class MenuItem:
    name: str  # without the slash; the platform leaves out names that it cannot show
    help: str

    @property
    def plain_name(self) -> str:
        """For a menu that allows only small letters, digits and `_`. The core knows a command by this name too."""
        return re.sub("[-:]", "_", self.name.lower())
