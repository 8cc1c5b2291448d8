"""Takes uploads into a chat's folder, and serves that folder's files so that none can run."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from aiohttp import BodyPartReader, web

from adapters.web.incoming import existing_chat, invalid
from adapters.web.rendering import STATIC
from hub.api import Chat, ClawError, File, Invalid, Json, NotFound, OverLimit, storing

FILE_LIMIT = 100 << 20
MOST_FILES = 20
_PARTS = ("message", "file", "forwardedFrom", "live", "answerable")
# Only these are shown in the page. The rest, HTML and SVG among them, are downloads.
_MEDIA = {
    **{f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif")},
    ".jpg": "image/jpeg",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".wav": "audio/wav",
    **dict.fromkeys((".ogg", ".oga", ".opus"), "audio/ogg"),
}
routes = web.RouteTableDef()


def media_type(name: str) -> str:
    return _MEDIA.get(PurePath(name).suffix.lower(), "application/octet-stream")


def _inside(folder: Path, name: str) -> Path:
    path = Path(os.path.realpath(folder / name.replace("\0", "")))
    if not (path.is_relative_to(folder) and os.path.isfile(path)):
        raise NotFound("There is no such file.")
    return path


@routes.get("/static/{version}/{name}", name="static")
async def static(request: web.Request) -> web.FileResponse:
    path = _inside(STATIC.resolve(), request.match_info["name"])
    return web.FileResponse(path, headers={"Cache-Control": "private, max-age=31536000, immutable"})


@routes.get("/chats/{chat}/{folder:files|output}/{name:.+}", name="download")
async def download(request: web.Request) -> web.FileResponse:
    path = _inside(existing_chat(request).folder.resolve() / request.match_info["folder"], request.match_info["name"])
    kind = media_type(path.name)
    disposition = "attachment" if kind.startswith("application/") else "inline"
    headers = {
        "Content-Type": kind,
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(path.name)}",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        "Cache-Control": "private, no-cache",
    }
    return web.FileResponse(path, headers=headers)


@asynccontextmanager
async def uploaded(request: web.Request, chat: Chat) -> AsyncIterator[tuple[Json, list[File]]]:
    """A multipart body's fields and files. The files are removed again if they or the message are refused."""
    paths: list[Path] = []
    may_be_stored = False
    try:
        fields = await _read(request, chat, paths)
        files = [await chat.attachment(path) for path in paths]
        may_be_stored = True  # a write to the log goes on even if this request is cancelled
        yield fields, files
    except ClawError:
        may_be_stored = False
        raise
    finally:
        if not may_be_stored:
            for path in paths:
                shutil.rmtree(path.parent, ignore_errors=True)


async def _read(request: web.Request, chat: Chat, paths: list[Path]) -> Json:
    fields: Json = {}
    try:
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or part.name not in _PARTS:
                raise Invalid(f"The parts of a message are {', '.join(f'`{name}`' for name in _PARTS)}.")
            if part.name == "answerable":
                fields[part.name] = (await part.text()).split()
            elif part.name != "file":
                fields[part.name] = (await part.read()).decode("utf-8-sig")
            elif len(paths) == MOST_FILES:
                raise OverLimit(f"A message may have {MOST_FILES} files at most.")
            else:
                paths.append(await chat.new_file(part.filename or "file"))
                await _save(part, paths[-1])
    except UnicodeDecodeError:
        raise invalid("message", "this is not UTF-8 text") from None
    except ValueError as error:
        raise Invalid(f"The body is not valid multipart/form-data: {error}.") from None
    return fields


async def _save(part: BodyPartReader, path: Path) -> None:
    with storing(path), path.open("wb") as file:
        while chunk := await part.read_chunk(1 << 20):
            if file.tell() + len(chunk) > FILE_LIMIT:
                raise OverLimit(f"{path.name} is too large: a file may be {FILE_LIMIT >> 20} MiB at most.")
            await asyncio.to_thread(file.write, chunk)
