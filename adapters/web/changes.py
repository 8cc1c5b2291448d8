"""The diff view: the files that a turn or a branch changed, each loaded when it is opened."""

import os

from aiohttp import web
from yarl import URL

from adapters.web import hunks
from adapters.web.entries import prose
from adapters.web.incoming import HUB, existing_chat, invalid, number
from adapters.web.pages import page
from adapters.web.rendering import off_loop, render
from hub.api import Button, Chat, Hub, NotFound, page_of, revealed
from hub.api.changes import Changes, FileDiff, Review

FILES_A_PAGE = 300
routes = web.RouteTableDef()


@routes.get("/chats/{chat}/changes")
async def files(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    review = await _review(request, chat)
    paths = [file.path for file in review.diff.files]
    opened = paths.index(request.query["path"]) if request.query.get("path") in paths else 0
    wanted = number(request, "page", opened // FILES_A_PAGE + 1, least=1)
    current, pages, part = page_of(len(paths), FILES_A_PAGE, wanted)
    return await page(
        request,
        "changes.html",
        chat_id=chat.id,
        review=review,
        compared=await off_loop(prose, review.title),
        files=[(file, _address(chat, review, file)) for file in review.diff.files[part]],
        opened=opened % FILES_A_PAGE,
        revealed=revealed,
        actions=_actions(request.app[HUB], chat, review),
        page=current,
        pages=pages,
    )


@routes.get("/chats/{chat}/changes/file")
async def lines(request: web.Request) -> web.Response:
    path = _path_in(request, "path")
    old_path = _path_in(request, "old") or path
    review = await _review(request, existing_chat(request), f"./{path}", f"./{old_path}")
    file = next((each for each in review.diff.files if each.path == path), None)
    if not file:
        raise NotFound("This file no longer differs.")
    html = await off_loop(_lines, file, review.diff.is_cut, number(request, "start", 0), request.rel_url)
    return web.Response(text=html, content_type="text/html")


def _path_in(request: web.Request, name: str) -> str:
    try:
        return os.fsdecode(bytes.fromhex(request.query.get(name, "")))
    except ValueError:
        raise invalid(name, "give it in hexadecimal") from None


def _address(chat: Chat, review: Review, file: FileDiff) -> URL:
    query = {"turn": review.turn_id, "path": os.fsencode(file.path).hex()}  # a name need not be UTF-8; a query must
    if file.renamed_from:
        query["old"] = os.fsencode(file.renamed_from).hex()
    return URL(f"/chats/{chat.id}/changes/file").with_query(query)


async def _review(request: web.Request, chat: Chat, *paths: str) -> Review:
    changes = request.app[HUB].get(Changes)
    turn_id = request.query.get("turn")
    if turn_id:
        return await changes.of_turn(chat, turn_id, *paths)
    return await changes.of_branch(chat, *paths)


def _actions(hub: Hub, chat: Chat, review: Review) -> list[Button]:
    actions = []
    if review.turn_id:
        verb = "redo" if review.is_undone else "undo"
        actions.append(Button(verb.capitalize(), f"/{verb} #{review.turn_id}"))
    if (chat.settings.model_extra or {}).get("branch"):
        actions.append(Button("Merge…", f"/merge {chat.id}"))
    return [Button(action.label, hub.commands.spelled(action.command)) for action in actions]


def _lines(file: FileDiff, is_cut: bool, start: int, address: URL) -> str:
    rest = start + hunks.PAGE_LINES
    return render(
        "hunks.html",
        file=file,
        is_cut=is_cut,
        hunks=hunks.laid_out(file, start),
        left=hunks.length(file) - rest,
        more=address.update_query(start=rest),
    )
