"""A record as the messages that show it. The same record always gives the same ones, so a cursor can count them."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

from adapters.core.buttons import keys_of
from adapters.core.messages import Outgoing, Upload
from adapters.core.platform import Platform
from adapters.markdown import Piece, Rendered, render
from hub.api import Chat, File, Notice, Output, Record, Result, Stored, folded, reader, redact, shown, storing

log = logging.getLogger(__name__)

REPEAT = "(possible repeat)"
IN_THE_FILE = "The whole request is in the file above. Read it before you answer."
FINAL_STATE_ROOM = 300  # characters that a request keeps free, to say what became of it
IMAGES = ("image/jpeg", "image/png", "image/webp")


def has_pieces(stored: Stored) -> bool:
    return isinstance(stored.record, Output) and bool(stored.record.files or shown(stored.record))


def request_of(record: Record) -> str:
    """The id of the request that it puts to the owner, if any."""
    return record.request if isinstance(record, Notice) else ""


def pieces_of(
    chat: Chat, stored: Stored, heading: str, platform: Platform, scratch: Path | None = None
) -> list[Outgoing]:
    """Slow for a long text, which it also writes to `scratch`, if given: keep it off the event loop."""
    record = stored.record
    assert isinstance(record, Output)
    text = shown(record) or ""
    is_request = bool(request_of(record))
    reserve = len(REPEAT) + 1 + (FINAL_STATE_ROOM if is_request else 0)
    rendered = _rendered(heading + text, platform, reserve)
    bodies: list[Piece | Upload] = list(rendered.pieces)
    with_keys = max(0, len(bodies) - 1)
    if narration := folded(record):
        from adapters.markdown.folding import with_narration  # an idle hub shouldn't pay for the parser

        bodies = list(with_narration(rendered.pieces, narration, platform.dialect, reserve))
    if not rendered.whole:
        content_file = record.content_file if isinstance(record, Result) else ""
        if scratch:
            _write_whole(text, content_file, platform.limits.upload_bytes, scratch)
        bodies.append(Upload(scratch or chat.log.path, "request.md" if is_request else "answer.md"))
        if is_request:  # its buttons belong under what is asked, not under the start of what leads up to it
            asked = _rendered(heading + record.text, platform, reserve)
            bodies += asked.pieces if asked.whole else _rendered(IN_THE_FILE, platform, reserve).pieces
            with_keys = len(bodies) - 1
    bodies += [_attachment(chat, file) for file in record.files]
    return [
        Outgoing(
            body,
            nonce=nonce(record.id or stored.start, index),
            keys=keys_of(chat.id, stored) if index == with_keys else (),
            reply_to=record.about if isinstance(record, Notice) and not index else "",
            silent=bool(index or record.silent),  # the phone buzzes once
        )
        for index, body in enumerate(bodies)
    ]


def marked_as_repeat(message: Outgoing) -> Outgoing:
    body = message.body
    if isinstance(body, Upload):
        return replace(message, body=replace(body, caption=f"{REPEAT} {body.caption}".strip()))
    return replace(message, body=Piece(f"{REPEAT}\n{body.markup}", f"{REPEAT}\n{body.plain}"))


def nonce(*identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


def megabytes(limit: int) -> str:
    """A limit as the services state it, some in powers of ten and some in powers of two."""
    return f"{limit >> 20 if limit % (1 << 20) == 0 else limit // 10**6} MB"


def _rendered(text: str, platform: Platform, reserve: int) -> Rendered:
    try:
        rendered = render(text, platform.dialect, reserve=reserve)
    except Exception:  # a text that breaks the renderer must not block every later one
        log.exception("A text could not be rendered, so it goes as a file.")
        return Rendered((), whole=False)
    # Markdown can be all marks and show nothing, as an empty code block does.
    return rendered if rendered.pieces or not text else Rendered((), whole=False)


def _write_whole(text: str, content_file: str, limit: int, target: Path) -> None:
    """A record holds the first MiB of an answer, and names the file that holds it all."""
    with storing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("w", encoding="utf-8", errors="replace", newline="") as out:
            if content_file and 0 < reader.size(Path(content_file)) <= limit:
                with open(content_file, encoding="utf-8", errors="replace", newline="") as whole:
                    out.writelines(redact("".join(lines)) for lines in iter(lambda: whole.readlines(1 << 20), []))
            else:
                out.write(text)


def _attachment(chat: Chat, file: File) -> Upload:
    path = chat.folder / file.path
    name = file.name or path.name
    if file.voice:
        return Upload(path, name, "voice")
    return Upload(path, name, "image" if file.mime in IMAGES else "file")
