"""`/project new` and `/project clone`."""

import asyncio
import re
import shutil
from pathlib import Path

from hub.api import Button, Chat, ClawError, Hub, Invocation, Notice, cancel, fenced, storing
from hub.api.projects import clone, create
from hub.features.projects import folders, state

_NAME = re.compile(r"\w[\w .+-]{0,79}")
_URL = re.compile(r"(?:(?:https?|ssh|git|file)://|[\w.-]+@\w[\w.-]*:|/)[^\s\0]+")
_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/]*:[^/]*@")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def _new_folder(hub: Hub, name: str) -> Path:
    """Its parent is made."""
    if not is_name(name):
        raise ClawError("Give the project a name of letters, digits, - and _, as in `/project new notes`.")
    folder = folders.roots(hub.workspace)[0] / name
    with storing(folder):
        if folder.exists():
            raise ClawError(f"{state.shown(folder)} exists already. `/project {name}` opens it.")
        folder.parent.mkdir(parents=True, exist_ok=True)
    return folder


async def new(hub: Hub, name: str) -> Path:
    folder = _new_folder(hub, name)
    with storing(folder):
        folder.mkdir()
    try:
        await create(hub.launcher, folder)
    except ClawError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


class Clones:
    """Those that are under way. A folder gets its name only once it is whole."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._running: dict[Path, tuple[Invocation, asyncio.Task[None]]] = {}

    def begin(self, call: Invocation, args: str) -> str:
        url, _, name = args.partition(" ")
        if not _URL.fullmatch(url):
            raise ClawError("Send `/project clone URL`, with an https or ssh address. A name may follow it.")
        if _CREDENTIALS.match(url):
            raise ClawError(
                "Leave the user and the token out of the address: git would store them where the agent can read them. "
                "Use ssh, or a credential helper."
            )
        last_part = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        folder = _new_folder(self._hub, name.strip() or last_part.lstrip("."))
        if folder in self._running:
            raise ClawError(f"{state.shown(folder)} is being cloned already.")
        self._running[folder] = (call, self._hub.supervisor.spawn(self._clone(call, url, folder)))
        self._running[folder][1].add_done_callback(lambda _: self._running.pop(folder))
        return f"Cloning into {state.shown(folder)}. You can go on writing, and /stop ends it."

    async def _clone(self, call: Invocation, url: str, folder: Path) -> None:
        partial = folder.with_name(f".{folder.name}.cloning")
        try:
            await asyncio.to_thread(shutil.rmtree, partial, ignore_errors=True)  # a crash may have left one
            await clone(self._hub.launcher, url, partial)
            with storing(folder):
                partial.rename(folder)
            text = f"Cloned into {state.shown(folder)}."
            button = Button("Open it", f"/project {folder}")
        except ClawError as error:
            text = f"Nothing was cloned.\n{fenced(str(error))}"
            button = Button("Try again", f"/project {call.args}")
        finally:
            await asyncio.to_thread(shutil.rmtree, partial, ignore_errors=True)
        await self._tell(call, text, button)

    async def _tell(self, call: Invocation, text: str, button: Button) -> None:
        await call.chat.notify(Notice(text, reply_to=call.message.reply_to, buttons=(button,)))

    async def stop(self, chat: Chat) -> bool:
        tasks = [task for call, task in self._running.values() if call.chat.id == chat.id]
        await asyncio.gather(*map(cancel, tasks))
        return bool(tasks)

    async def close(self) -> None:
        for call, task in list(self._running.values()):
            await cancel(task)
            again = Button("Try again", f"/project {call.args}")
            await self._tell(call, "The hub stopped before the clone was done.", again)
